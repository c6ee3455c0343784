package azure

import (
	"context"
	"encoding/base64"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/sandbox/compute"
)

// agent is hardware on which a script ends when, and as, the test says.
type agent struct {
	inert
	started chan compute.Script
	endings chan compute.ScriptResult
	runs    atomic.Int32
}

func (a *agent) RunScript(ctx context.Context, _ int64, script compute.Script) (compute.ScriptResult, error) {
	a.runs.Add(1)
	a.started <- script
	select {
	case result := <-a.endings:
		return result, nil
	case <-ctx.Done():
		return compute.ScriptResult{}, ctx.Err()
	}
}

func withWindowsMachine(t *testing.T) (*rig, *agent, cloud.Resource) {
	a := &agent{started: make(chan compute.Script, 9), endings: make(chan compute.ScriptResult, 9)}
	r := newRigOn(t, a)
	order := r.base(shop)
	order.Image, order.DiskGB, order.UserData = cluster.WindowsImage, 128, ""
	order.Windows = &cloud.WindowsSetup{ComputerName: "web-hjkm", User: cluster.WindowsUser, Password: "Kq7mx-Bt3vd"}
	r.order(order)
	r.until(func() bool {
		machine, _ := r.recount().Named(cloud.Machine, order.Name)
		return machine.State == cloud.Available
	})
	return r, a, r.named(cloud.Machine, order.Name)
}

func TestAScriptRunsEachTimeAndWaitsForARunThatACrashLeft(t *testing.T) {
	r, a, machine := withWindowsMachine(t)
	script := cloud.Script{Name: "start", Text: "exit 0", Timeout: time.Minute, Protected: []cloud.Parameter{{Name: "Files", Value: "c2VjcmV0"}}}
	crashing, crash := context.WithCancel(r.ctx)
	go func() {
		assert.Equal(t, map[string]string{"Files": "c2VjcmV0"}, (<-a.started).Parameters)
		crash()
	}()
	_, err := r.RunScript(crashing, machine, script)
	require.ErrorIs(t, err, context.Canceled)

	calls := len(r.project.Calls())
	go func() {
		assert.Eventually(t, func() bool { return len(r.project.Calls()) > calls+1 }, patience, time.Millisecond)
		a.endings <- compute.ScriptResult{Stdout: "left over"}
		a.endings <- compute.ScriptResult{Stdout: "repeated"}
	}()
	output, err := r.RunScript(r.ctx, machine, script)
	require.NoError(t, err)
	assert.Equal(t, "repeated", output)

	a.endings <- compute.ScriptResult{Stdout: "so far", Stderr: "and no further", Status: 3}
	_, err = r.RunScript(r.ctx, machine, script)
	assert.Equal(t, &cloud.ScriptError{Name: "start", ExitCode: 3, Output: "so far\nand no further"}, err)

	script.Timeout = time.Second
	_, err = r.RunScript(r.ctx, machine, script)
	failed, _ := errors.AsType[*cloud.ScriptError](err)
	assert.Equal(t, &cloud.ScriptError{Name: "start", TimedOut: true}, failed)
	assert.EqualValues(t, 4, a.runs.Load())
}

func TestNoScriptRunsWithATokenInTheOpenOrAnArgumentThatNeedsQuotes(t *testing.T) {
	r, a, machine := withWindowsMachine(t)
	token := "K10" + strings.Repeat("0", 64) + "::node:secret"
	for words, script := range map[string]cloud.Script{
		"refuses a join token":       {Text: "$token = '" + token + "'"},
		"outside the protected":      {Text: "exit 0", Parameters: []cloud.Parameter{{Name: "Files", Value: base64.StdEncoding.EncodeToString([]byte(token))}}},
		"not safe on a command line": {Text: "exit 0", Protected: []cloud.Parameter{{Name: "Files", Value: "two words"}}},
	} {
		script.Name, script.Timeout = "start", time.Minute
		_, err := r.RunScript(r.ctx, machine, script)
		require.ErrorIs(t, err, cloud.ErrRefused)
		require.ErrorContains(t, err, words)
	}
	assert.Zero(t, a.runs.Load())
}

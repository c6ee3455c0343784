package azure

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
)

const (
	runScript action = "run script"

	mostRunCommands = 25
	keptOutput      = 4 << 10
	usualTimeout    = 90 * 60
	// fetchTime is how long the agent is assumed to take to notice a command.
	fetchTime = 5 * time.Second
)

// joinToken is the form of k3s's and RKE2's that pins the authority.
var joinToken = regexp.MustCompile(`K10[0-9a-f]{64}::`)

// runCommand is a managed one.
type runCommand struct {
	// Shown lacks the protected parameters, and Digest stands for the whole request.
	Shown  runCommandProperties
	Digest string
}

type runCommandProperties struct {
	Source struct {
		Script string `json:"script"`
	} `json:"source"`
	Parameters []scriptParameter `json:"parameters,omitempty"`
	Protected  []scriptParameter `json:"protectedParameters,omitempty"`
	Timeout    int               `json:"timeoutInSeconds"`
	Async      bool              `json:"asyncExecution"`
	Strict     bool              `json:"treatFailureAsDeploymentFailure"`
	State      string            `json:"provisioningState,omitempty"`
	View       *execution        `json:"instanceView,omitempty"`
}

type scriptParameter struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type execution struct {
	State    string    `json:"executionState"`
	ExitCode int       `json:"exitCode"`
	Output   string    `json:"output,omitempty"`
	Error    string    `json:"error,omitempty"`
	Start    time.Time `json:"startTime"`
}

func showRunCommand(q *request, r *resource, rest []string) reply {
	command := r.Machine.Commands[strings.ToLower(rest[1])]
	if command == nil {
		return fail(http.StatusNotFound, "ResourceNotFound", "The run command '%s' of '%s' was not found.", rest[1], r.Name).reply()
	}
	shown := command.Shown
	if q.url.Query().Get("$expand") != "instanceView" {
		shown.View = nil
	}
	return respond(http.StatusOK, document[runCommandProperties]{
		ID: r.ID + "/runCommands/" + rest[1], Name: rest[1], Type: r.Type + "/runCommands", Location: r.Region, Properties: shown,
	})
}

func putRunCommand(q *request, r *resource, rest []string) reply {
	var body document[runCommandProperties]
	name, m := strings.ToLower(rest[1]), r.Machine
	bad := decode(q, &body)
	if bad = cmp.Or(bad, r.refuseChange(), r.refuseCommand(name, body)); bad != nil {
		return bad.reply()
	}
	digest, earlier := fmt.Sprintf("%x", sha256.Sum256(q.body)), m.Commands[name]
	if earlier != nil && earlier.Digest == digest {
		return showRunCommand(q, r, rest) // Nothing has changed, so nothing runs.
	}
	script := compute.Script{Text: body.Properties.Source.Script, Parameters: map[string]string{}}
	for _, parameter := range slices.Concat(body.Properties.Parameters, body.Properties.Protected) {
		script.Parameters[parameter.Name] = parameter.Value
	}
	command := &runCommand{Shown: body.Properties, Digest: digest}
	command.Shown.Protected, command.Shown.View, command.Shown.State = nil, nil, creating
	if earlier != nil {
		command.Shown.View, command.Shown.State = earlier.Shown.View, updating
	}
	if m.Commands == nil {
		m.Commands = map[string]*runCommand{}
	}
	m.Commands[name] = command
	op := q.note(runScript, r.key())
	q.Go(func(ctx context.Context) error { return q.execute(ctx, m.ID, command, script, op) })
	answer := showRunCommand(q, r, rest)
	if earlier == nil {
		answer.status = http.StatusCreated
	}
	return q.accepted(answer, op, r)
}

func (r *resource) refuseCommand(name string, body document[runCommandProperties]) *problem {
	m, asked := r.Machine, body.Properties
	in, _ := findRegion(body.Location)
	earlier := m.Commands[name]
	switch {
	case in.name != r.Region:
		return invalid("InvalidResourceLocation", "A run command must be in its machine's location, %s.", r.Region)
	case asked.Source.Script == "":
		return badParameter("A run command needs a script.")
	case m.Ordered.OS.Windows == nil || asked.Async:
		return badParameter("The sandbox runs commands only on Windows, and to their end.")
	case m.Power != running:
		return fail(http.StatusConflict, "OperationNotAllowed", "Cannot modify extensions in the VM when the VM is not running.")
	case earlier != nil && earlier.underway():
		return fail(http.StatusConflict, "OperationNotAllowed", "The run command '%s' is still being executed.", name)
	case earlier == nil && len(m.Commands) >= mostRunCommands:
		return invalid("BadRequest", "A machine can have %d managed run commands.", mostRunCommands)
	case holdsToken(asked.Source.Script) || slices.ContainsFunc(asked.Parameters, func(p scriptParameter) bool { return holdsToken(p.Value) }):
		return badParameter("The sandbox refuses a join token outside the protected parameters, where every reader of the machine could see it.")
	}
	return nil
}

func (c *runCommand) underway() bool { return c.Shown.State == creating || c.Shown.State == updating }

var base64Word = regexp.MustCompile(`[A-Za-z0-9+/]{64,}=*`)

// holdsToken also looks inside base64, and gzip within that.
func holdsToken(text string) bool {
	return joinToken.MatchString(text) || slices.ContainsFunc(base64Word.FindAllString(text, -1), func(word string) bool {
		decoded, _ := base64.StdEncoding.DecodeString(word) // What precedes a fault counts too.
		if unzipped, err := gzip.NewReader(bytes.NewReader(decoded)); err == nil {
			decoded, _ = io.ReadAll(io.LimitReader(unzipped, 1<<20))
		}
		return joinToken.Match(decoded)
	})
}

// execute does not shorten a command's timeout by the speed, or a busy computer would fail scripts.
func (c *Cloud) execute(ctx context.Context, id int64, command *runCommand, script compute.Script, op *operation) error {
	// A restart that has just ended may not have reached the machine yet.
	if err := errors.Join(c.Sleep(ctx, fetchTime), c.Power()); err != nil {
		return err
	}
	var seconds int
	c.View(func() { seconds = cmp.Or(command.Shown.Timeout, usualTimeout) })
	limited, cancel := context.WithTimeout(ctx, time.Duration(seconds)*time.Second)
	defer cancel()
	run := &execution{State: succeeded, Start: time.Now().UTC()}
	result, err := compute.ScriptResult{}, errors.New("the machine has no agent")
	if agent, able := c.backend.(compute.Scripter); able {
		result, err = agent.RunScript(limited, id, script)
	}
	run.ExitCode, run.Output, run.Error = result.Status, tail(result.Stdout), tail(result.Stderr)
	if errors.Is(err, context.DeadlineExceeded) {
		run.State, err = "TimedOut", nil
	} else if result.Status != 0 {
		run.State = failed
	}
	return c.Change(func() {
		if err != nil {
			op.Error = agentLost(err.Error())
		} else if command.Shown.View = run; command.Shown.Strict && run.State != succeeded {
			op.Error = &problem{Code: "VMExtensionProvisioningError", Message: "The script has failed."}
		}
		if op.Status = succeeded; op.Error != nil {
			op.Status = failed
		}
		command.Shown.State = op.Status
	})
}

func tail(output string) string { return output[max(0, len(output)-keptOutput):] }

func agentLost(why string) *problem {
	return &problem{Code: "VMAgentStatusCommunicationError", Message: "The VM agent has not reported: " + why + "."}
}

// endCutScripts is for an operation that was under way when the sandbox stopped, and its machines with it.
func endCutScripts(_ *Cloud, sub *subscription, op *operation) *problem {
	if r := sub.Resources[op.Target]; r != nil {
		for _, command := range r.Machine.Commands {
			if command.underway() {
				command.Shown.State = failed
			}
		}
	}
	return agentLost("the machine has lost its power")
}

package sandboxed

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	record "github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/sandbox/disturb"
)

// sideEffect names a change in the same way in every run, whatever comes before it.
type sideEffect struct {
	channel disturb.Channel
	// what holds no id or random name.
	what string
	// nth tells apart the machines or objects that the same thing is done to.
	nth int
}

func (e sideEffect) String() string { return fmt.Sprintf("%s: %s #%d", e.channel, e.what, e.nth) }

// onlyReading lists the commands that change nothing. Any other counts as a side effect.
var onlyReading = []node.Command{
	node.AwaitCloudInit(), node.CloudInitLog(), node.ListInterfaces(), node.CheckPath(record.Node{}.PrivateIP, 0), node.CheckKubelet(&record.Node{}),
	node.K3s.PrintVersion(), node.K3s.ReadSnapshot(""), node.K3s.CheckEtcdData(), node.K3s.CheckRunning(record.RoleControlPlane),
	node.K3s.PrintInstalled(record.RoleControlPlane), node.K3s.PrintInstalled(record.RoleWorker),
	node.K3s.CheckUp(record.RoleControlPlane), node.K3s.CheckUp(record.RoleWorker),
	node.K3s.ServiceLog(record.RoleControlPlane), node.K3s.ServiceLog(record.RoleWorker),
}

var incidentals = []struct {
	pattern *regexp.Regexp
	with    string
}{
	{regexp.MustCompile(shop + `-\w{5}-(control|web)-\w{4}\b`), "<$1>"},
	{regexp.MustCompile(shop + `-\w{5,}`), "<cluster>"},
	{regexp.MustCompile(`/pods/.+/eviction .*`), "/pods/<pod>/eviction"},
	{regexp.MustCompile(`([/-])\d+\b`), "$1<n>"},
}

// generalised is a text without what differs from run to run.
func generalised(text string) string {
	for _, incidental := range incidentals {
		text = incidental.pattern.ReplaceAllString(text, incidental.with)
	}
	return text
}

// namer holds, for each kind of side effect, the particular ones in the order in which they were first seen.
type namer map[string][]string

// name gives a repeated attempt the name of the first.
func (n namer) name(channel disturb.Channel, particular string) sideEffect {
	what := generalised(particular)
	if !slices.Contains(n[what], particular) {
		n[what] = append(n[what], particular)
	}
	return sideEffect{channel, what, slices.Index(n[what], particular) + 1}
}

// describeChange is empty for a command that only reads.
func describeChange(change disturb.Change) string {
	if change.Channel == disturb.SSH {
		return describeCommand(change)
	}
	var body struct {
		Name     string
		Metadata struct{ Name string }
	}
	_ = json.Unmarshal(change.Input, &body) // Without a name, the path says it all.
	words := []string{change.Action, body.Name, body.Metadata.Name}
	if strings.HasPrefix(change.Action, http.MethodPatch+" /api/v1/nodes/") {
		words = append(words, patchedFields("", change.Input)...)
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

// describeCommand shows a script's digest and last line, and its first line of input, such as a file's path.
func describeCommand(change disturb.Change) string {
	_, script, _ := strings.Cut(strings.TrimSuffix(change.Action, "'"), "; ")
	script = strings.ReplaceAll(script, `'\''`, "'")
	if slices.ContainsFunc(onlyReading, func(c node.Command) bool { return c.Script == script }) {
		return ""
	}
	digest := sha256.Sum256([]byte(script))
	subject, _, _ := strings.Cut(string(change.Input), "\n")
	return strings.TrimSpace(fmt.Sprintf("%s %x `%s` %s", change.Machine, digest[:3], script[strings.LastIndex(script, "\n")+1:], subject))
}

// patchedFields tells a cordon from its lifting, and both from a change of labels.
func patchedFields(name string, value json.RawMessage) []string {
	var fields map[string]json.RawMessage
	switch {
	case name == "resourceVersion" || name == "uid":
		return nil
	case string(value) == "null" || string(value) == "false":
		return []string{"-" + name}
	case json.Unmarshal(value, &fields) != nil:
		return []string{"+" + name}
	}
	var patched []string
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		patched = append(patched, patchedFields(field, fields[field])...)
	}
	return patched
}

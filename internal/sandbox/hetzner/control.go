package hetzner

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/disturb"
)

// ControlPath is where a Project's methods are served as JSON, for the project
// of the bearer token.
const ControlPath = "/_sandbox/hetzner/"

// Project lets a test disturb and inspect what one token sees. None of its
// methods counts as an API call.
type Project struct {
	cloud *Cloud
	state *project
}

// Call is one API request.
type Call = disturb.Call

// LoggedCall is a Call with its time, and the first word of its User-Agent.
type LoggedCall struct {
	Call
	At     time.Time `json:"at"`
	Client string    `json:"client"`
}

// Hooks run around every request that is not a GET.
type Hooks = disturb.Hooks

// Resource is something that exists in a project.
type Resource struct {
	Kind   Kind              `json:"kind"`
	ID     int64             `json:"id"`
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels"`
}

// Project returns the project of a token.
func (c *Cloud) Project(token string) *Project { return &Project{c, c.projectFor(token)} }

// Inject adds to the faults in force. It refuses ones that name nothing real.
func (p *Project) Inject(faults Faults) error {
	if err := faults.check(&p.cloud.catalogue); err != nil {
		return err
	}
	p.cloud.mu.Lock()
	defer p.cloud.mu.Unlock()
	p.state.inject(faults)
	return nil
}

// Clear ends all faults, refills the rate limit and releases held requests.
func (p *Project) Clear() {
	p.cloud.mu.Lock()
	p.state.faults, p.state.budget = Faults{}, budget{}
	p.cloud.mu.Unlock()
	p.Release()
}

// Release lets the requests and replies that are held right now go on.
func (p *Project) Release() {
	p.cloud.mu.Lock()
	defer p.cloud.mu.Unlock()
	close(p.state.release)
	p.state.release = make(chan struct{})
}

// SetHooks replaces the project's hooks.
func (p *Project) SetHooks(hooks Hooks) {
	p.cloud.mu.Lock()
	defer p.cloud.mu.Unlock()
	p.state.hooks = hooks
}

// Calls lists the latest 50,000 requests since the cloud started, oldest first.
func (p *Project) Calls() []Call {
	var calls []Call
	for _, logged := range p.Log() {
		calls = append(calls, logged.Call)
	}
	return calls
}

// Log is Calls with the time and the sender of each.
func (p *Project) Log() []LoggedCall {
	p.cloud.mu.Lock()
	defer p.cloud.mu.Unlock()
	return slices.Clone(p.state.calls)
}

// Resources lists what exists of the given kinds, or of all kinds.
func (p *Project) Resources(kinds ...Kind) []Resource {
	if len(kinds) == 0 {
		kinds = allKinds()
	}
	p.cloud.mu.Lock()
	defer p.cloud.mu.Unlock()
	var all []Resource
	for _, kind := range kinds {
		all = append(all, p.state.resources(kind)...)
	}
	return all
}

func (p *project) resources(kind Kind) []Resource {
	switch kind {
	case Servers:
		return p.Servers.resources(kind)
	case PrimaryIPs:
		return p.PrimaryIPs.resources(kind)
	case LoadBalancers:
		return p.Balancers.resources(kind)
	case Volumes:
		return p.Volumes.resources(kind)
	case Networks:
		return p.Networks.resources(kind)
	case Firewalls:
		return p.Firewalls.resources(kind)
	case PlacementGroups:
		return p.PlacementGroups.resources(kind)
	case SSHKeys:
		return p.SSHKeys.resources(kind)
	}
	return nil
}

func (t table[T]) resources(kind Kind) []Resource {
	var all []Resource
	for _, row := range t.sorted() {
		m := row.base()
		all = append(all, Resource{kind, m.ID, m.Name, maps.Clone(m.Labels)})
	}
	return all
}

func (r *request) call(status int) Call { return Call{Method: r.method, Path: r.path, Status: status} }

func (r *request) record(rep reply) reply {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.p.calls = disturb.Record(r.p.calls, LoggedCall{r.call(rep.status), time.Now(), r.client})
	return rep
}

func (r *request) control() reply {
	project := Project{r.Cloud, r.p}
	switch r.method + " " + strings.TrimPrefix(r.path, ControlPath) {
	case "GET calls":
		return respond(http.StatusOK, orEmpty(project.Calls()))
	case "GET log":
		return respond(http.StatusOK, orEmpty(project.Log()))
	case "GET resources":
		return respond(http.StatusOK, orEmpty(project.Resources()))
	case "POST faults":
		var faults Faults
		if err := r.decode(&faults); err != nil {
			return errorReply(err)
		}
		if err := project.Inject(faults); err != nil {
			return errorReply(fail(codeInvalidInput, "%v", err))
		}
	case "DELETE faults":
		project.Clear()
	case "POST tokens":
		var further struct {
			Token string `json:"token"`
		}
		if err := r.decode(&further); err != nil {
			return errorReply(err)
		}
		project.AddToken(further.Token)
	case "DELETE token":
		project.Revoke(r.token)
	case "POST release":
		project.Release()
	default:
		return errorReply(fail(codeNotFound, "the sandbox does not serve %s on %s", r.method, r.path))
	}
	return reply{status: http.StatusNoContent}
}

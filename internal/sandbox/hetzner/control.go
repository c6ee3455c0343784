package hetzner

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

// ControlPath is where a Project's methods are served as JSON, for the project
// of the bearer token.
const ControlPath = "/_sandbox/hetzner/"

const keptCalls = 50_000

// Project lets a test disturb and inspect what one token sees. None of its
// methods counts as an API call.
type Project struct {
	cloud *Cloud
	state *project
}

// Call is one API request with the status that it was given, or would have
// been had its reply arrived.
type Call struct {
	Method string `json:"method"`
	Path   string `json:"path"` // such as /v1/servers, without the query
	Status int    `json:"status"`
}

// Hooks run around every request that is not a GET, without the cloud's lock.
// The request waits for them.
type Hooks struct {
	// Before runs just before the request is applied, so its Status is zero. The
	// request is applied even if the hook kills its sender.
	Before func(Call)
	// After runs once the change is saved, and before the reply is sent.
	After func(Call)
}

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

func (r *request) call(status int) Call { return Call{r.method, r.path, status} }

func (r *request) record(rep reply) reply {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.p.calls) == keptCalls {
		r.p.calls = r.p.calls[1:]
	}
	r.p.calls = append(r.p.calls, r.call(rep.status))
	return rep
}

func (r *request) control() reply {
	project := Project{r.Cloud, r.p}
	switch r.method + " " + strings.TrimPrefix(r.path, ControlPath) {
	case "GET calls":
		return respond(http.StatusOK, orEmpty(project.Calls()))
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
	case "POST release":
		project.Release()
	default:
		return errorReply(fail(codeNotFound, "the sandbox does not serve %s on %s", r.method, r.path))
	}
	return reply{status: http.StatusNoContent}
}

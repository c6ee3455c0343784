package hetzner

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"time"
)

const (
	actionRunning = "running"
	actionSuccess = "success"
	actionError   = "error"

	keptActions = 1000
)

type action struct {
	ID        int64          `json:"id"`
	Command   string         `json:"command"`
	Status    string         `json:"status"`
	Progress  int            `json:"progress"`
	Started   time.Time      `json:"started"`
	Finished  *time.Time     `json:"finished"`
	Resources []resourceRef  `json:"resources"`
	Error     *actionFailure `json:"error"`
}

type actionFailure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

type resourceRef struct {
	ID   int64  `json:"id"`
	Type string `json:"type"`
}

func ref(kind Kind, id int64) resourceRef { return resourceRef{id, kind.singular()} }

func (r *request) newAction(command string, resources ...resourceRef) *action {
	a := &action{ID: r.nextID(r.p), Command: command, Status: actionRunning, Started: timestamp(), Resources: resources}
	for len(r.p.Actions) >= keptActions && r.p.Actions[0].Status != actionRunning {
		r.p.Actions = r.p.Actions[1:]
	}
	r.p.Actions = append(r.p.Actions, a)
	return a
}

func (a *action) finish(err error) {
	a.Status, a.Progress, a.Finished = actionSuccess, 100, new(timestamp())
	if err != nil {
		a.Status, a.Error = actionError, &actionFailure{"action_failed", err.Error()}
	}
}

func (a *action) concerns(kind Kind) bool {
	return slices.ContainsFunc(a.Resources, func(res resourceRef) bool { return res.Type == kind.singular() })
}

func (p *project) action(id int64) *action {
	i, found := slices.BinarySearchFunc(p.Actions, id, func(a *action, id int64) int { return cmp.Compare(a.ID, id) })
	if !found {
		return nil
	}
	return p.Actions[i]
}

func started(a *action) (reply, error) {
	return respond(http.StatusCreated, envelope{"action": a}), nil
}

func addActionRoutes(t routeTable) {
	t.add("GET /actions", listActionsByID)
	t.add("GET /actions/{id}", showAction(func(*action) bool { return true }))
	for _, kind := range []Kind{Servers, PrimaryIPs, LoadBalancers, Volumes, Networks, Firewalls} {
		path := "GET /" + string(kind)
		ofKind := func(a *action) bool { return a.concerns(kind) }
		t.add(path+"/actions/{id}", showAction(ofKind))
		t.add(path+"/actions", func(r *request) (reply, error) { return listActions(r, ofKind) })
		t.add(path+"/{id}/actions", func(r *request) (reply, error) {
			if !slices.ContainsFunc(r.p.resources(kind), func(res Resource) bool { return res.ID == r.id }) {
				return reply{}, fail(codeNotFound, "%s with ID %d not found", kind.singular(), r.id)
			}
			return listActions(r, func(a *action) bool { return slices.Contains(a.Resources, ref(kind, r.id)) })
		})
	}
}

func showAction(match func(*action) bool) handler {
	return func(r *request) (reply, error) {
		a := r.p.action(r.id)
		if a == nil || !match(a) {
			return reply{}, fail(codeNotFound, "action with ID %d not found", r.id)
		}
		return respond(http.StatusOK, envelope{"action": a}), nil
	}
}

func (r *request) wantsAction(a *action) bool {
	return r.wants("id", strconv.FormatInt(a.ID, 10)) && r.wants("status", a.Status)
}

func listActionsByID(r *request) (reply, error) {
	if !r.query.Has("id") {
		return reply{}, fail(codeGone, "listing all actions is no longer supported")
	}
	return respond(http.StatusOK, envelope{"actions": orEmpty(keep(r.p.Actions, r.wantsAction))}), nil
}

func listActions(r *request, match func(*action) bool) (reply, error) {
	rows := keep(r.p.Actions, func(a *action) bool { return match(a) && r.wantsAction(a) })
	never := new(time.Time)
	order := ordering[*action]{
		"id":       func(a, b *action) int { return cmp.Compare(a.ID, b.ID) },
		"command":  func(a, b *action) int { return cmp.Compare(a.Command, b.Command) },
		"status":   func(a, b *action) int { return cmp.Compare(a.Status, b.Status) },
		"started":  func(a, b *action) int { return a.Started.Compare(b.Started) },
		"finished": func(a, b *action) int { return cmp.Or(a.Finished, never).Compare(*cmp.Or(b.Finished, never)) },
	}
	if err := order.sort(r, rows); err != nil {
		return reply{}, err
	}
	return page(r, "actions", rows, itself)
}

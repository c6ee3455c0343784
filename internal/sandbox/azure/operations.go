package azure

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	inProgress = "InProgress"
	// keptOperations is how many can still be asked about once they have ended.
	keptOperations = 500
	advisedPause   = 5 * time.Second
)

type action string

const (
	update      action = "update"
	remove      action = "remove"
	removeGroup action = "remove group"
	allocate    action = "allocate"
	startUp     action = "start"
	restart     action = "restart"
	stop        action = "stop"
	deallocate  action = "deallocate"
)

// ending is how long an action takes at speed 1, which is assumed and not measured, and what it then does.
type ending struct {
	after time.Duration
	end   func(c *Cloud, sub *subscription, op *operation) *problem
}

func endings() map[action]ending {
	return map[action]ending{
		update:      {time.Second, onTarget(func(*Cloud, *subscription, *resource) *problem { return nil })},
		remove:      {3 * time.Second, endRemoval},
		removeGroup: {5 * time.Second, endGroupRemoval},
		allocate:    {15 * time.Second, onTarget(endAllocation)},
		startUp:     {5 * time.Second, onTarget(setPower(running, 0))},
		restart:     {5 * time.Second, onTarget(setPower(running, 1))},
		runScript:   {0, endCutScripts},
		stop:        {2 * time.Second, onTarget(setPower(stopped, 0))},
		deallocate:  {2 * time.Second, onTarget(setPower(deallocated, 0))},
	}
}

type operation struct {
	ID     string
	Action action
	// Target is the key of a resource or of a group.
	Target string
	Status string
	Error  *problem
}

// onTarget ends an action by setting its resource's state, unless a deletion has overtaken it.
func onTarget(end func(*Cloud, *subscription, *resource) *problem) func(*Cloud, *subscription, *operation) *problem {
	return func(c *Cloud, sub *subscription, op *operation) *problem {
		r := sub.Resources[op.Target]
		if r == nil || r.State == deleting {
			return &problem{Code: "OperationPreempted", Message: "A more recent operation has preempted this one."}
		}
		bad := end(c, sub, r)
		if r.State = succeeded; bad != nil {
			r.State = failed
		}
		return bad
	}
}

func endRemoval(_ *Cloud, sub *subscription, op *operation) *problem {
	if r := sub.Resources[op.Target]; r != nil && r.State == deleting {
		if delete(sub.Resources, op.Target); r.Machine != nil {
			sub.removeParts(r.Machine)
		}
	}
	return nil
}

func (q *request) begin(what action, r *resource) *operation {
	r.Version = q.state.next()
	return q.beginOn(what, r.key())
}

func (q *request) beginOn(what action, target string) *operation {
	op := q.note(what, target)
	q.launch(q.sub, op)
	return op
}

// note makes an operation that whoever calls it has to end.
func (q *request) note(what action, target string) *operation {
	op := &operation{ID: guid(fmt.Sprint("operation ", q.state.next())), Action: what, Target: target, Status: inProgress}
	if all := q.sub.Operations; len(all) >= keptOperations && all[0].Status != inProgress {
		q.sub.Operations = all[1:]
	}
	q.sub.Operations = append(q.sub.Operations, op)
	return op
}

func (c *Cloud) launch(sub *subscription, op *operation) {
	how := c.endings[op.Action]
	c.After(how.after, func() {
		if op.Status, op.Error = succeeded, how.end(c, sub, op); op.Error != nil {
			op.Status = failed
		}
	})
}

// accepted adds where to ask about an operation on a resource.
func (q *request) accepted(answer reply, op *operation, r *resource) reply {
	service, _, _ := strings.Cut(r.Type, "/")
	answer.header.Set("Azure-AsyncOperation", q.link("providers/"+service+"/locations/"+r.Region+"/operations/"+op.ID))
	if answer.status == http.StatusAccepted {
		return q.pointTo(answer, op)
	}
	return q.advise(answer)
}

func (q *request) pointTo(answer reply, op *operation) reply {
	answer.header.Set("Location", q.link("operationresults/"+op.ID))
	return q.advise(answer)
}

func (q *request) link(path string) string {
	return q.baseURL + apiPath + "/subscriptions/" + q.sub.ID + "/" + path + "?api-version=" + q.url.Query().Get("api-version")
}

// advise says nothing at a speed at which the pause is under a second.
func (q *request) advise(answer reply) reply {
	if seconds := int(q.Real(advisedPause).Seconds()); seconds > 0 {
		answer.header.Set("Retry-After", strconv.Itoa(seconds))
	}
	return answer
}

// showOperation answers at a Location by its status alone, and otherwise with 200 even for one that has failed.
func (q *request) showOperation(id string, atLocation bool) reply {
	i := slices.IndexFunc(q.sub.Operations, func(op *operation) bool { return op.ID == id })
	if i < 0 {
		return fail(http.StatusNotFound, "OperationNotFound", "The operation '%s' was not found.", id).reply()
	}
	switch op := q.sub.Operations[i]; {
	case !atLocation:
		return q.advise(respond(http.StatusOK, struct {
			Name   string   `json:"name"`
			Status string   `json:"status"`
			Error  *problem `json:"error,omitempty"`
		}{op.ID, op.Status, op.Error}))
	case op.Status == inProgress:
		return q.pointTo(empty(http.StatusAccepted), op)
	case op.Error != nil:
		return fail(http.StatusConflict, op.Error.Code, "%s", op.Error.Message).reply()
	}
	return empty(http.StatusOK)
}

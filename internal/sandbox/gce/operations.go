package gce

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"
)

const (
	done           = "DONE"
	keptOperations = 200
	longestWait    = 2 * time.Minute
)

// What operations do, as their operationType says it.
const (
	verbInsert  = "insert"
	verbUpdate  = "update"
	verbDelete  = "delete"
	verbStart   = "start"
	verbStop    = "stop"
	verbReset   = "reset"
	verbSuspend = "suspend"
	verbResume  = "resume"
)

// delays are how long it takes to make or delete an instance, to do so to a network or a subnetwork, and to do anything else.
type delays struct{ instance, network, other time.Duration }

// usualDelays are assumed, not measured.
var usualDelays = delays{instance: 15 * time.Second, network: 10 * time.Second, other: 2 * time.Second}

type operation struct {
	meta
	Type       string          `json:"operationType"`
	TargetLink string          `json:"targetLink"`
	TargetID   uint64          `json:"targetId,string"`
	Status     string          `json:"status"`
	Zone       string          `json:"zone,omitempty"`
	Region     string          `json:"region,omitempty"`
	RequestID  string          `json:"clientOperationId,omitempty"`
	HTTPStatus int             `json:"httpErrorStatusCode,omitempty"`
	Error      *operationError `json:"error,omitempty"`
}

type operationError struct {
	Errors []failure `json:"errors"`
}

type failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// pending is an operation with what the cloud still owes for it. That is data, so that it survives a restart.
type pending struct {
	operation
	// Fate is the failure that it will end in, if any, with FateStatus.
	Fate       *failure
	FateStatus int
	// Rule is what an update makes of a firewall rule.
	Rule *firewall

	// ended wakes those who wait.
	ended func()
	end   context.Context
}

func (r *request) begin(verb string, target *meta, takes time.Duration) *pending {
	op := &pending{operation: operation{
		Type: verb, TargetLink: target.SelfLink, TargetID: target.ID, Status: "RUNNING", RequestID: r.query("requestId"),
	}}
	scope := r.p.link("global")
	if zone := r.http.PathValue("zone"); zone != "" {
		op.Zone, scope = r.p.link("zones", zone), r.p.link("zones", zone)
	} else if region := r.http.PathValue("region"); region != "" {
		op.Region, scope = r.p.link("regions", region), r.p.link("regions", region)
	}
	op.Name = fmt.Sprintf("operation-%d-%x", time.Now().UnixMilli(), r.state.Serial)
	r.state.stamp(&op.meta, "operation", scope+"/operations/"+op.Name)
	if len(r.p.Operations) >= keptOperations && r.p.Operations[0].Status == done {
		r.p.Operations = r.p.Operations[1:]
	}
	r.p.Operations = append(r.p.Operations, op)
	r.launch(r.p, op, takes)
	return op
}

func (op *pending) doom(status int, code, format string, args ...any) {
	op.FateStatus, op.Fate = status, &failure{code, fmt.Sprintf(format, args...)}
}

func (c *Cloud) launch(p *project, op *pending, takes time.Duration) {
	op.end, op.ended = context.WithCancel(context.Background())
	c.After(takes, func() {
		defer op.ended()
		c.complete(p, op)
		op.Status, op.Rule = done, nil
		if op.Fate != nil {
			op.HTTPStatus, op.Error = op.FateStatus, &operationError{[]failure{*op.Fate}}
		}
	})
}

func (c *Cloud) complete(p *project, op *pending) {
	switch link := op.TargetLink; {
	case p.Instances[link] != nil:
		c.completeInstance(p, p.Instances[link], op)
	case op.Type == verbUpdate:
		p.Firewalls[link] = op.Rule
	case op.Type == verbDelete:
		delete(p.Firewalls, link)
		delete(p.Subnetworks, link)
		delete(p.Networks, link)
	}
}

// underway finds the operation that is changing a resource.
func (p *project) underway(link string) *pending {
	if i := slices.IndexFunc(p.Operations, func(op *pending) bool { return op.Status != done && op.TargetLink == link }); i >= 0 {
		return p.Operations[i]
	}
	return nil
}

func (p *project) busy(link string) bool { return p.underway(link) != nil }

func (r *request) findOperation() (*pending, *refusal) {
	if i := slices.IndexFunc(r.p.Operations, func(op *pending) bool { return op.SelfLink == r.link() }); i >= 0 {
		return r.p.Operations[i], nil
	}
	return nil, notFound(r.link())
}

func (r *request) getOperation() (reply, *refusal) {
	op, refused := r.findOperation()
	if refused != nil {
		return nil, refused
	}
	return respond(op.operation)
}

func (r *request) waitForOperation() (reply, *refusal) {
	var end context.Context
	r.View(func() {
		if op, refused := r.findOperation(); refused == nil && op.Status != done {
			end = op.end
		}
	})
	if end != nil {
		_ = r.Sleep(end, longestWait) // However it ends, the answer is the operation as it then is.
	}
	// The change that ended the operation may still be at the machines.
	if err := r.Power(); err != nil {
		return nil, refuse(http.StatusServiceUnavailable, "backendError", "%v", err)
	}
	return r.viewing((*request).getOperation)(r)
}

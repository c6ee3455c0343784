package hetzner

import (
	"errors"
	"log/slog"
	"slices"
	"time"
)

// step names what a job does when it is due. It is data, not a closure, so
// that it survives a restart.
type step string

const (
	stepNothing        step = ""
	stepCreateServer   step = "create_server"
	stepFailCreate     step = "fail_create"
	stepStartServer    step = "start_server"
	stepStopServer     step = "stop_server"
	stepRebootServer   step = "reboot_server"
	stepDeleteServer   step = "delete_server"
	stepSetLinks       step = "set_links"
	stepNoticeLabels   step = "notice_labels"
	stepReadyBalancer  step = "ready_balancer"
	stepDeleteBalancer step = "delete_balancer"
	stepReadyVolume    step = "ready_volume"
	stepDetachVolume   step = "detach_volume"
)

// job is work that the cloud still owes. It finishes the action with the same
// ID, if there is one.
type job struct {
	ID      int64
	Step    step
	Subject int64
	Locks   []int64
	Due     time.Time
	Then    *job // follows on success, and fails along with this one
}

// begin starts an action whose job concerns, and locks, its first resource.
func (r *request) begin(command string, s step, takes time.Duration, resources ...resourceRef) (*action, *job) {
	a := r.newAction(command, resources...)
	subject := resources[0].ID
	j := &job{ID: a.ID, Step: s, Subject: subject, Locks: []int64{subject}, Due: time.Now().Add(r.scaled(takes))}
	r.launch(r.p, j)
	return a, j
}

// follow adds an action that starts when j is done.
func (r *request) follow(j *job, command string, s step, takes time.Duration, resources ...resourceRef) *action {
	a := r.newAction(command, resources...)
	j.Then = &job{ID: a.ID, Step: s, Subject: j.Subject, Locks: j.Locks, Due: j.Due.Add(r.scaled(takes))}
	return a
}

// brief answers with the short action of a change that is already made.
func (r *request) brief(command string, resources ...resourceRef) (reply, error) {
	a, _ := r.begin(command, stepNothing, r.delays.Action, resources...)
	return started(a)
}

// later schedules work that no action shows and that locks nothing.
func (c *Cloud) later(p *project, s step, subject int64, after time.Duration) {
	c.launch(p, &job{ID: c.nextID(p), Step: s, Subject: subject, Due: time.Now().Add(c.scaled(after))})
}

func (p *project) busy(id int64) bool {
	for _, j := range p.Jobs {
		if slices.Contains(j.Locks, id) {
			return true
		}
	}
	return false
}

func (p *project) checkIdle(kind Kind, id int64) error {
	switch {
	case !p.busy(id):
		return nil
	case kind == Networks:
		return fail(codeConflict, "the network is being changed, try again")
	default:
		return fail(codeLocked, "%s %d is locked by a running action", kind.singular(), id)
	}
}

// launch is called with the lock held, so the caller may still complete j.
func (c *Cloud) launch(p *project, j *job) {
	p.Jobs[j.ID] = j
	if c.life.Err() != nil {
		return
	}
	due := j.Due
	c.workers.Go(func() {
		if c.sleep(time.Until(due)) {
			c.run(p, j)
			c.publish()
		}
	})
}

// run has the backend do its part first and records the outcome after, so a
// crash in between only repeats the backend's part.
func (c *Cloud) run(p *project, j *job) {
	c.mu.Lock()
	s := p.Servers[j.Subject]
	c.mu.Unlock()
	var outcome error
	if s != nil {
		s.hardware.Lock()
		defer s.hardware.Unlock()
		c.publish()
		outcome = c.operate(s, j.Step)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.complete(p, j, outcome)
	err := c.store.save(p)
	if err == nil && s != nil && p.Servers[s.ID] == nil {
		err = c.store.removeUserData(s.ID)
	}
	if err != nil {
		slog.Error("the simulated cloud could not save its state", "error", err)
	}
}

// operate does a step's work on the backend, without the cloud's lock.
func (c *Cloud) operate(s *server, what step) error {
	c.mu.Lock()
	m, on := c.machine(s), s.Status == statusRunning
	c.mu.Unlock()
	switch {
	case what == stepFailCreate:
		return errors.New("the server could not be created")
	case what == stepStartServer:
		return c.backend.PowerOn(m)
	case what == stepStopServer:
		return c.backend.PowerOff(m.ID)
	case what == stepRebootServer:
		if err := c.backend.PowerOff(m.ID); err != nil {
			return err
		}
		return c.backend.PowerOn(m)
	case what == stepDeleteServer:
		return c.backend.Destroy(m.ID)
	case what == stepSetLinks && on:
		return c.backend.SetLinks(m.ID, m.Links)
	}
	return nil
}

func (c *Cloud) complete(p *project, j *job, outcome error) {
	delete(p.Jobs, j.ID)
	if s := p.Servers[j.Subject]; s != nil {
		c.completeServer(p, s, j, outcome)
	}
	if b := p.Balancers[j.Subject]; b != nil {
		p.completeBalancer(b, j.Step)
	}
	if v := p.Volumes[j.Subject]; v != nil {
		v.complete(j.Step)
	}
	if a := p.action(j.ID); a != nil {
		a.finish(outcome)
	}
	switch {
	case j.Then == nil:
	case outcome == nil:
		c.launch(p, j.Then)
	default:
		p.action(j.Then.ID).finish(outcome)
	}
}

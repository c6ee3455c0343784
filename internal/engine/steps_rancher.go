package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/rancher"
)

// manifestTime is how long it is no trouble that a new entry has no manifest.
const manifestTime = 15 * time.Second

// performOnRancher takes one step at a time, so that a removal cannot overtake an import that is on its way.
func (r *runner) performOnRancher(ctx context.Context, c *cluster.Cluster, step plan.Step) error {
	switch step.Action {
	case plan.ReportRancherNameless:
		return &blockedError{
			message: "The ingress has no IP address that a name for Rancher could be made from.",
			advice:  "Set addons.rancher.hostname to a name that leads to the nodes.",
		}
	case plan.SetUpRancher:
		return r.setUpRancher(ctx, c)
	}
	r.rancherTurn.Lock()
	defer r.rancherTurn.Unlock()
	c, err := r.engine.store.Cluster(r.name)
	if err != nil || c.ID != r.id || c.Registration == nil || c.Registration.Rancher.Title() != step.Subject {
		return cmp.Or(err, errOvertaken)
	}
	switch step.Action {
	case plan.AwaitRancher:
		err = r.awaitRancher(ctx, c)
	case plan.Register:
		err = r.inRancher(ctx, c, func(client *rancher.Client) error { return r.register(ctx, c, client) })
	case plan.AwaitRancherAgent:
		err = r.inRancher(ctx, c, func(client *rancher.Client) error { return r.awaitAgent(ctx, c, client) })
	case plan.CheckRegistration:
		return r.checkRegistration(ctx, c)
	default:
		return r.deregister(ctx, c)
	}
	return explainRancher(c.Registration.Rancher, err)
}

// setUpRancher is repeated while Rancher starts, and while cert-manager has yet to issue its certificate.
func (r *runner) setUpRancher(ctx context.Context, c *cluster.Cluster) error {
	client, err := r.signInToOwnRancher(ctx, c)
	if err != nil {
		return fmt.Errorf("it does not answer yet (%w)", err)
	}
	defer client.Close(ctx)
	if err := client.SetServerURL(ctx); err != nil {
		return err
	}
	_, err = r.update(func(stored *cluster.Cluster) error {
		stored.RancherServer.URL = c.RancherURL()
		return nil
	})
	return err
}

// tellRegistered passes on that the cluster's Rancher has come or gone.
func (r *runner) tellRegistered(before, after *cluster.Cluster) {
	if before.ServesRancher() == after.ServesRancher() {
		return
	}
	if err := r.engine.recheckRegisteredIn(after); err != nil {
		r.engine.log.Warn("cannot wake the clusters in a Rancher", "cluster", r.name, "error", err)
	}
}

// recheckRegisteredIn has the clusters in a Rancher look at it now, and not at their next turn.
func (e *Engine) recheckRegisteredIn(server *cluster.Cluster) error {
	all, err := e.store.Clusters()
	for _, c := range all {
		if !c.RegisteredIn(server) {
			continue
		}
		if _, _, failed := e.store.UpdateCluster(c.Name(), func(stored *cluster.Cluster) error {
			if stored.Registration != nil {
				stored.Registration.CheckedAt = time.Time{}
			}
			return nil
		}); failed == nil {
			err = errors.Join(err, e.Wake(c.Name()))
		}
	}
	return err
}

// updateRegistration changes one that is still wanted.
func (r *runner) updateRegistration(c *cluster.Cluster, change func(*cluster.Registration)) error {
	_, err := r.update(func(stored *cluster.Cluster) error {
		have := stored.Registration
		if have == nil || stored.Deletion != nil || have.State == cluster.RegistrationRemoving || !stored.Spec.Rancher.Same(c.Registration.Rancher) {
			return errOvertaken
		}
		change(have)
		return nil
	})
	return err
}

func (r *runner) awaitRancher(ctx context.Context, c *cluster.Cluster) error {
	return poll(ctx, func() error {
		server, err := r.rancherServerOf(c)
		if server == nil || err != nil && c.Registration.ServerID != "" {
			return explainRancher(c.Registration.Rancher, err)
		}
		c.Registration.ServerID = server.ID
		return cmp.Or(r.updateRegistration(c, func(have *cluster.Registration) {
			if have.ServerID = server.ID; err == nil {
				have.State = cluster.RegistrationImporting
			}
		}), err)
	})
}

func (r *runner) register(ctx context.Context, c *cluster.Cluster, client *rancher.Client) error {
	serverURL, err := client.ServerURL(ctx)
	if err != nil {
		return err
	} else if serverURL == "" {
		return &blockedError{
			message: "Rancher has no server URL, so it cannot tell an agent where to connect.",
			advice:  "Set server-url in Rancher's global settings, and retry.",
		}
	}
	kube, err := r.kube.awaitClient(ctx)
	if err != nil {
		return err
	}
	if other, err := kube.RancherOfAgent(ctx); err != nil {
		return err
	} else if known := c.Registration.URL; other != "" && (known == "" || other != known && other != serverURL) {
		return &blockedError{
			message: "The cluster has an agent that is not from this registration, for the Rancher at " + cluster.Quote(other) + ".",
			advice:  "k3yard leaves it alone. Remove the cluster from that Rancher, or delete the Deployment cattle-cluster-agent in cattle-system, and retry.",
		}
	}
	entry, err := r.findOrImport(ctx, c, client)
	if err != nil {
		return err
	}
	manifest, err := client.Manifest(ctx, entry)
	for until := time.Now().Add(manifestTime); errors.Is(err, rancher.ErrNoManifest) && time.Now().Before(until) && sleep(ctx, pollEvery); {
		manifest, err = client.Manifest(ctx, entry)
	}
	if err != nil {
		return err
	}
	if err := r.updateRegistration(c, func(have *cluster.Registration) { have.ID, have.URL = entry.ID, cmp.Or(have.URL, serverURL) }); err != nil {
		return err
	}
	if err := kube.ApplyRancherAgent(ctx, manifest); err != nil {
		return err
	}
	return r.updateRegistration(c, func(have *cluster.Registration) {
		have.State, have.URL, have.Trouble = cluster.RegistrationConnecting, serverURL, ""
	})
}

func (r *runner) findOrImport(ctx context.Context, c *cluster.Cluster, client *rancher.Client) (rancher.Cluster, error) {
	entry, err := client.Find(ctx, c.ID, c.Registration.ID)
	if err == nil && entry.Removing() {
		return entry, errors.New("its earlier entry is still being removed")
	} else if err != nil && !errors.Is(err, rancher.ErrNotFound) {
		return entry, err
	}
	if stored := r.updateRegistration(c, func(have *cluster.Registration) { have.Asked = true }); stored != nil || err == nil {
		return entry, stored
	}
	// Like an order, it is not cancelled once it is sent.
	if entry, err = client.Import(context.WithoutCancel(ctx), c.ID, c.Name()); errors.Is(err, rancher.ErrNameTaken) {
		// A request whose reply was lost may have arrived since the listing.
		if own, absent := client.Find(ctx, c.ID, ""); absent == nil {
			return own, nil
		}
	}
	return entry, err
}

// lookAt notes how the cluster stands in Rancher. It has it imported again if its entry has gone or Rancher has moved.
func (r *runner) lookAt(ctx context.Context, c *cluster.Cluster, client *rancher.Client) error {
	serverURL, err := client.ServerURL(ctx)
	if err != nil {
		return err
	}
	entry, err := client.Find(ctx, c.ID, c.Registration.ID)
	state := cluster.RegistrationActive
	switch {
	case errors.Is(err, rancher.ErrNotFound), err == nil && (entry.Removing() || serverURL != c.Registration.URL):
		state = cluster.RegistrationImporting
	case err != nil:
		return err
	case !entry.Active():
		return fmt.Errorf("%w: %s", errInactive, cmp.Or(entry.Message, entry.State))
	}
	return r.updateRegistration(c, func(have *cluster.Registration) {
		have.State, have.Trouble, have.CheckedAt = state, "", time.Now().UTC()
	})
}

var errInactive = errors.New("it does not call the cluster active")

// awaitAgent asks ever less often, within one session.
func (r *runner) awaitAgent(ctx context.Context, c *cluster.Cluster, client *rancher.Client) error {
	for pause := pollEvery; ; pause = min(pause+pollEvery, 10*pollEvery) {
		err := r.lookAt(ctx, c, client)
		if !errors.Is(err, errInactive) || !sleep(ctx, pause) {
			return err
		}
	}
}

func (r *runner) checkRegistration(ctx context.Context, c *cluster.Cluster) error {
	err := r.inRancher(ctx, c, func(client *rancher.Client) error { return r.lookAt(ctx, c, client) })
	if err == nil || ctx.Err() != nil || errors.Is(err, errOvertaken) {
		return err
	}
	if state, again := r.startsOver(ctx, err); again {
		return r.updateRegistration(c, func(have *cluster.Registration) { have.State, have.Trouble = state, "" })
	}
	trouble := fmt.Sprintf("The cluster is not known to be active in %s: %v.", c.Registration.Rancher.Title(), err)
	if blocked, ok := errors.AsType[*blockedError](explainRancher(c.Registration.Rancher, err)); ok {
		trouble += " " + blocked.advice
	}
	return r.updateRegistration(c, func(have *cluster.Registration) {
		have.State, have.Trouble, have.CheckedAt = cluster.RegistrationUnavailable, r.redact(trouble), time.Now().UTC()
	})
}

// startsOver is true if Rancher is moving to another name, or the agent has gone, as it does in a restore to before it came.
func (r *runner) startsOver(ctx context.Context, failure error) (from cluster.RegistrationState, again bool) {
	if !errors.Is(failure, errInactive) {
		return cluster.RegistrationWaiting, errors.Is(failure, errRancherNotYet)
	}
	kube, err := r.kube.awaitClient(ctx)
	if err != nil {
		return "", false
	}
	server, err := kube.RancherOfAgent(ctx)
	return cluster.RegistrationImporting, err == nil && server == ""
}

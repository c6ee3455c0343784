package console

import (
	"context"
	"errors"
	"strings"

	"github.com/k3yard/k3yard/internal/client"
	"github.com/k3yard/k3yard/internal/ledger"
)

func (c *Console) overLimit(ctx context.Context, name string) error {
	const refused = "This is over a limit of the team, so nothing was changed."
	pending, _ := c.api.PendingApprovals(ctx) // The refusal stands without them.
	for _, request := range pending {
		if request.Spec.Name == name {
			return failf(NeedsApproval, "%s Request %s by %s for %s is pending an admin's approval. --request-approval asks for this spec.",
				refused, request.ID, request.RequestedBy, name)
		}
	}
	return failf(NeedsApproval, "%s Ask for less, or ask for an admin's approval with --request-approval.", refused)
}

func (c *Console) requestApproval(ctx context.Context, edit client.Edit, agreed client.Preview, waiting Waiting) error {
	request, err := c.api.RequestApproval(ctx, edit, agreed)
	if err != nil {
		return c.overtaken(ctx, err, edit, agreed)
	}
	pending := failf(NeedsApproval, "Request %s is pending. Nothing happens to %s until an admin approves it.", request.ID, edit.Name)
	if !waiting.Wait {
		return pending
	}
	c.notef("%v", pending)
	id, state := request.ID, request.State
	err = c.wait(ctx, waiting, func(ctx context.Context) error {
		err := c.poll(ctx, c.notef, func() (done bool, err error) {
			if request, err = c.api.Approval(ctx, id); err == nil {
				state = request.State
			}
			return state != ledger.Pending, err
		})
		switch {
		case err != nil:
			return err
		case state != ledger.Approved:
			return failf(NotAllowed, "%s", strings.TrimSpace("Request "+id+" ended as "+string(state)+". "+request.Reason))
		}
		c.sayf("Request %s is approved.", id)
		return c.untilBothReady(ctx, client.Cluster{Spec: request.Spec}, agreed.Companion)
	})
	if state == ledger.Pending && ExitOf(err) == TimedOut {
		return errors.Join(pending, err)
	}
	return err
}

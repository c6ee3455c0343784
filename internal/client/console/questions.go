package console

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/client"
	"github.com/k3yard/k3yard/internal/cluster"
)

// Consent is what the command line agrees to in advance.
type Consent struct {
	Yes bool
	// Named are the local volumes or servers whose loss is accepted. Yes alone does not cover those.
	Named []string
}

var errDeclined = failf(Unconfirmed, "Not confirmed, so nothing was changed.")

// ask reads one line. The end of the input is an empty answer.
func (c *Console) ask(ctx context.Context, question string) (string, error) {
	fmt.Fprint(c.notes, Printable(question)+" ")
	answer := make(chan string, 1)
	go func() {
		line, err := c.in.ReadString('\n')
		if err != nil {
			line = ""
		}
		answer <- line
	}()
	select {
	case line := <-answer:
		if line == "" {
			fmt.Fprintln(c.notes)
		}
		return strings.TrimSpace(line), nil
	case <-ctx.Done():
		fmt.Fprintln(c.notes)
		return "", ctx.Err()
	}
}

func (c *Console) insist(ctx context.Context, loss, flag, question string, accepted ...string) error {
	if !c.attended {
		return failf(Unconfirmed, "%s There is no terminal to ask at, so nothing was changed. To go ahead, add %s.", loss, flag)
	}
	answer, err := c.ask(ctx, loss+"\n"+question)
	if err == nil && !slices.Contains(accepted, strings.ToLower(answer)) {
		return errDeclined
	}
	return err
}

// confirm asks before a loss, which is a sentence.
func (c *Console) confirm(ctx context.Context, given Consent, loss string) error {
	if given.Yes {
		return nil
	}
	return c.insist(ctx, loss, "--yes", "Go ahead? [y/N]", "y", "yes")
}

// confirmByName asks before a loss that concerns the whole cluster.
func (c *Console) confirmByName(ctx context.Context, given Consent, loss string, about client.Cluster) error {
	if given.Yes {
		return nil
	}
	if err := c.insist(ctx, loss, "--yes", "To go ahead, type the cluster's name:", about.Spec.Name); err != nil {
		return err
	}
	return c.requireSame(ctx, about)
}

// requireSame finds out whether a question stood open for so long that the name is now another cluster's.
func (c *Console) requireSame(ctx context.Context, asked client.Cluster) error {
	now, err := c.api.Cluster(ctx, asked.Spec.Name)
	if err == nil && now.ID != asked.ID {
		return failf(Conflict, "%s was deleted and made anew while you were asked, so nothing was changed.", asked.Spec.Name)
	}
	return err
}

// confirmEach asks about the things that the flag has not named. The loss has a %s for them.
func (c *Console) confirmEach(ctx context.Context, given Consent, loss, flag string, things []string) error {
	if !slices.ContainsFunc(things, func(thing string) bool { return !slices.Contains(given.Named, thing) }) {
		return nil
	}
	loss, flag = fmt.Sprintf(loss, cluster.All(things)), flag+" "+strings.Join(things, ",")
	if given.Yes {
		return failf(Unconfirmed, "%s --yes does not cover that, so nothing was changed. To go ahead, add %s.", loss, flag)
	}
	return c.insist(ctx, loss, flag, "Accept that too? [y/N]", "y", "yes")
}

func (c *Console) confirmVolumes(ctx context.Context, given Consent, volumes []string) error {
	return c.confirmEach(ctx, given, "The local data of %s is lost.", "--lose-volumes", volumes)
}

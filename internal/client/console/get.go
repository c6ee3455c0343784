package console

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/k3yard/k3yard/internal/client"
	"github.com/k3yard/k3yard/internal/cluster"
)

// List shows every cluster.
func (c *Console) List(ctx context.Context, format Format) error {
	clusters, err := c.api.Clusters(ctx)
	switch {
	case err != nil:
		return err
	case format != Table:
		return printList(c, format, clusters)
	case len(clusters) == 0:
		c.notef("There are no clusters.")
		return nil
	}
	rows := [][]string{{"NAME", "TEAM", "ACCOUNT", "PHASE", "NODES", "VERSION", "MONTHLY"}}
	for _, whole := range clusters {
		spec, status := whole.Known.Spec, whole.Known.Status
		rows = append(rows, []string{spec.Name, spec.Team, spec.Account, phaseOf(status), readyNodes(status.Nodes), orDash(status.Version), orDash(monthly(status.Cost))})
	}
	return c.print(table(rows))
}

// Get shows one cluster.
func (c *Console) Get(ctx context.Context, name string, format Format) error {
	whole, err := c.api.WholeCluster(ctx, name)
	switch {
	case err != nil:
		return err
	case format == Table:
		return c.print(describe(whole.Known))
	case format != Spec:
		return c.printData(format, whole.Text)
	}
	var only struct {
		Spec json.RawMessage `json:"spec"`
	}
	if err := json.Unmarshal(whole.Text, &only); err != nil {
		return err
	}
	return c.printData(YAML, only.Spec)
}

func describe(c client.Cluster) string {
	status := c.Status
	facts := [][]string{
		{"Name:", c.Spec.Name}, {"Team:", c.Spec.Team}, {"Account:", c.Spec.Account},
		{"Phase:", phaseOf(status)}, {"Message:", status.Message}, {"Version:", status.Version},
		{"Endpoint:", status.Endpoint}, {"Monthly:", monthly(status.Cost)},
	}
	if !c.Expires.IsZero() {
		facts = append(facts, []string{"Expires:", moment(c.Expires)})
	}
	for _, remark := range remarks(status) {
		facts = append(facts, []string{"Warning:", remark})
	}
	text := table(slices.DeleteFunc(facts, func(fact []string) bool { return fact[1] == "" }))
	if len(status.Blocks) > 0 {
		text += "\n" + describeBlocks(c.Spec.Name, status.Blocks)
	}
	if len(status.Nodes) > 0 {
		text += "\n" + nodeTable(status.Nodes)
	}
	return text
}

func nodeTable(nodes []client.Node) string {
	rows := [][]string{{"NODE", "POOL", "PHASE", "VERSION", "TYPE", "LOCATION", "ADDRESS"}}
	for _, n := range nodes {
		phase := string(n.Phase)
		if n.Cordoned {
			phase += ",cordoned"
		}
		rows = append(rows, []string{n.Name, n.Pool, phase, orDash(n.Version), orDash(n.ServerType), orDash(n.Location), orDash(n.Address)})
	}
	return table(rows)
}

func remarks(status client.Status) []string {
	texts := slices.Clone(status.Notes)
	for _, warning := range status.Warnings {
		texts = append(texts, warning.Text)
	}
	return texts
}

func phaseOf(status client.Status) string {
	if status.Paused {
		return string(status.Phase) + ",paused"
	}
	return string(status.Phase)
}

func readyNodes(nodes []client.Node) string {
	ready := 0
	for _, n := range nodes {
		if n.Phase == cluster.NodeReady {
			ready++
		}
	}
	return fmt.Sprintf("%d/%d", ready, len(nodes))
}

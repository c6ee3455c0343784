package console

import (
	"fmt"
	"strings"

	"github.com/k3yard/k3yard/internal/client"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
)

var changeSigns = map[plan.ChangeAction]string{plan.ChangeCreate: "+", plan.ChangeDestroy: "-", plan.ChangeUpdate: "~", plan.ChangeRestart: "~"}

// showPreview fails if the preview cannot be written, since nobody can then agree to it.
func (c *Console) showPreview(name string, p client.Preview) error {
	var text strings.Builder
	if len(p.Changes) == 0 && p.Diff == "" {
		fmt.Fprintf(&text, "No changes to %s.\n", name)
	}
	if p.Diff != "" {
		fmt.Fprintf(&text, "The spec of %s:\n%s\n", name, indent("  ", p.Diff))
	}
	if len(p.Changes) > 0 {
		fmt.Fprintf(&text, "Changes to %s:\n%s\n", name, indent("  ", changeTable(p.Changes)))
	}
	if len(p.Route) > 0 {
		fmt.Fprintf(&text, "Upgrade: to %s\n", strings.Join(p.Route, ", then "))
	}
	text.WriteString(priceLine(p.Cost))
	err := c.print(text.String())
	c.warn(p.Warnings)
	return err
}

func (c *Console) warn(warnings []string) {
	for _, warning := range warnings {
		c.notef("Warning: %s", oneLine(warning))
	}
}

func changeTable(changes []plan.Change) string {
	var rows [][]string
	for _, change := range changes {
		detail := change.Detail
		if len(change.Volumes) > 0 {
			detail += " (loses " + cluster.All(change.Volumes) + ")"
		}
		rows = append(rows, []string{changeSigns[change.Action] + " " + string(change.Action), change.Resource, change.Name, detail})
	}
	return table(rows)
}

func priceLine(cost client.Cost) string {
	amount := monthly(cost)
	if amount == "" {
		return ""
	}
	line := "Net price a month: " + amount
	if cost.MonthlyBefore != "" && cost.MonthlyBefore != cost.Monthly {
		line += " (now " + cost.MonthlyBefore + ")"
	}
	switch {
	case cost.Unknown:
	case cost.MaxUnknown:
		line += ", and a fallback or an autoscaled pool may add an unknown amount"
	case cost.MonthlyMax != "" && cost.MonthlyMax != cost.Monthly:
		line += ", and up to " + cost.MonthlyMax + " with fallbacks and autoscaling"
	}
	return line + "\n"
}

// lossOf repeats what goes, since the preview may have gone to a file.
func lossOf(p client.Preview) string {
	var lost []string
	for _, change := range p.Changes {
		if change.Destructive {
			lost = append(lost, oneLine(change.Resource+" "+change.Name))
		}
	}
	return "This destroys " + cluster.All(lost) + "."
}

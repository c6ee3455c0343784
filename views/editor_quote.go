package views

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/k3yard/k3yard/internal/cluster"
)

// The editor's fields that confirm what an edit destroys.
const (
	ConfirmField     = "confirm"
	LoseVolumesField = "loseVolumes"
)

// Change is one thing that would be created, changed, restarted or destroyed.
type Change struct {
	Action, Resource, Name, Detail string
	// Volumes are the local ones that go with it.
	Volumes []string
}

// Effect is what saving does to a cluster that exists.
type Effect struct {
	Unchanged bool
	Changes   []Change
	Before    cluster.Bill
	Diff      string
	// Digest is empty unless something is destroyed.
	Digest  string
	Volumes []string
}

// Consent is what the person has ticked. A tick counts only beside the preview that it was made on.
type Consent struct {
	Digest  string
	Volumes []string
	// Refusal says why it was not enough.
	Refusal string
}

// Overtaken says that others have changed the cluster since the edit began.
type Overtaken struct {
	Generation int64
	// Meanwhile is newest first.
	Meanwhile []*cluster.Revision
	Conflicts []cluster.Conflict
	// Unreadable says that the edit has to be mended before it can be merged.
	Unreadable bool
	// Asked says that the person has tried to save or to merge.
	Asked bool
}

// ChoicePrefix starts the name of a conflict's field. A choice lapses if the cluster changes again.
func ChoicePrefix(generation int64) string { return "keep." + strconv.FormatInt(generation, 10) + "." }

func (o *Overtaken) authors() string {
	var names []string
	for _, revision := range slices.Backward(o.Meanwhile) {
		if name := cmp.Or(revision.By, "Someone"); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return cluster.All(names)
}

func (o *Overtaken) field(c cluster.Conflict) field {
	f := field{name: ChoicePrefix(o.Generation) + c.Path, label: c.Path}
	if o.Asked && c.Chosen == "" {
		f.problems = []string{"Choose which to keep."}
	}
	return f
}

type changeGroup struct {
	title   string
	look    look
	changes []Change
}

// groupChanges puts what cannot be undone first.
func groupChanges(changes []Change, onHosts bool) []changeGroup {
	var groups []changeGroup
	for _, kind := range []struct {
		action, title string
		look          look
	}{{"destroy", either(onHosts && !losesAddon(changes), "Released", "Destroyed"), lookBad}, {"create", "Created", lookGood}, {"update", "Changed", lookInfo}, {"restart", "Restarted", lookWarn}} {
		if own := slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return c.Action != kind.action }); len(own) > 0 {
			groups = append(groups, changeGroup{kind.title, kind.look, own})
		}
	}
	return groups
}

// folded keeps a long list of new things from pushing the button out of sight. What disturbs or destroys always shows.
func (g changeGroup) folded() bool {
	const atAGlance = 4
	return len(g.changes) > atAGlance && g.changes[0].Action == "create"
}

// losesAddon says that more than hosts go, so that "released" would make too little of it.
func losesAddon(changes []Change) bool {
	return slices.ContainsFunc(changes, func(c Change) bool { return c.Action == "destroy" && c.Resource == "add-on" })
}

func priceChange(before, after cluster.Bill) string {
	if before.Total.Unknown || after.Total.Unknown {
		return "The change in price is unknown."
	}
	cents := func(bill cluster.Bill) decimal.Decimal { return bill.Total.Monthly.Round(2) }
	change := cents(after).Sub(cents(before))
	if change.IsZero() {
		return "The same as now."
	}
	return cluster.Money(after.Currency, change.Abs()) + either(change.IsPositive(), " more", " less") + " than the present " + monthly(before) + "."
}

func (f *Effect) destroyed() string {
	var names []string
	for _, change := range f.Changes {
		if change.Action == "destroy" {
			names = append(names, change.Name)
		}
	}
	if len(names) > 4 {
		return "all " + strconv.Itoa(len(names)) + " that are listed above"
	}
	return cluster.All(names)
}

func (f *Effect) volumeList() string { return strings.Join(f.Volumes, ",") }

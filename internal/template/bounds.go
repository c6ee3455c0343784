package template

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// ranged reports whether the field takes min and max.
func (f Field) ranged() bool {
	return f == Pools || f == Lifetime || f.scales() || strings.HasSuffix(string(f), ".count") || f.sizesDisk()
}

func (f Field) sizesDisk() bool { return strings.HasSuffix(string(f), ".diskGB") }

func (f Field) scales() bool { return f == leastNodes || f == mostNodes }

// boundOf holds the autoscaler to the largest count, unless it has a most of its own.
func (t *Template) boundOf(field Field) Bound {
	bound := t.Allow[field]
	if field == mostNodes {
		bound.Max = cmp.Or(bound.Max, t.Allow[poolCount].Max)
	}
	return bound
}

// listed reports whether the field takes a list of values.
func (f Field) listed() bool {
	return f == Version || strings.HasSuffix(string(f), ".serverTypes") || strings.HasSuffix(string(f), ".locations")
}

// measure reads a value of a ranged field.
func (f Field) measure(text string) (int64, error) {
	if f == Lifetime {
		length, err := cluster.ParseDuration(text)
		return int64(length), err
	}
	count, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%s is not a whole number", cluster.Quote(text))
	}
	return int64(count), nil
}

// String says what the bound allows, such as "1 to 5". It is empty if that is anything.
func (b Bound) String() string {
	switch {
	case b.Min != "" && b.Min == b.Max:
		return b.Min
	case b.Min != "" && b.Max != "":
		return b.Min + " to " + b.Max
	case b.Min != "":
		return "at least " + b.Min
	case b.Max != "":
		return "at most " + b.Max
	}
	return cluster.Either(b.Values)
}

// Lists reports whether a value is among those that the bound lists, if it lists any.
func (b Bound) Lists(value string) bool {
	return len(b.Values) == 0 || slices.Contains(b.Values, value)
}

// admits passes a value that cannot be read, which the spec's own checks report.
func (b Bound) admits(field Field, value string) bool {
	size, err := field.measure(value)
	if !field.ranged() || err != nil {
		return b.Lists(value)
	}
	least, noLeast := field.measure(b.Min)
	most, noMost := field.measure(b.Max)
	return (noLeast != nil || size >= least) && (noMost != nil || size <= most)
}

// fallback gives a field that was left out a value within the bound, since its usual default may be outside.
func (b Bound) fallback(p pair) {
	switch {
	case p.field == Lifetime:
		p.mine.SetString(b.Max)
	case len(b.Values) == 0:
	case p.field == Version:
		p.mine.SetString(b.Values[0])
	default:
		p.mine.Set(reflect.ValueOf(b.Values[:1]))
	}
}

// checkBounds looks only at what differs from the current spec, which is nil for a new cluster.
func (t *Template) checkBounds(spec, current *cluster.Spec) cluster.Problems {
	var ps cluster.Problems
	before := cmp.Or(current, &cluster.Spec{})
	count := len(spec.Pools)
	if bound := t.Allow[Pools]; (current == nil || count != len(before.Pools)) && !bound.admits(Pools, strconv.Itoa(count)) {
		ps.Addf(string(Pools), "The number of pools must be %s in template %s, not %d.", bound, t.Name, count)
	}
	for _, p := range pairs(spec, before, cluster.Pool{}) {
		bound, values, had := t.boundOf(p.field), words(p.mine), words(p.theirs)
		if p.fresh {
			had = nil
		}
		if group, _ := p.group(spec); p.field.sizesDisk() && values == nil && spec.DiskOf(group) > 0 && (current == nil || p.fresh || had != nil) {
			values = []string{strconv.Itoa(spec.DiskOf(group))} // The default may be outside.
		}
		if p.field == Lifetime && bound.Max != "" && values == nil && (current == nil || had != nil) {
			ps.Addf(p.path, "Template %s needs a lifetime: %s.", t.Name, bound)
		}
		if p.field == ingressPlaces && bound.Values != nil && values == nil && spec.IngressBalanced() && (had != nil || !before.IngressBalanced()) {
			ps.Addf(p.path, "Template %s needs a location for the ingress: %s.", t.Name, bound)
		}
		outside := func(value string) bool { return !slices.Contains(had, value) && !bound.admits(p.field, value) }
		if i := slices.IndexFunc(values, outside); i >= 0 {
			ps.Addf(p.path, "Template %s allows %s, not %s.", t.Name, bound, cluster.Quote(values[i]))
		}
	}
	return ps
}

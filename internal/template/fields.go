package template

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Field is a path in the spec without the pool's index, such as "pools.count".
type Field string

// The fields that have rules of their own.
const (
	// Pools stands for adding, removing and renaming pools.
	Pools    Field = "pools"
	Lifetime Field = "expiresAfter"
	Version  Field = "kubernetes.version"
	Protect  Field = "protect"
	Choice   Field = "template"
	metrics  Field = "addons." + cluster.MetricsServer + ".enabled"

	poolCount     Field = "pools.count"
	leastNodes    Field = "pools.autoscale.min"
	mostNodes     Field = "pools.autoscale.max"
	ingressPlaces Field = "ingress.locations"
)

// MemberFields is the allow-list. Every other field is for owners, also one
// that is new in the spec: many amount to root on a node.
func MemberFields() []Field {
	return []Field{
		Lifetime, "expiryVolumes", Version,
		"controlPlane.count", "controlPlane.serverTypes", "controlPlane.locations", "controlPlane.labels", "controlPlane.taints",
		"controlPlane.diskGB", "pools.diskGB",
		Pools, poolCount, leastNodes, mostNodes, "pools.serverTypes", "pools.locations", "pools.labels", "pools.taints",
		"controlPlane.repair", "pools.repair", "repair.after", "drain.timeout", "upgrades.concurrency", "upgrades.patches", "upgrades.reboots",
		"upgrades.window.days", "upgrades.window.start", "upgrades.window.duration", "upgrades.window.timeZone",
		"addons.hcloud-ccm.enabled", "addons.hcloud-csi.enabled", "addons.cert-manager.enabled", "addons.headlamp.enabled", metrics,
		"addons.lets-encrypt.enabled", "addons.lets-encrypt.email", "addons.lets-encrypt.staging", "ingress.controller", ingressPlaces,
	}
}

// naming are the fields that say which cluster is meant, and where. No template gives or locks them.
var naming = []Field{"apiVersion", "name", "team", "account", "provider", "pools.name"}

// FieldAt is the field of a path such as "pools[2].count".
func FieldAt(path string) Field {
	before, rest, _ := strings.Cut(path, "[")
	_, after, _ := strings.Cut(rest, "]")
	return Field(before + after)
}

// pair is one field of a spec, beside the same field of another.
type pair struct {
	field        Field
	path         string
	mine, theirs reflect.Value
	// fresh is set in a pool that the other spec lacks.
	fresh bool
}

// pairs lists every field of spec by reflection, so that none can be forgotten.
// A pool that other lacks stands beside the one whose place it took, or else beside the pattern.
func pairs(spec, other *cluster.Spec, pattern cluster.Pool) []pair {
	all := flatten(nil, pair{mine: reflect.ValueOf(spec).Elem(), theirs: reflect.ValueOf(other).Elem()})
	for i := range spec.Pools {
		theirs, at := pattern, poolIndex(other, spec.Pools[i].Name)
		if at >= 0 {
			theirs = other.Pools[at]
		} else if i < len(other.Pools) && poolIndex(spec, other.Pools[i].Name) < 0 {
			theirs = other.Pools[i]
			theirs.Hosts = nil // A host cannot change its pool.
		}
		all = flatten(all, pair{path: fmt.Sprintf("pools[%d]", i), mine: reflect.ValueOf(&spec.Pools[i]).Elem(), theirs: reflect.ValueOf(theirs), fresh: at < 0})
	}
	return all
}

func flatten(all []pair, p pair) []pair {
	if p.field = FieldAt(p.path); p.mine.Kind() != reflect.Struct {
		if p.field == Pools || slices.Contains(naming, p.field) {
			return all
		}
		return append(all, p)
	}
	for i := range p.mine.NumField() {
		declared := p.mine.Type().Field(i)
		key, _, _ := strings.Cut(declared.Tag.Get("yaml"), ",")
		if key == "" && !declared.Anonymous {
			key = declared.Name
		}
		all = flatten(all, pair{path: strings.Trim(p.path+"."+key, "."), mine: p.mine.Field(i), theirs: p.theirs.Field(i), fresh: p.fresh})
	}
	return all
}

func poolIndex(spec *cluster.Spec, name string) int {
	return slices.IndexFunc(spec.Pools, func(p cluster.Pool) bool { return strings.TrimSpace(p.Name) == strings.TrimSpace(name) })
}

func (p pair) same() bool {
	return blank(p.mine) && blank(p.theirs) || reflect.DeepEqual(p.mine.Interface(), p.theirs.Interface())
}

func blank(v reflect.Value) bool {
	return v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
}

// words is a count, a text or a list as texts.
func words(v reflect.Value) []string {
	if blank(v) {
		return nil
	}
	if list, ok := v.Interface().([]string); ok {
		return list
	}
	return []string{fmt.Sprint(reflect.Indirect(v).Interface())}
}

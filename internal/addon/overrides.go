package addon

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	helmyaml "sigs.k8s.io/yaml"

	"github.com/k3yard/k3yard/internal/cluster"
)

// MaxValuesBytes bounds one add-on's values in a spec.
const MaxValuesBytes = 64 << 10

func readValues(text string) (tree, error) {
	if len(text) > MaxValuesBytes {
		return nil, sentence("The values have %d bytes; the most is %d.", len(text), MaxValuesBytes)
	}
	switch count, err := countMappings(text); {
	case err != nil:
		return nil, err
	case count > 1:
		return nil, sentence("Values are one YAML document, and these are %d.", count)
	}
	values, err := readTree(text)
	if err != nil {
		return nil, sentence("Helm could not read this: %.150s.", err)
	}
	return values, nil
}

// override lays the user's values over k3yard's. Ones that cannot be read, which Check refuses, are left for Helm to fail on.
func override(given string, users cluster.Values) string {
	if given == "" || users == "" {
		return cmp.Or(string(users), given)
	}
	below, _ := readTree(given)
	over, err := readValues(string(users))
	if err != nil {
		return string(users)
	}
	merged, err := helmyaml.Marshal(merge(below, over))
	if err != nil {
		return string(users)
	}
	return string(merged)
}

// merge does as Helm does with two files. A null stays, to remove the chart's own default too.
func merge(below, over tree) tree {
	if below == nil {
		return over
	}
	for key, value := range over {
		if inner, isTree := value.(tree); isTree {
			earlier, _ := below[key].(tree)
			value = merge(earlier, inner)
		}
		below[key] = value
	}
	return below
}

// changedBy is true too of values that replace a mapping on the way to it.
func (r Reserved) changedBy(values tree) bool {
	for _, key := range r.Path {
		value, set := values[key]
		if !set {
			return false
		}
		var isTree bool
		if values, isTree = value.(tree); !isTree {
			break
		}
	}
	return true
}

// refusals quote nothing of the values.
func (a Addon) refusals(values tree) []string {
	var all []string
	for _, r := range a.Reserved {
		if r.changedBy(values) {
			all = append(all, fmt.Sprintf("The value %s of %s cannot be changed, because %s.", strings.Join(r.Path, "."), a.Name, r.Why))
		}
	}
	return all
}

// SecretRefusal says why a secret's value is unfit for a place where a spec names it, or is empty. It quotes nothing of the value.
func SecretRefusal(use cluster.SecretUse, value string) string {
	if use.Check != nil {
		if err := use.Check(value); err != nil {
			return fmt.Sprintf("Secret %s %v.", use.Name, err)
		}
	}
	if !use.Values {
		return ""
	}
	values, err := readValues(value)
	if err != nil || values == nil {
		return fmt.Sprintf("Secret %s does not hold a chart's values, which are one YAML mapping.", use.Name)
	}
	entries := Entries()
	if i := slices.IndexFunc(entries, func(a Addon) bool { return use.Path == "addons."+a.Name+".valuesSecret" }); i >= 0 {
		if refusals := entries[i].refusals(values); len(refusals) > 0 {
			return fmt.Sprintf("Secret %s sets a reserved value. %s", use.Name, refusals[0])
		}
	}
	return ""
}

package specform

import (
	"net/url"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Preparation is the text of a set-up.
type Preparation struct {
	// Packages has spaces between them.
	Packages string
	// Before and After have a box for each command. One that was emptied keeps its place, unless it is the last.
	Before, After []string
}

func readPreparation(values url.Values, path string) Preparation {
	commands := func(key string) []string {
		var typed []string
		for _, text := range values[path+key] {
			typed = append(typed, plainLines(text))
		}
		for len(typed) > 0 && typed[len(typed)-1] == "" {
			typed = typed[:len(typed)-1]
		}
		return append([]string(nil), typed...)
	}
	return Preparation{Packages: values.Get(path + ".packages"), Before: commands(".before"), After: commands(".after")}
}

func preparationOf(p cluster.Preparation) Preparation {
	return Preparation{Packages: strings.Join(p.Packages, " "), Before: p.Before, After: p.After}
}

// Read is the set-up as a spec holds it.
func (p Preparation) Read() cluster.Preparation {
	commands := func(typed []string) []string {
		return append([]string(nil), slices.DeleteFunc(slices.Clone(typed), func(text string) bool { return strings.TrimSpace(text) == "" })...)
	}
	return cluster.Preparation{Packages: words(p.Packages), Before: commands(p.Before), After: commands(p.After)}
}

func (p Preparation) rows() int { return max(len(p.Before), len(p.After)) }

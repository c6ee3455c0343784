package specform

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// TypeSearch narrows the server types that a group is offered. It is no part of the spec.
type TypeSearch struct{ Name, Cores, MemoryGB string }

// SearchPath starts the names of a group's search fields. It lies outside the spec's paths, so that no lock or problem is taken for theirs.
func SearchPath(group string) string { return "find." + group }

func readSearch(values url.Values, group string) TypeSearch {
	path := SearchPath(group)
	return TypeSearch{Name: values.Get(path + ".name"), Cores: values.Get(path + ".cores"), MemoryGB: values.Get(path + ".memory")}
}

// Finds passes over a least size that is no number.
func (s TypeSearch) Finds(t cluster.ServerType) bool {
	least := func(text string) float64 {
		number, _ := strconv.ParseFloat(strings.TrimSpace(text), 64)
		return number
	}
	return strings.Contains(t.Name, strings.ToLower(strings.TrimSpace(s.Name))) && float64(t.Cores) >= least(s.Cores) && t.MemoryGB >= least(s.MemoryGB)
}

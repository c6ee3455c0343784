package hetzner

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// Kind is a kind of resource, spelled as in the API's paths.
type Kind string

// The kinds of resource that a project holds.
const (
	Servers         Kind = "servers"
	PrimaryIPs      Kind = "primary_ips"
	LoadBalancers   Kind = "load_balancers"
	Volumes         Kind = "volumes"
	Networks        Kind = "networks"
	Firewalls       Kind = "firewalls"
	PlacementGroups Kind = "placement_groups"
	SSHKeys         Kind = "ssh_keys"
)

func allKinds() []Kind {
	return []Kind{Servers, PrimaryIPs, LoadBalancers, Volumes, Networks, Firewalls, PlacementGroups, SSHKeys}
}

func (k Kind) singular() string { return strings.TrimSuffix(string(k), "s") }

// project is all that one token sees. Its exported fields are saved.
type project struct {
	LastID          int64
	Servers         table[*server]
	PrimaryIPs      table[*primaryIP]
	Balancers       table[*balancer]
	Volumes         table[*volume]
	Networks        table[*network]
	Firewalls       table[*firewall]
	PlacementGroups table[*placementGroup]
	SSHKeys         table[*sshKey]
	Actions         []*action // by rising id
	Jobs            map[int64]*job

	key     string
	faults  Faults
	release chan struct{}
	budget  budget
	hooks   Hooks
	calls   []LoggedCall
	// revoked has the keys of its tokens that no longer work.
	revoked []string
}

func newProject(key string) *project {
	return &project{
		Servers:         table[*server]{},
		PrimaryIPs:      table[*primaryIP]{},
		Balancers:       table[*balancer]{},
		Volumes:         table[*volume]{},
		Networks:        table[*network]{},
		Firewalls:       table[*firewall]{},
		PlacementGroups: table[*placementGroup]{},
		SSHKeys:         table[*sshKey]{},
		Jobs:            map[int64]*job{},
		key:             key,
		release:         make(chan struct{}),
	}
}

func (c *Cloud) projectFor(token string) *project {
	key := tokenKey(token)
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.furtherTokens[key]; p != nil {
		return p
	}
	if c.projects[key] == nil {
		c.projects[key] = newProject(key)
	}
	return c.projects[key]
}

// meta is what every resource has, on the wire and on disk.
type meta struct {
	ID      int64     `json:"id"`
	Name    string    `json:"name"`
	Labels  labels    `json:"labels"`
	Created time.Time `json:"created"`
}

func (m *meta) base() *meta { return m }

type resource interface{ base() *meta }

type protection struct {
	Delete bool `json:"delete"`
}

type table[T resource] map[int64]T

func (t table[T]) sorted() []T {
	rows := make([]T, 0, len(t))
	for _, id := range slices.Sorted(maps.Keys(t)) {
		rows = append(rows, t[id])
	}
	return rows
}

// ids lists the matching rows, and is never nil so that it encodes as [].
func (t table[T]) ids(match func(T) bool) []int64 {
	ids := []int64{}
	for id, row := range t {
		if match(row) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func (t table[T]) named(name string) (row T, ok bool) {
	for _, candidate := range t {
		if candidate.base().Name == name {
			return candidate, true
		}
	}
	return row, false
}

func (t table[T]) find(kind Kind, id int64) (T, error) {
	row, ok := t[id]
	if !ok {
		return row, fail(codeNotFound, "%s with ID %d not found", kind.singular(), id)
	}
	return row, nil
}

// timestamp has the API's precision.
func timestamp() time.Time { return time.Now().UTC().Truncate(time.Second) }

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// orNull turns the zero value into JSON's null.
func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func hasDuplicates[T comparable](list []T) bool {
	for i, item := range list {
		if slices.Contains(list[:i], item) {
			return true
		}
	}
	return false
}

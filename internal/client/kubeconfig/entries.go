package kubeconfig

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// config is what this package reads of a kubeconfig.
type config struct {
	Kind           string `yaml:"kind"`
	CurrentContext string `yaml:"current-context"`
	Clusters       []item `yaml:"clusters"`
	Users          []item `yaml:"users"`
	Contexts       []item `yaml:"contexts"`
}

// item is a cluster, a user or a context, by the list that it is in.
type item struct {
	Name    string `yaml:"name"`
	Cluster struct {
		endpoint   `yaml:",inline"`
		Extensions []extension `yaml:"extensions"`
	} `yaml:"cluster"`
	User struct {
		credential `yaml:",inline"`
		Extensions []extension          `yaml:"extensions"`
		Other      map[string]yaml.Node `yaml:",inline"`
	} `yaml:"user"`
	Context binding `yaml:"context"`
}

// endpoint and credential are all that is taken from k3yard. A user's exec, which names a program to run, is not among it.
type endpoint struct {
	Server   string `yaml:"server"`
	CA       string `yaml:"certificate-authority-data,omitempty"`
	ProxyURL string `yaml:"proxy-url,omitempty"`
}

type credential struct {
	Token       string `yaml:"token,omitempty"`
	Certificate string `yaml:"client-certificate-data,omitempty"`
	Key         string `yaml:"client-key-data,omitempty"`
}

type binding struct {
	Cluster string `yaml:"cluster"`
	User    string `yaml:"user"`
}

type extension struct {
	Name  string    `yaml:"name"`
	Value yaml.Node `yaml:"extension"`
}

const markName = "k3yard"

// mark is an extension by which a later merge knows its entries, though a direct address has changed.
type mark struct {
	Dashboard string `yaml:"dashboard"`
	IssuedAs  string `yaml:"issued-as"`
}

func (m mark) among(extensions []extension) bool {
	return slices.ContainsFunc(extensions, func(e extension) bool {
		var theirs mark
		return e.Name == markName && e.Value.Decode(&theirs) == nil && theirs == m
	})
}

// entry is a cluster, a user and a context of one name.
type entry struct {
	name       string
	mark       mark
	endpoint   endpoint
	credential credential
}

func find(items []item, name string) *item {
	if at := slices.IndexFunc(items, func(i item) bool { return i.Name == name }); at >= 0 {
		return &items[at]
	}
	return nil
}

var errIssued = errors.New("k3yard's answer is not a kubeconfig that this client can merge")

// entries begins with the issued file's current context.
func (i Issued) entries() ([]entry, error) {
	var issued config
	if yaml.Unmarshal(i.Text, &issued) != nil || find(issued.Contexts, issued.CurrentContext) == nil {
		return nil, errIssued
	}
	var entries []entry
	for _, context := range issued.Contexts {
		cluster, user := find(issued.Clusters, context.Context.Cluster), find(issued.Users, context.Context.User)
		suffix, related := strings.CutPrefix(context.Name, issued.CurrentContext)
		if cluster == nil || user == nil || !related {
			return nil, errIssued
		}
		entries = append(entries, entry{
			name: cmp.Or(i.Rename, issued.CurrentContext) + suffix, mark: mark{Dashboard: i.Dashboard, IssuedAs: context.Name},
			endpoint: cluster.Cluster.endpoint, credential: user.User.credential,
		})
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	return entries, nil
}

// clashIn names the kind of a foreign item that has the entry's name, if there is one.
func (e entry) clashIn(c config) string {
	cluster, user, context := find(c.Clusters, e.name), find(c.Users, e.name), find(c.Contexts, e.name)
	// A file that was downloaded from the dashboard has no mark.
	downloaded := cluster != nil && e.name == e.mark.IssuedAs && cluster.Cluster.Server == e.endpoint.Server
	shared := slices.ContainsFunc(c.Contexts, func(i item) bool { return i.Context.User == e.name && i.Context.Cluster != e.name })
	switch {
	case context != nil && context.Context != binding{Cluster: e.name, User: e.name}:
		return "context"
	case cluster != nil && !downloaded && !e.mark.among(cluster.Cluster.Extensions):
		return "cluster"
	case user != nil && !e.mark.among(user.User.Extensions) && (!downloaded || shared || len(user.User.Other) > 0):
		return "user"
	}
	return ""
}

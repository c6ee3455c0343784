package inventory

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

const maxName = 63

// reservedNames are pages beside those of the hosts.
var reservedNames = []string{"new", "import"}

var (
	accents   = regexp.MustCompile(`\pM`)
	notInName = regexp.MustCompile(`[^a-z0-9-]+`)
)

// slug makes text safe in a URL's path and as a node's name, but for its length.
func slug(text string) string {
	var labels []string
	for label := range strings.SplitSeq(strings.ToLower(accents.ReplaceAllString(norm.NFKD.String(text), "")), ".") {
		if label = strings.Trim(notInName.ReplaceAllString(label, "-"), "-"); label != "" {
			labels = append(labels, label)
		}
	}
	return strings.Join(labels, ".")
}

func readName(text string) (string, fault) {
	name := slug(text)
	switch {
	case name == "" && trim(text) != "":
		return "", "A name needs a letter from a to z or a digit."
	case len(name) > maxName:
		return "", "A name has at most 63 characters."
	case slices.Contains(reservedNames, name):
		return "", `The names "new" and "import" are reserved. Choose another.`
	}
	return name, ""
}

// deriveName names a host after its address. Hosts that share one are told apart by their port, or else by a number.
func deriveName(h *Host, all []*Host) string {
	base, suffix := slug(h.Address), ""
	if strings.HasPrefix(h.Address, ":") {
		base = "ip-" + base
	}
	if h.Port != sshPort && slices.ContainsFunc(all, func(o *Host) bool { return o.Address == h.Address && o.Port != h.Port }) {
		suffix = "-" + strconv.Itoa(h.Port)
	}
	for n, end := 2, suffix; ; n++ {
		name := strings.TrimRight(base[:min(len(base), maxName-len(end))], ".-") + end
		if !slices.Contains(reservedNames, name) && named(all, name) == nil {
			return name
		}
		end = suffix + "-" + strconv.Itoa(n)
	}
}

func named(hosts []*Host, name string) *Host {
	return first(hosts, func(h *Host) bool { return name != "" && h.Name == name })
}

func first(hosts []*Host, match func(*Host) bool) *Host {
	if i := slices.IndexFunc(hosts, match); i >= 0 {
		return hosts[i]
	}
	return nil
}

package inventory

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	maxGroups      = 1000
	groupAll       = "all"
	groupUngrouped = "ungrouped"
	builtInGroups  = 2
)

var (
	section     = regexp.MustCompile(`^\[\s*([^\s:\[\]]+)\s*(?::\s*([\pL]+)\s*)?\]\s*([#;].*)?$`)
	variable    = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	quotedValue = regexp.MustCompile(`^("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')\s*(#.*)?$`)
	escapes     = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`)
	// ansibleSign is a variable or a range, by which an inventory without groups is known.
	ansibleSign = regexp.MustCompile(`(?i)[\s\pZ]ansible_\w+\s*=|^[^\s\[@]*\[(\d+:\d+(:\d+)?|[a-z]:[a-z])\]`)
)

func isAnsible(line string) bool {
	line = trim(line)
	return !isComment(line) && (section.MatchString(line) || ansibleSign.MatchString(line))
}

// setting is a variable's value, and where it was set.
type setting struct {
	value string
	line  int
}

// settings holds the variables that k3yard uses, each under its main name.
type settings map[string]setting

type ansibleGroup struct {
	name     string
	settings settings
	parents  map[*ansibleGroup]bool
	// depth is the longest way up to "all". It is zero until it is known, and negative while it is being found.
	depth int
	// line is where it is first named. It is defined once it has a section of hosts or children.
	line    int
	defined bool
}

type ansibleHost struct {
	alias    string
	line     int
	settings settings
	groups   map[*ansibleGroup]bool
}

type ansible struct {
	*listing
	groups map[string]*ansibleGroup
	hosts  []*ansibleHost
	byName map[string]*ansibleHost
	// unused holds the names of the variables that were passed over.
	unused map[string]bool
	// mentions counts the members of all groups.
	mentions int
}

func (l *listing) readAnsible() {
	a := &ansible{listing: l, groups: map[string]*ansibleGroup{}, byName: map[string]*ansibleHost{}, unused: map[string]bool{}}
	a.group(groupAll, 0).defined = true
	a.group(groupUngrouped, 0).defined = true
	a.readSections()
	if len(l.problems) == 0 {
		a.rankGroups()
	}
	if len(l.problems) > 0 {
		return
	}
	for _, h := range a.hosts {
		l.add(a.entry(h))
	}
	if len(a.unused) > 0 {
		l.note("These variables were passed over: %s.", some(slices.Sorted(maps.Keys(a.unused))))
	}
}

func (a *ansible) group(name string, line int) *ansibleGroup {
	name = strings.ToLower(name)
	if a.groups[name] == nil {
		a.groups[name] = &ansibleGroup{name: name, line: line, settings: settings{}, parents: map[*ansibleGroup]bool{}}
	}
	return a.groups[name]
}

func (a *ansible) readSections() {
	group, kind := a.groups[groupAll], ""
	for i, raw := range a.lines {
		number, line := i+1, trim(raw)
		switch match := section.FindStringSubmatch(line); {
		case a.stopped() || len(a.hosts) > MaxHosts || a.mentions > maxMentions:
			return
		case line == "" || isComment(line):
		case match != nil:
			group, kind = a.group(match[1], number), strings.ToLower(match[2])
			group.defined = group.defined || kind != "vars"
			if !slices.Contains([]string{"", "hosts", "vars", "children"}, kind) {
				a.refuse(number, "A section is [group], [group:vars] or [group:children].")
			}
		case kind == "vars":
			a.readVariable(group, number, line)
		case kind == "children":
			a.readChild(group, number, line)
		case len(a.groups) == builtInGroups && len(a.hosts) == 0 && a.isHeading(i, line):
			a.passOver(number, asTitle)
		default:
			a.readHosts(group, number, line)
		}
		if len(a.groups) > builtInGroups+maxGroups {
			a.reportf(number, fieldList, "An inventory has at most %d groups.", maxGroups)
			return
		}
	}
}

func (a *ansible) isHeading(index int, line string) bool {
	if strings.Trim(line, "=") != "" && strings.ContainsAny(line, "=[") || hasAddress(line) {
		return false
	}
	return len(words(line)) != 1 || subheading.MatchString(line) || a.isTitle(index, line, splitDestination(line).fault())
}

// readVariable takes the rest of the line for the value, as Ansible does. A password has a comment only after its quotes.
func (a *ansible) readVariable(group *ansibleGroup, number int, line string) {
	name, value, found := strings.Cut(line, "=")
	if name, value = trim(name), trim(value); !found || !variable.MatchString(name) {
		a.refuse(number, "A line of a :vars section is name=value.")
		return
	}
	if !quotedValue.MatchString(value) && !isSecret(mainName(name)) {
		value = trim(trailingComment.ReplaceAllString(value, ""))
	}
	a.set(group.settings, name, setting{literal(value), number})
}

// literal takes off quotes that are still around a value, since Ansible reads it as Python would.
func literal(value string) string {
	if match := quotedValue.FindStringSubmatch(value); match != nil {
		return escapes.Replace(unquote(match[1]))
	}
	return value
}

func (a *ansible) readChild(group *ansibleGroup, number int, line string) {
	names := words(trailingComment.ReplaceAllString(line, ""))
	if len(names) != 1 || strings.EqualFold(names[0], groupAll) {
		a.refuse(number, `A line of a :children section names one group, other than "all".`)
		return
	}
	a.group(names[0], number).parents[group] = true
	a.countMention(number)
}

func (a *ansible) readHosts(group *ansibleGroup, number int, line string) {
	args, wrong := splitQuoted(jinja.ReplaceAllString(line, "{{}}"))
	if wrong != "" || len(args) == 0 {
		a.refuse(number, wrong)
		return
	}
	aliases, wrong := expand(args[0])
	a.refuse(number, wrong)
	own := settings{}
	for _, arg := range args[1:] {
		name, value, found := strings.Cut(arg, "=")
		if !found || !variable.MatchString(name) {
			a.refuse(number, "After a host come only variables, as name=value with no space around the =. Put a value that has spaces in quotes.")
			return
		}
		a.set(own, name, setting{literal(value), number})
	}
	for _, alias := range aliases {
		a.mention(group, number, splitDestination(alias), own)
	}
}

func (a *ansible) mention(group *ansibleGroup, number int, d destination, own settings) {
	h := a.byName[d.address]
	if h == nil {
		h = &ansibleHost{alias: d.address, line: number, settings: settings{}, groups: map[*ansibleGroup]bool{}}
		a.byName[d.address], a.hosts = h, append(a.hosts, h)
	}
	if earlier := h.settings[fieldPort]; d.port != "" && earlier.value != "" && earlier.value != d.port {
		a.reportf(number, fieldList, "Line %d has this host with another port, and to Ansible both are one host. Give each a name and an ansible_host.", earlier.line)
	}
	for name, value := range map[string]string{fieldPort: d.port, fieldUser: d.user} {
		if value != "" {
			h.settings[name] = setting{value, number}
		}
	}
	maps.Copy(h.settings, own)
	h.groups[group] = true
	a.countMention(number)
}

func (a *ansible) countMention(number int) {
	if a.mentions++; len(a.hosts) > MaxHosts {
		a.refuseTooMany(number)
	} else if a.mentions > maxMentions {
		a.reportf(number, fieldList, "The groups of an inventory have at most %d members together.", maxMentions)
	}
}

func (a *ansible) rankGroups() {
	for _, name := range slices.Sorted(maps.Keys(a.groups)) {
		group := a.groups[name]
		if a.rank(group); !group.defined {
			a.note("Line %d names a group that has no section of hosts or children.", group.line)
		}
	}
}

func (a *ansible) rank(group *ansibleGroup) int {
	if group.depth < 0 {
		a.reportf(group.line, fieldList, "The group %s is among its own children.", cluster.Quote(group.name))
	}
	if group.depth != 0 || group.name == groupAll {
		return group.depth
	}
	group.depth = -1
	depth := 1
	for _, parent := range slices.SortedFunc(maps.Keys(group.parents), byName) {
		depth = max(depth, a.rank(parent)+1)
	}
	group.depth = depth
	return depth
}

func byName(a, b *ansibleGroup) int { return cmp.Compare(a.name, b.name) }

package inventory

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxMentions bounds the work that ranges and nested groups can ask for.
const maxMentions = 40 * MaxHosts

// sshForm starts the names that win over the plain ones, wherever either is set.
const sshForm = "ansible_ssh_"

// The variables that are no field of an entry.
const (
	varCommonArgs = "common"
	varExtraArgs  = "extra"
	varArgs       = "args"
	varPriority   = "priority"
	varConnection = "connection"
)

var (
	mainNames = map[string]string{
		"ansible_host": fieldAddress, "ansible_port": fieldPort, "ansible_user": fieldUser,
		"ansible_password": fieldPassword, "ansible_pass": fieldPassword,
		"ansible_become_password": fieldSudoPassword, "ansible_become_pass": fieldSudoPassword,
		"ansible_sudo_password": fieldSudoPassword, "ansible_sudo_pass": fieldSudoPassword,
		"ansible_private_key_file": fieldPrivateKey, "private_ip": fieldPrivate, "private_address": fieldPrivate,
		"ansible_common_args": varCommonArgs, "ansible_extra_args": varExtraArgs, "ansible_args": varArgs,
		"ansible_group_priority": varPriority, "ansible_connection": varConnection,
	}
	textFields = []string{fieldAddress, fieldPort, fieldUser, fieldPrivate, fieldPassword, fieldSudoPassword}
	jinja      = regexp.MustCompile(`\{\{.*?\}\}|\{%.*?%\}`)
	computed   = regexp.MustCompile(`\{\{|\{%|^!vault|\$ANSIBLE_VAULT`)
	hostRange  = regexp.MustCompile(`\[(\d{0,9}:\d{1,9}|[a-z]:[a-z])(?::(\d{1,9}))?\]`)
)

// mainName is empty for a variable that k3yard does not use.
func mainName(name string) string {
	return mainNames[strings.Replace(strings.ToLower(name), sshForm, "ansible_", 1)]
}

func (a *ansible) set(into settings, name string, s setting) {
	name = strings.ToLower(name)
	switch main := mainName(name); {
	case main == "":
		a.unused[name[:min(len(name), maxName)]] = true
	case strings.HasPrefix(name, sshForm) && slices.Contains(textFields, main):
		into[sshForm+main] = s
	default:
		into[main] = s
	}
}

// expand spells out ranges such as web[01:03], db-[a:c] and node[0:10:2].
func expand(pattern string) ([]string, fault) {
	if len(pattern) > 2*maxDNSName {
		return nil, "This is too long for a host."
	}
	if user, host, found := strings.Cut(pattern, "@"); found {
		pattern = user + "@" + strings.ToLower(host)
	} else {
		pattern = strings.ToLower(pattern)
	}
	names, end := []string{""}, 0
	for _, at := range hostRange.FindAllStringSubmatchIndex(pattern, -1) {
		items, wrong := spell(pattern[at[2]:at[3]], pattern[max(at[4], 0):max(at[5], 0)], MaxHosts/len(names))
		if wrong != "" {
			return nil, wrong
		}
		var longer []string
		for _, name := range names {
			for _, item := range items {
				longer = append(longer, name+pattern[end:at[0]]+item)
			}
		}
		names, end = longer, at[1]
	}
	for i := range names {
		if names[i] += pattern[end:]; strings.ContainsAny(splitDestination(names[i]).address, "[]=,;|") {
			return nil, "This is no host, and no [group]. A range is written as web[01:03], and variables follow their host after a space."
		}
	}
	return names, ""
}

func spell(bounds, stride string, most int) ([]string, fault) {
	from, to, _ := strings.Cut(bounds, ":")
	step, _ := strconv.Atoi(cmp.Or(stride, "1"))
	begin, _ := strconv.Atoi(from)
	end, _ := strconv.Atoi(to)
	format, padded := "%d", len(from) > 1 && from[0] == '0'
	if !digits(to) {
		begin, end, format = int(from[0]), int(to[0]), "%c"
	} else if padded {
		format = fmt.Sprintf("%%0%dd", len(from))
	}
	switch {
	case begin > end || step == 0 || padded && len(from) != len(to):
		return nil, "A range goes upward, and with leading zeros both of its ends have the same length, as in web[01:12]."
	case (end-begin)/step >= most:
		return nil, fault(fmt.Sprintf("This range has more than %d hosts, which is the most that an account holds.", MaxHosts))
	}
	var items []string
	for n := begin; n <= end; n += step {
		items = append(items, fmt.Sprintf(format, n))
	}
	return items, ""
}

// inherited applies Ansible's precedence: "all", then groups by depth, priority and name, then the host's own.
func (a *ansible) inherited(h *ansibleHost) settings {
	member := maps.Clone(h.groups)
	if delete(member, a.groups[groupAll]); len(member) == 0 {
		member[a.groups[groupUngrouped]] = true
	}
	member[a.groups[groupAll]] = true
	groups := slices.Collect(maps.Keys(member))
	for i := 0; i < len(groups); i++ {
		for parent := range groups[i].parents {
			if !member[parent] {
				member[parent], groups = true, append(groups, parent)
			}
		}
	}
	priority := func(g *ansibleGroup) int { n, _ := strconv.Atoi(cmp.Or(g.settings[varPriority].value, "1")); return n }
	groups = slices.DeleteFunc(groups, func(g *ansibleGroup) bool { return len(g.settings) == 0 })
	slices.SortFunc(groups, func(x, y *ansibleGroup) int {
		return cmp.Or(cmp.Compare(x.depth, y.depth), cmp.Compare(priority(x), priority(y)), byName(x, y))
	})
	all := settings{}
	for _, group := range groups {
		maps.Copy(all, group.settings)
	}
	maps.Copy(all, h.settings)
	return all
}

func (a *ansible) entry(h *ansibleHost) Entry {
	set, e := a.inherited(h), Entry{Line: h.line}
	for _, field := range textFields {
		switch s := cmp.Or(set[sshForm+field], set[field]); {
		case !computed.MatchString(s.value):
			*e.field(field) = s.value
		case field == fieldAddress || field == fieldPrivate:
			a.refuse(s.line, "This address is a Jinja or vault value, which only Ansible can work out. Write the address itself.")
		default:
			a.note("Line %d has a Jinja or vault value for %s, which only Ansible can work out. What is given beside the list is used instead.", s.line, field)
		}
	}
	if e.Name = h.alias; e.Address == "" {
		e.Name, e.Address = "", h.alias
	}
	if _, named := set[fieldPrivateKey]; named {
		a.noteKeyPath()
	}
	if s := set[varConnection]; !slices.Contains([]string{"", "ssh", "smart", "paramiko", "paramiko_ssh"}, strings.ToLower(s.value)) {
		a.note("Line %d has an ansible_connection other than ssh. k3yard reaches every host over SSH.", s.line)
	}
	for _, name := range []string{varArgs, varCommonArgs, varExtraArgs} {
		a.applyArgs(&e, set[name], h.settings[name] != set[name])
	}
	return e.spread()
}

// applyArgs lets the first value win, as ssh does.
func (a *ansible) applyArgs(e *Entry, s setting, fromGroup bool) {
	const maxArgsBytes = 4 << 10
	if len(s.value) > maxArgsBytes {
		a.refuse(s.line, "These arguments for ssh are too long.")
		return
	}
	args, unclosed := splitQuoted(jinja.ReplaceAllString(s.value, "{{}}"))
	command, wrong := a.readSSH(args)
	a.refuse(s.line, cmp.Or(unclosed, wrong))
	if computed.MatchString(command.bastion + command.user + command.port + strings.Join(command.operands, "")) {
		a.note("Line %d has a Jinja or vault value among ssh's arguments, so they were passed over. Give the bastion beside the list.", s.line)
		return
	}
	if len(command.operands) > 0 {
		a.refuse(s.line, "These arguments for ssh hold a word that is no option. Put a ProxyCommand in quotes.")
	}
	e.User, e.Port = cmp.Or(e.User, command.user), cmp.Or(e.Port, command.port)
	if !fromGroup || !e.isAt(splitDestination(command.bastion)) { // A group's bastion may be one of its hosts.
		e.Bastion = cmp.Or(e.Bastion, command.bastion)
	}
}

func (e *Entry) isAt(d destination) bool {
	return e.Name != "" && d.address == e.Name || strings.EqualFold(d.address, e.Address) && cmp.Or(d.port, "22") == cmp.Or(e.Port, "22")
}

package inventory

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

const needsHeader fault = "This line is not only hosts, and looks like a row of a table. " +
	`Put a header with a column "address" above it, such as name,address,user,port, or write each host as user@host:port.`

var (
	trailingComment = regexp.MustCompile(`[\s\pZ](#|//).*`)
	bullet          = regexp.MustCompile(`^([-*•$]|\d+[.)])[\s\pZ]+`)
	// heading is a single word that is more likely a title than a host.
	heading  = regexp.MustCompile(`(?i)^(hosts?|hostnames?|servers|machines|nodes|inventory|address(es)?|ips?|sheet\d*)$`)
	loneWord = regexp.MustCompile(`^\pL+$`)
	// usualTitle holds the words that lists are headed with, and that hosts are seldom named.
	usualTitle = regexp.MustCompile(`(?i)^(production|staging|development|(home)?lab|cluster|kubernetes|workers|infrastructure|list)$`)
	// subheading may stand anywhere: words that end in a colon, or a line drawn across.
	subheading = regexp.MustCompile(`^[\pL\pN\s\pZ_-]+:$|^[-=_*]+$`)
)

// readLines reads hosts as ssh takes them. Text above the first of them is a title.
func (l *listing) readLines() {
	var titles []int
	for i, raw := range l.lines {
		line := bullet.ReplaceAllString(trim(trailingComment.ReplaceAllString(trim(raw), "")), "")
		if len(words(line)) == 0 || isComment(line) {
			continue
		}
		entries, wrong := l.readLine(line)
		above := len(l.entries)+len(l.problems) == 0 && len(titles) < maxTitleLines
		if subheading.MatchString(line) || above && l.isTitle(i, line, wrong) {
			titles = append(titles, i+1)
			continue
		}
		l.refuse(i+1, wrong)
		for _, e := range entries {
			e.Line = i + 1
			l.add(e)
		}
		if l.stopped() {
			break
		}
	}
	for _, line := range titles {
		if len(l.entries) == 0 {
			l.refuse(line, "No host was found in this line."+useOne)
		} else {
			l.passOver(line, asTitle)
		}
	}
}

// isTitle is for a line above the first host. A lone word, in any letter case, is a title only if no other bare name follows
// it, and it is a usual one or stands apart.
func (l *listing) isTitle(index int, line string, wrong fault) bool {
	if !loneWord.MatchString(line) || heading.MatchString(line) || wrong != "" {
		return !hasAddress(line) && (wrong != "" || heading.MatchString(words(line)[0]))
	}
	below := l.lines[index+1:]
	next := slices.IndexFunc(below, func(text string) bool { return len(words(text)) > 0 && !isComment(text) })
	switch {
	case next < 0 || !hasAddress(below[next]) && !isAnsible(below[next]) && !subheading.MatchString(trim(below[next])):
		return false
	case usualTitle.MatchString(line) || next > 0:
		return true
	case hasAddress(below[next]) && line != strings.ToLower(line):
		l.note("Line %d was read as a host. If it is a title, start it with #.", index+1)
	}
	return false
}

var addressLike = regexp.MustCompile(`(?i)\S@\S|\d\.\d+\.\d+\.\d|::|[a-z0-9]\.[a-z]{2}|[a-z]\d*:\d|^ssh\s+-`)

// hasAddress reports whether the line may have been meant as a host, and so must not pass for a title.
func hasAddress(line string) bool { return addressLike.MatchString(line) }

func (l *listing) readLine(line string) ([]Entry, fault) {
	items := words(line)
	if strings.EqualFold(items[0], "ssh") && len(items) > 1 || slices.Contains(items, "-p") {
		return l.readCommand(line)
	}
	var places []destination
	for _, item := range items {
		places = append(places, splitDestination(strings.Trim(item, "\"'`“”‘’")))
	}
	if len(places) > 1 && !allHosts(places) {
		return nil, needsHeader
	}
	var entries []Entry
	for _, d := range places {
		if wrong := d.fault(); wrong != "" {
			return nil, wrong
		}
		entries = append(entries, Entry{Address: d.address, Port: d.port, User: d.user})
	}
	return entries, ""
}

// allHosts tells "a.example b.example" and "web1 web2" from "10.0.0.1 root secret" and from a line of /etc/hosts,
// so that no password is looked up as a name.
func allHosts(places []destination) bool {
	isIP := func(d destination) bool { _, err := netip.ParseAddr(d.address); return err == nil }
	bareName := func(d destination) bool { return !isIP(d) && d.user+d.port == "" }
	stem := func(d destination) string { return strings.TrimRight(d.address, "0123456789") }
	every := func(list []destination, is func(destination) bool) bool {
		return !slices.ContainsFunc(list, func(d destination) bool { return !is(d) })
	}
	lead := places[0]
	oddPair := len(places) == 2 && !isIP(places[1]) && (places[1].user == "") != (lead.user == "")
	if isIP(lead) && every(places[1:], bareName) || oddPair {
		return false
	}
	return every(places, func(d destination) bool { return isIP(d) || strings.Contains(d.address, ".") || d.port != "" }) ||
		every(places, func(d destination) bool { return d.user != "" && d.user == lead.user }) ||
		every(places, func(d destination) bool { return stem(d) != "" && stem(d) == stem(lead) })
}

func (l *listing) readCommand(line string) ([]Entry, fault) {
	args, wrong := splitQuoted(line)
	if wrong != "" || len(args) == 0 {
		return nil, cmp.Or(wrong, needsHeader)
	}
	if strings.EqualFold(args[0], "ssh") {
		args = args[1:]
	}
	command, wrong := l.readSSH(args)
	if wrong != "" || len(command.operands) != 1 {
		return nil, cmp.Or(wrong, "An ssh command in a list names one host, and nothing to run there.")
	}
	d := command.destination()
	if wrong := d.fault(); wrong != "" {
		return nil, wrong
	}
	return []Entry{{Address: d.address, Port: d.port, User: d.user, Bastion: command.bastion}}, ""
}

package cluster

import (
	"regexp"
	"slices"
	"strings"
)

const (
	maxPackages     = 100
	maxPackageBytes = 200
	maxCommands     = 50
	maxScriptBytes  = 64 << 10
)

// packagePattern lets nothing start with a hyphen, which makes an option, nor end with one, by which apt removes a package.
var packagePattern = regexp.MustCompile(`^[A-Za-z0-9]([\w+.-]*[\w+])?(:[a-z0-9]+)?(=[A-Za-z0-9]([\w+.~:-]*[\w+~])?)?$`)

func (p *Preparation) tidy() {
	var packages []string
	seen := map[string]bool{}
	for _, name := range splitWords(p.Packages) {
		if !seen[name] {
			packages, seen[name] = append(packages, name), true
		}
	}
	*p = Preparation{Packages: packages, Before: tidyCommands(p.Before), After: tidyCommands(p.After)}
}

func tidyCommands(written []string) []string {
	var commands []string
	for _, command := range written {
		if command = strings.TrimSpace(lineEnd.ReplaceAllString(command, "\n")); command != "" {
			commands = append(commands, command)
		}
	}
	return commands
}

var lineEnd = regexp.MustCompile(`\r+\n?`)

func (p Preparation) validate(ps *Problems, path string) {
	if len(p.Packages) > maxPackages {
		ps.Addf(path+".packages", "There are %d packages; the most is %d.", len(p.Packages), maxPackages)
	}
	for i, name := range p.Packages[:min(len(p.Packages), maxPackages)] {
		if len(name) > maxPackageBytes || !packagePattern.MatchString(name) {
			ps.Addf(item(path+".packages", i), "%s is not a package such as nfs-common or jq=1.7.1-3.", Quote(name))
		}
	}
	validateCommands(ps, path+".before", p.Before)
	validateCommands(ps, path+".after", p.After)
}

func validateCommands(ps *Problems, path string, commands []string) {
	withNUL := slices.IndexFunc(commands, func(command string) bool { return strings.ContainsRune(command, 0) })
	switch size := len(strings.Join(commands, "")); {
	case len(commands) > maxCommands:
		ps.Addf(path, "There are %d commands; the most is %d. One command can be a script of many lines.", len(commands), maxCommands)
	case size > maxScriptBytes:
		ps.Addf(path, "The commands take %d bytes; the most is %d. Let a command fetch the rest.", size, maxScriptBytes)
	case withNUL >= 0:
		ps.Addf(item(path, withNUL), "This command holds a NUL byte, which no shell reads.")
	}
}

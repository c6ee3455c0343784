package importer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	packagesKey  = "additional_packages"
	mostCommands = 50
)

var (
	reboots = regexp.MustCompile(`(?m)(^|[;&|(])\s*(sudo\s+)?(/usr)?(/sbin/)?(systemctl\s+)?(reboot|shutdown|poweroff)(\s|[;&)]|$)`)
	// carriesOn matches a command that changes the shell for those after it, or is only part of one.
	carriesOn = regexp.MustCompile(`^(cd|export|source|\.|umask|set|fi|done)(\s[^\n;&|]*)?$|^\w+=[^\n]*$`)
)

func (c *converter) convertSetup() {
	c.convertSetupList(packagesKey, func(p *cluster.Preparation) *[]string { return &p.Packages })
	c.convertSetupList("additional_pre_k3s_commands", func(p *cluster.Preparation) *[]string { return &p.Before })
	c.convertSetupList("additional_post_k3s_commands", func(p *cluster.Preparation) *[]string { return &p.After })
}

// convertSetupList allows for a difference: a pool's list replaces the file's, while in a spec it adds to the cluster's.
func (c *converter) convertSetupList(key string, field func(*cluster.Preparation) *[]string) {
	read := c.commands
	if key == packagesKey {
		read = c.packages
	}
	top, pools := c.file.get(key), c.pools()
	inherits := func(p *pool) bool { return !p.get(key).present() }
	var shared []string
	if top.reason = "Every pool has a list of its own, which replaces this one."; slices.ContainsFunc(pools, inherits) {
		shared = read(top)
	}
	set := func(s *cluster.Spec) { *field(&s.Preparation) = shared }
	if at := slices.IndexFunc(pools, func(p *pool) bool { return !inherits(p) }); at >= 0 {
		lists := make([][]string, len(pools))
		for i, p := range pools {
			if lists[i] = shared; !inherits(p) {
				lists[i] = read(p.get(key))
			}
		}
		top = top.or(pools[at].get(key))
		set = func(s *cluster.Spec) {
			for i, p := range pools {
				*field(&p.in(s).Preparation) = lists[i]
			}
		}
	}
	if !top.present() {
		return
	}
	if refusal := c.tryAgainst(validateFully, set); refusal != "" {
		c.warn(top, "Left out, for the cluster and every pool, since a spec cannot have it. %s", refusal)
	}
}

func (c *converter) packages(e *entry) []string {
	var names []string
	c.eachWord(e, func(item *entry, name string) {
		alone := closedSpec(Options{})
		alone.Preparation.Packages = []string{name}
		if problems := validate(&alone); len(problems) > 0 {
			c.kept(item, problems[0].Message)
		} else if !slices.Contains(names, name) {
			names = append(names, name)
		}
	})
	return names
}

func (c *converter) commands(e *entry) []string {
	var commands []string
	for _, item := range e.items() {
		if command := c.script(item); reboots.MatchString(command) {
			c.warn(item, "Left out: a command must not reboot the machine, or it runs again and again. upgrades.reboots reboots nodes that ask for it.")
		} else if command != "" {
			commands = append(commands, command)
		}
	}
	if len(commands) == 0 {
		return nil
	}
	c.warn(e, "Read these commands before you save: the whole team can see them, and one that fails now stops the machine's set-up, where hetzner-k3s went on.")
	// hetzner-k3s runs them in one shell. k3yard gives each its own, and runs no text twice.
	repeats := len(slices.Compact(slices.Sorted(slices.Values(commands)))) < len(commands)
	if repeats || len(commands) > mostCommands || slices.ContainsFunc(commands, carriesOn.MatchString) {
		return []string{strings.Join(commands, "\n")}
	}
	return commands
}

package cluster

import "slices"

// Preparation is what is done to a machine besides installing k3s. Each command is a script for sh, run once as root.
type Preparation struct {
	Packages []string `json:"packages,omitempty" yaml:"packages,omitempty,flow"`
	// Before runs ahead of k3s's first start, and After once k3s is up.
	Before []string `json:"before,omitempty" yaml:"before,omitempty"`
	After  []string `json:"after,omitempty" yaml:"after,omitempty"`
}

// PreparationOf is the cluster's, followed by the group's own. It is all for Linux.
func (s *Spec) PreparationOf(group Group) Preparation {
	if group.OnWindows() {
		return Preparation{}
	}
	return Preparation{
		Packages: slices.Concat(s.Preparation.Packages, group.Preparation.Packages),
		Before:   slices.Concat(s.Preparation.Before, group.Preparation.Before),
		After:    slices.Concat(s.Preparation.After, group.Preparation.After),
	}
}

// HostNeeds is what has to be on a machine. It is only ever added to.
type HostNeeds struct {
	Packages []Package
	// Modules are loaded at each boot, and Services are systemd units that run from then on.
	Modules, Services []string
}

// Package has a name for apt and one for dnf.
type Package struct{ Deb, RPM string }

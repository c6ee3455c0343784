package node

import (
	"crypto/ed25519"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/pki"
)

// Keys and versions vary little in length, so stand-ins serve, with a margin.
const (
	longVersion = "v1.99.99-rc99"
	margin      = 64
	// poolMargin also leaves room for the token, what the machine stores, and what add-ons need.
	poolMargin = 1536
)

// CheckUserData measures the largest user data that the spec can lead to.
func CheckUserData(spec *cluster.Spec, mirror string) cluster.Problems {
	var ps cluster.Problems
	secrets := &pki.Secrets{LoginSeed: make([]byte, ed25519.SeedSize)}
	longest := spec.Distribution().FirstBuild(longVersion) + "9"
	roles := []cluster.Role{cluster.RoleControlPlane}
	if spec.Network.NAT.On() {
		roles = append(roles, cluster.RoleNAT)
	}
	for _, role := range roles {
		data, err := UserData(spec, &cluster.Node{Role: role}, longest, mirror, secrets)
		if err != nil {
			ps.Addf("sshKeys", "These cannot be put into user data: %v.", err)
			return ps
		} else if size := len(data) + margin; size > cloud.MaxUserDataBytes {
			ps.Addf("sshKeys", "With these keys a machine's user data takes %d bytes, and the most is %d. Remove some.", size, cloud.MaxUserDataBytes)
			return ps
		}
	}
	for _, group := range spec.AutoscaledGroups() {
		var needs cluster.HostNeeds
		for _, name := range spec.PreparationOf(group).Packages {
			needs.Packages = append(needs.Packages, cluster.Package{Deb: name, RPM: name})
		}
		data, err := AutoscaledUserData(&cluster.Cluster{Spec: *spec}, group, Given{Release: longest}, netip.IPv4Unspecified(), mirror, needs, secrets)
		if err != nil {
			ps.Addf(group.Path+".autoscale", "This pool cannot be put into user data: %v.", err)
		} else if size := len(data) + poolMargin; size > cloud.MaxUserDataBytes {
			ps.Addf(largestField(spec, group), "With this, the user data of the autoscaled pool %s takes %d bytes, and the most is %d. Shorten it.",
				group.Name, size, cloud.MaxUserDataBytes)
		}
	}
	return ps
}

// largestField is the one that adds most to a pool's user data.
func largestField(spec *cluster.Spec, group cluster.Group) string {
	type field struct{ path, text string }
	fields := []field{
		{"sshKeys", strings.Join(spec.SSHKeys, "")},
		{"registries.mirrors", fmt.Sprint(spec.Registries.Mirrors)},
		{"kubernetes.settings", fmt.Sprint(spec.Kubernetes.Settings)},
		{"kubernetes.workerSettings", fmt.Sprint(spec.Kubernetes.WorkerSettings)},
		{group.Path + ".settings", fmt.Sprint(group.Settings)},
		{group.Path + ".labels", fmt.Sprint(group.Labels)},
		{group.Path + ".taints", fmt.Sprint(group.Taints)},
	}
	addSetup := func(path string, setup cluster.Preparation) {
		fields = append(fields, field{path + ".packages", fmt.Sprint(setup.Packages)}, field{path + ".before", fmt.Sprint(setup.Before)}, field{path + ".after", fmt.Sprint(setup.After)})
	}
	addSetup("setup", spec.Preparation)
	addSetup(group.Path+".setup", group.Preparation)
	return slices.MaxFunc(fields, func(a, b field) int { return len(a.text) - len(b.text) }).path
}

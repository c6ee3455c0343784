package cluster

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	versionPattern = regexp.MustCompile(`^v1\.(\d{1,3})\.(\d{1,3})(?:-rc(\d{1,2}))?(?:\+(?:k3s|rke2r)(\d{1,2}))?$`)
	channelPattern = regexp.MustCompile(`^(stable|latest|testing|v1\.\d{1,3})$`)
)

// OldestMinor is the first of Kubernetes with the admission policies that hold members in.
const OldestMinor = 30

// Version is an exact release, such as v1.36.5+k3s1, v1.36.5+rke2r1, or v1.36.5 for kubeadm.
type Version string

// ParseVersion reports whether text names an exact release of any distribution.
func ParseVersion(text string) (Version, bool) {
	if !versionPattern.MatchString(text) {
		return "", false
	}
	return Version(text), true
}

// Distribution is the one whose release this is. It is k3s for none.
func (v Version) Distribution() Distribution {
	switch _, build, built := strings.Cut(string(v), "+"); {
	case strings.HasPrefix(build, string(RKE2)):
		return RKE2
	case !built && v != "":
		return Kubeadm
	}
	return K3s
}

// Titled has the distribution's name in front.
func (v Version) Titled() string { return v.Distribution().Title() + " " + string(v) }

// Minor is the 36 of v1.36.5+k3s1.
func (v Version) Minor() int { return v.numbers()[0] }

// Compare orders releases. Unlike in semver, the build number counts.
func (v Version) Compare(other Version) int {
	if v == other {
		return 0
	}
	return slices.Compare(v.numbers(), other.numbers())
}

// numbers are the minor, the patch, the candidate and the build, or zeros.
func (v Version) numbers() []int {
	const final = 100 // A release comes after each of its candidates.
	numbers := make([]int, 4)
	if parts := versionPattern.FindStringSubmatch(string(v)); parts != nil {
		for i, part := range parts[1:] {
			numbers[i], _ = strconv.Atoi(cmp.Or(part, strconv.Itoa(final)))
		}
	}
	return numbers
}

// Kubernetes is the version without the distribution's build number, which a kubelet need not report.
func (v Version) Kubernetes() string {
	upstream, _, _ := strings.Cut(string(v), "+")
	return upstream
}

// Channel is a release channel and the release that it points at now.
type Channel struct {
	Name   string
	Latest Version
}

// IsChannel reports whether a spec may use the name as its version.
func IsChannel(name string) bool { return channelPattern.MatchString(name) }

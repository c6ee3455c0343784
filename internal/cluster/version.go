package cluster

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	versionPattern = regexp.MustCompile(`^v1\.(\d{1,3})\.(\d{1,3})(?:-rc(\d{1,2}))?\+k3s(\d{1,2})$`)
	channelPattern = regexp.MustCompile(`^(stable|latest|testing|v1\.\d{1,3})$`)
)

// Version is an exact k3s release, such as v1.36.5+k3s1.
type Version string

// ParseVersion reports whether text names an exact release.
func ParseVersion(text string) (Version, bool) {
	if !versionPattern.MatchString(text) {
		return "", false
	}
	return Version(text), true
}

// Minor is the 36 of v1.36.5+k3s1.
func (v Version) Minor() int { return v.numbers()[0] }

// Compare orders releases. Unlike in semver, the build number counts.
func (v Version) Compare(other Version) int { return slices.Compare(v.numbers(), other.numbers()) }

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

// Kubernetes is the version without k3s's build number, which a kubelet need not report.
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

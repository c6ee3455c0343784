package cluster

import (
	"slices"
	"strings"
)

// OS is what a pool's machines run.
type OS string

// The systems. A spec leaves Linux out, unless that sets aside what a template would fill in.
const (
	Linux   OS = "linux"
	Windows OS = "windows"
)

const (
	// WindowsImage is the one that a Windows pool gets.
	WindowsImage = "windows-2022"
	// WindowsUser is the administrator of each Windows machine.
	WindowsUser = "k3yard"

	windowsDiskGB   = 128
	windowsMemoryGB = 8
	// mostComputerName is NetBIOS's limit.
	mostComputerName = 15
)

// WindowsImageNamed tells the images of the two systems apart.
func WindowsImageNamed(image string) bool { return strings.HasPrefix(image, string(Windows)+"-") }

// OnWindows reports whether the machines run Windows.
func (m *Machines) OnWindows() bool { return m.OS == Windows }

// OnWindows reports whether the node's machine runs Windows, where k3yard has no SSH.
func (n *Node) OnWindows() bool { return WindowsImageNamed(n.Image) }

// HasWindows reports whether a pool runs Windows.
func (s *Spec) HasWindows() bool {
	return slices.ContainsFunc(s.Pools, func(p Pool) bool { return p.OnWindows() })
}

// ComputerName is a Windows machine's own name for itself: the start of its pool's, and the random end of its node's.
func (n *Node) ComputerName() string {
	suffix := n.Name[max(0, len(n.Name)-NodeSuffixLength):]
	pool := n.Pool[:min(len(n.Pool), mostComputerName-len(suffix)-1)]
	return strings.TrimRight(pool, "-") + "-" + suffix
}

func tidyOS(os OS) OS {
	if os = OS(keyword(string(os))); os == Linux {
		return ""
	}
	return os
}

// windowsOnly keeps off the pods that do not ask for Windows, since few of them say that they need Linux.
var windowsOnly = Taint{Key: "os", Value: string(Windows), Effect: "NoSchedule"}

// PriceFor is the price of a machine with that image, which for Windows includes the licence.
func (o Offer) PriceFor(image string) Price {
	if WindowsImageNamed(image) {
		return o.WindowsPrice
	}
	return o.Price
}

// ImagesFor lists the names of one system's images.
func (c *Catalogue) ImagesFor(os OS) []string {
	return slices.DeleteFunc(c.ImageNames(), func(name string) bool { return WindowsImageNamed(name) != (os == Windows) })
}

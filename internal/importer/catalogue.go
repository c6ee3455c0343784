package importer

import (
	"cmp"
	"regexp"
	"slices"
)

const (
	defaultLocation = "fsn1"
	currentImage    = "ubuntu-24.04"
)

var (
	// successors have at least the memory of the types that Hetzner has retired.
	successors = map[string]string{
		"cx11": "cx23", "cx21": "cx23", "cx31": "cx33", "cx41": "cx43", "cx51": "cx53",
		"cx11-ceph": "cx23", "cx21-ceph": "cx23", "cx31-ceph": "cx33", "cx41-ceph": "cx43", "cx51-ceph": "cx53",
		"cx22": "cx23", "cx32": "cx33", "cx42": "cx43", "cx52": "cx53",
		"ccx11": "ccx13", "ccx21": "ccx23", "ccx31": "ccx33", "ccx41": "ccx43", "ccx51": "ccx53",
		"ccx12": "ccx13", "ccx22": "ccx23", "ccx32": "ccx33", "ccx42": "ccx43", "ccx52": "ccx53", "ccx62": "ccx63",
	}
	// successorsOutsideUS are for the types that are still sold there.
	successorsOutsideUS = map[string]string{"cpx11": "cpx22", "cpx21": "cpx22", "cpx31": "cpx32", "cpx41": "cpx42", "cpx51": "cpx62"}

	retiredImages = map[string]string{
		"ubuntu-16.04": currentImage, "ubuntu-18.04": currentImage, "ubuntu-20.04": currentImage,
		"debian-9": "debian-12", "debian-10": "debian-12", "debian-11": "debian-12",
	}
	supportedImage = regexp.MustCompile(`^(ubuntu-\d\d\.\d\d|debian-\d\d?)$`)

	zones = map[string]string{"ash": "us-east", "hil": "us-west", "sin": "ap-southeast"}
)

func zoneOf(location string) string { return cmp.Or(zones[location], "eu-central") }

// serverType is empty if the file names none.
func (c *converter) serverType(e *entry, location string) string {
	written := c.word(e)
	switch successor, inUS := successors[written], slices.Contains([]string{"ash", "hil"}, location); {
	case written == "":
		c.warn(e, "The pool has no instance type to use, so k3yard chooses one.")
	case successor != "":
		c.warn(e, "Hetzner has retired %s. The spec has %s, which has at least its memory.", written, successor)
		return successor
	case successorsOutsideUS[written] != "" && !inUS:
		c.warn(e, "Hetzner has retired %s outside the US. The spec has %s, which has at least its memory.", written, successorsOutsideUS[written])
		return successorsOutsideUS[written]
	}
	return written
}

// image is empty if the file names none.
func (c *converter) image(e *entry) string {
	written := c.word(e)
	switch successor := retiredImages[written]; {
	case successor != "":
		c.warn(e, "Hetzner has retired the image %s. The spec has %s.", written, successor)
		return successor
	case written != "" && !supportedImage.MatchString(written):
		c.warn(e, "k3yard runs on Hetzner's Ubuntu and Debian images, and on no other system or snapshot. The spec has %s.", currentImage)
		return currentImage
	}
	return written
}

// defaultImage takes v1's from v1.0.3 on. That of the three before it is retired, like v0's.
func (c *converter) defaultImage() string {
	switch c.release {
	case lastV0:
		c.warn(c.file, "Hetzner has retired ubuntu-20.04, the default image of hetzner-k3s v0. The spec has %s.", currentImage)
	case lastV1:
		return "ubuntu-22.04"
	}
	return currentImage
}

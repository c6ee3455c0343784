package k3s

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
)

// The real k3s makes none of these checks, and breaks in less plain ways.

const maxKubeletLag = 3

// release reads a version, and takes nonsense for 0.0.
func release(text string) *version.Version {
	parsed, err := version.ParseSemantic(text)
	if err != nil {
		return version.MajorMinor(0, 0)
	}
	return parsed
}

func minor(text string) int { return int(release(text).Minor()) }

// hasOldEtcd is true before v1.33.7+k3s3, whose etcd is the first that v1.34's can follow.
func hasOldEtcd(text string) bool {
	v := release(text)
	return v.Minor() == 33 && (v.Patch() < 7 || v.Patch() == 7 && v.BuildMetadata() < "k3s3")
}

// checkServerVersion compares this server with its own data and its running peers.
func (d *daemon) checkServerVersion(c *cluster) error {
	var others []string
	if own := c.Members[d.name].Version; own != "" {
		if minor(d.version) < minor(own) {
			return fmt.Errorf("k3s %s cannot read the data of %s: a rollback needs an earlier snapshot", d.version, own)
		}
		others = append(others, own)
	}
	for _, peer := range c.running {
		others = append(others, peer.version)
	}
	for _, other := range others {
		switch lead := minor(d.version) - minor(other); {
		case lead > 1 || lead < -1:
			d.report(MinorSkipped, c)
			return fmt.Errorf("k3s %s is more than one minor version from %s", d.version, other)
		case lead == 1 && c.Etcd && hasOldEtcd(other):
			return fmt.Errorf("etcd 3.6 cannot follow the etcd of %s: upgrade to v1.33.7+k3s3 or a later patch first", other)
		}
	}
	return nil
}

// checkKubeletVersion is for agents. A server's kubelet talks to its own API server.
func (d *daemon) checkKubeletVersion(c *cluster) error {
	for _, server := range c.running {
		switch lead := minor(d.version) - minor(server.version); {
		case lead > 0:
			d.report(KubeletLed, c)
			return fmt.Errorf("kubelet %s is newer than the API server %s", d.version, server.version)
		case -lead > maxKubeletLag:
			return fmt.Errorf("kubelet %s is too old for the API server %s", d.version, server.version)
		}
	}
	return nil
}

package cluster

import "time"

// CertificatesExpire is when the first certificate on any node does. It is zero until a node has been asked.
func (c *Cluster) CertificatesExpire() (first time.Time) {
	for i := range c.Nodes {
		if at := c.Nodes[i].Checkup.CertificatesExpire; !at.IsZero() && (first.IsZero() || at.Before(first)) {
			first = at
		}
	}
	return first
}

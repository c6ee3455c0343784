package outputs

import "github.com/k3yard/k3yard/internal/cluster"

// RancherOutput is the Rancher that a cluster runs, or is registered in.
type RancherOutput struct {
	URL       string `json:"url"`
	Server    bool   `json:"server" doc:"Whether this cluster runs it"`
	ClusterID string `json:"clusterID" doc:"This cluster's id there"`
	// State of a server is waiting or active.
	State cluster.RegistrationState `json:"state" enum:"waiting,importing,connecting,active,unavailable,removing"`
}

// Rancher is nil for a cluster that has nothing to do with one.
func Rancher(c *cluster.Cluster) *RancherOutput {
	switch r := c.Registration; {
	case c.ServesRancher():
		return &RancherOutput{URL: c.RancherURL(), Server: true, ClusterID: "local", State: cluster.RegistrationActive}
	case c.Spec.Addons.Rancher.On():
		return &RancherOutput{URL: c.RancherURL(), Server: true, State: cluster.RegistrationWaiting}
	case r != nil:
		return &RancherOutput{URL: r.URL, ClusterID: r.ID, State: r.State}
	case c.Spec.Rancher.On():
		return &RancherOutput{State: cluster.RegistrationWaiting}
	}
	return nil
}

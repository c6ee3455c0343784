package auth

import "time"

// Kubeconfig is the record of a personal kubeconfig. It carries no rights: those
// are its holder's at the time of each use.
type Kubeconfig struct {
	ID string `json:"id"`
	// ClusterID keeps it from working for a later cluster of the same name.
	ClusterID  string    `json:"clusterID"`
	Cluster    string    `json:"cluster"`
	Holder     Holder    `json:"holder"`
	HolderName string    `json:"holderName"`
	Issued     time.Time `json:"issued"`
	Expires    time.Time `json:"expires"`
	LastUsed   time.Time `json:"lastUsed,omitzero"`
}

package cluster

import "slices"

// LoginName says what one of a cluster's generated passwords opens.
type LoginName string

// The logins.
const (
	WindowsLogin LoginName = "windows"
	RancherLogin LoginName = "rancher"
)

// Login is an administrator's account whose password k3yard has generated.
type Login struct {
	Name        LoginName
	Title, User string
}

// Logins lists those that the cluster has.
func (c *Cluster) Logins() []Login {
	var logins []Login
	if c.Spec.HasWindows() || slices.ContainsFunc(c.Nodes, func(n Node) bool { return n.OnWindows() }) {
		logins = append(logins, Login{Name: WindowsLogin, Title: "Windows workers", User: WindowsUser})
	}
	if c.Spec.Addons.Rancher.On() {
		logins = append(logins, Login{Name: RancherLogin, Title: "Rancher", User: RancherUser})
	}
	return logins
}

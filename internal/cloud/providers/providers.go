// Package providers picks the provider for an account.
package providers

import (
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cloud/azure"
	"github.com/k3yard/k3yard/internal/cloud/gce"
	"github.com/k3yard/k3yard/internal/cloud/hetzner"
	"github.com/k3yard/k3yard/internal/cloud/hosts"
	"github.com/k3yard/k3yard/internal/cluster"
)

// Connector opens accounts of every kind. Those that list hosts keep them in db.
func Connector(db hosts.Store) cloud.Connector {
	connectHosts := hosts.Connector(db)
	return func(account cloud.Account, credentials cloud.Credentials) (cloud.Provider, error) {
		switch account.Provider {
		case cluster.Hosts:
			return connectHosts(account, credentials)
		case cluster.Azure:
			return azure.Connect(account, credentials)
		case cluster.GCE:
			return gce.Connect(account, credentials)
		default:
			return hetzner.Connect(account, credentials)
		}
	}
}

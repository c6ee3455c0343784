package service

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/store"
)

// The names of the simulated accounts.
const (
	SandboxAccount      = "sandbox"
	SandboxHostsAccount = "sandbox-hosts"
)

// EnsureSandbox adds the simulated account, or points it at the sandbox's present
// address. It is an ordinary account in all but its label, and is set up before
// the engine starts.
func EnsureSandbox(db *store.Store, baseURL string) error {
	request := NewAccount{
		Name: SandboxAccount, Provider: string(cluster.Hetzner), Token: cluster.RandomName(hetznerTokenLength),
		Endpoint: baseURL + "/v1", Proxy: baseURL, Mirror: baseURL + "/mirror",
	}
	_, err := ensureSimulated(db, request)
	return err
}

// EnsureSandboxCloud is EnsureSandbox for another of the sandbox's clouds. The account is named after its provider, as sandbox-azure is.
func EnsureSandboxCloud(db *store.Store, request NewAccount) error {
	request.Name = SandboxAccount + "-" + request.Provider
	created, err := ensureSimulated(db, request)
	if err != nil || created {
		return err
	}
	// A sandbox that has lost its state has new secrets.
	return db.ReplaceCredentials(request.Name, &cloud.Credentials{Token: request.Token})
}

// EnsureSandboxHosts is EnsureSandbox for the sandbox's hosts. They are added
// with the account, and from then on are people's to change.
func EnsureSandboxHosts(db *store.Store, baseURL string, entries []inventory.Entry) error {
	drafts, problems := inventory.Prepare(entries, inventory.Entry{}, nil)
	if len(problems) > 0 {
		return fmt.Errorf("the sandbox's hosts: %w", problems)
	}
	created, err := ensureSimulated(db, NewAccount{Name: SandboxHostsAccount, Provider: string(cluster.Hosts), Proxy: baseURL, Mirror: baseURL + "/mirror"})
	if err != nil || !created {
		return err
	}
	return db.CreateHosts(SandboxHostsAccount, newHosts(drafts)...)
}

func ensureSimulated(db *store.Store, request NewAccount) (created bool, err error) {
	account := request.account()
	account.Simulated, account.AllTeams = true, true
	existing, err := db.Account(account.Name)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return true, db.CreateAccount(account, &cloud.Credentials{Token: request.Token})
	case err != nil:
		return false, err
	case !existing.Simulated:
		return false, fmt.Errorf("a real cloud account is named %s: remove it, or start without --sandbox", account.Name)
	}
	_, err = db.UpdateAccount(account.Name, func(a *cloud.Account) error {
		if a.Mirror == a.Proxy+"/mirror" { // Any other was an admin's choice.
			a.Mirror = account.Mirror
		}
		a.Endpoint, a.Proxy, a.CA = account.Endpoint, account.Proxy, cmp.Or(account.CA, a.CA)
		a.LoginEndpoint, a.PricesEndpoint = account.LoginEndpoint, account.PricesEndpoint
		a.Tenant, a.Subscription, a.ClientID, a.Project = account.Tenant, account.Subscription, account.ClientID, account.Project
		return nil
	})
	return false, err
}

// Package azure simulates Microsoft Azure: signing in, the Resource Manager for groups, networks and
// virtual machines, and the retail price list.
//
// It does not use Azure's SDK, so that it is an independent check of code that does.
package azure

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

// Where the Resource Manager and the price list are, below the base URL. Signing in can have no prefix.
const (
	apiPath    = "/azure/arm"
	pricesPath = "/azure/prices"
)

// Cloud serves /azure/, and each tenant's /{tenant}/v2.0/ and /{tenant}/oauth2/.
type Cloud struct {
	*standin.Base
	backend compute.Backend
	baseURL string
	state   *state
	// kinds go by their type in lower case, and endings by an operation's action.
	kinds   map[string]kind
	endings map[action]ending
	mux     *http.ServeMux
}

// New makes a cloud and loads its saved state. Call Resume once the backend is ready.
func New(cfg standin.Config) (*Cloud, error) {
	c := &Cloud{
		backend: cfg.Backend, baseURL: strings.TrimSuffix(cfg.BaseURL, "/"), state: &state{Subscriptions: map[string]*subscription{}},
		kinds: map[string]kind{}, endings: endings(), mux: http.NewServeMux(),
	}
	var err error
	if c.Base, err = standin.New(cfg, standin.Azure, c.state); err != nil {
		return nil, fmt.Errorf("load the simulated Azure: %w", err)
	}
	for _, k := range []kind{networkKind(), firewallKind(), addressKind(), interfaceKind(), machineKind(), diskKind()} {
		c.kinds[strings.ToLower(k.name)] = k
	}
	c.mux.HandleFunc("GET /{tenant}/v2.0/.well-known/openid-configuration", c.serveDiscovery)
	c.mux.HandleFunc("POST /{tenant}/oauth2/v2.0/token", c.serveToken)
	c.mux.HandleFunc("GET "+pricesPath+"/{subscription}/api/retail/prices", c.servePrices)
	return c, nil
}

// Resume powers on the machines that were running when the state was saved, and carries on with unfinished operations.
func (c *Cloud) Resume() error {
	return c.Change(func() {
		for _, sub := range c.state.Subscriptions {
			for _, op := range sub.Operations {
				if op.Status == inProgress {
					c.launch(sub, op)
				}
			}
		}
	})
}

func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, apiPath+"/") {
		c.serveAPI(w, r)
		return
	}
	c.mux.ServeHTTP(w, r)
}

// Account gives a name its own subscription, in a tenant of its own, with a principal that has the Contributor role.
func (c *Cloud) Account(name string) (standin.Account, error) {
	id := guid("subscription " + name)
	var sub *subscription
	err := c.Change(func() {
		if c.state.Subscriptions[id] == nil {
			c.state.Subscriptions[id] = &subscription{
				ID: id, Tenant: guid("tenant " + name), ClientID: guid("client " + name), Secret: "sandbox~" + rand.Text(),
				Groups: map[string]*group{}, Resources: map[string]*resource{},
			}
		}
		sub = c.state.Subscriptions[id]
	})
	if err != nil {
		return standin.Account{}, err
	}
	return standin.Account{
		Project: id, Tenant: sub.Tenant, ClientID: sub.ClientID, Secret: sub.Secret, Regions: []string{"westeurope", "northcentralus"},
		// The real price list is the same for all. This one's path lets a subscription's faults reach it.
		Endpoint: c.baseURL + apiPath, LoginEndpoint: c.baseURL, PricesEndpoint: c.baseURL + pricesPath + "/" + id,
	}, nil
}

func guid(seed string) string {
	sum := sha256.Sum256([]byte(seed))
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

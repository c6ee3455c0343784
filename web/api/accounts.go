package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/service"
)

// Account is a cloud account. Its credentials are never returned.
type Account struct {
	Name     string `json:"name"`
	Provider string `json:"provider"`
	Endpoint string `json:"endpoint,omitempty"`
	Proxy    string `json:"proxy,omitempty"`
	Mirror   string `json:"mirror,omitempty"`
	Upload   bool   `json:"upload,omitempty"`
	AccountScope
	AccountGrant
	Simulated bool      `json:"simulated"`
	Clusters  int       `json:"clusters"`
	CreatedAt time.Time `json:"createdAt"`
}

// NewAccount leaves required fields to the service, which reports every problem at once.
type NewAccount struct {
	Name     string   `json:"name,omitempty" doc:"Required"`
	Provider string   `json:"provider,omitempty" doc:"Required: hetzner, azure, gce, or hosts for machines that exist already"`
	Token    string   `json:"token,omitempty" doc:"The one secret. hetzner: an API token that may read and write. azure: the client secret. gce: the text of a service account's JSON key file"`
	Endpoint string   `json:"endpoint,omitempty" doc:"The base URL of the provider's API"`
	CA       string   `json:"ca,omitempty" doc:"PEM certificates to trust for the endpoint, proxy and mirror"`
	Proxy    string   `json:"proxy,omitempty" doc:"An HTTP CONNECT proxy through which the machines are reached"`
	Mirror   string   `json:"mirror,omitempty" doc:"The base URL for release channels, the installer and binaries"`
	Upload   bool     `json:"upload,omitempty" doc:"For hosts: k3yard fetches each release and sends it to them"`
	Teams    []string `json:"teams,omitempty" doc:"The teams that may build in it; left out, the default team"`
	AccountScope
}

// AccountScope says where on Azure or Google Cloud an account builds.
type AccountScope struct {
	Tenant         string   `json:"tenant,omitempty" doc:"Required for azure: the directory's id"`
	Subscription   string   `json:"subscription,omitempty" doc:"Required for azure: the subscription's id"`
	ClientID       string   `json:"clientID,omitempty" doc:"Required for azure: the application's id"`
	Project        string   `json:"project,omitempty" doc:"For gce: the project's id; left out, the key file's"`
	Regions        []string `json:"regions,omitempty" doc:"Required for azure and gce: 1 to 10 regions to build in"`
	Currency       string   `json:"currency,omitempty" doc:"For azure: the currency of prices; left out, USD"`
	LoginEndpoint  string   `json:"loginEndpoint,omitempty" doc:"For azure and gce: the base URL at which tokens are had"`
	PricesEndpoint string   `json:"pricesEndpoint,omitempty" doc:"For azure: the base URL of the retail price list"`
}

// AccountGrant says who may build in an account.
type AccountGrant struct {
	Teams              []string `json:"teams,omitempty"`
	AllTeams           bool     `json:"allTeams,omitempty"`
	CreatorsAdminister bool     `json:"creatorsAdminister,omitempty" doc:"A member is cluster-admin of their own clusters, and so can read the token"`
}

type grantRequest struct {
	Named
	Body AccountGrant
}

// Delivery says how k3s gets to an account's hosts.
type Delivery struct {
	Mirror string `json:"mirror,omitempty" doc:"The base URL for release channels, the installer, binaries and images"`
	Upload bool   `json:"upload,omitempty" doc:"k3yard fetches each release and sends it to the hosts"`
}

type deliveryRequest struct {
	Named
	Body Delivery
}

// NewToken is an account's next token.
type NewToken struct {
	Token string `json:"token" doc:"Hetzner's API token, Azure's client secret, or the text of Google's key file"`
}

type tokenRequest struct {
	Named
	Body NewToken
}

func (h *handlers) routeAccounts() {
	route(h, huma.Operation{OperationID: "list-accounts", Method: http.MethodGet, Path: "/accounts", Summary: "List cloud accounts"}, h.listAccounts)
	route(h, huma.Operation{OperationID: "get-account", Method: http.MethodGet, Path: "/accounts/{name}", Summary: "Read a cloud account"}, h.getAccount)
	route(h, huma.Operation{
		OperationID: "add-account", Method: http.MethodPost, Path: "/accounts", Summary: "Add a cloud account", DefaultStatus: http.StatusCreated,
	}, h.addAccount)
	route(h, huma.Operation{
		OperationID: "replace-account-token", Method: http.MethodPut, Path: "/accounts/{name}/token", Summary: "Replace a cloud account's token",
	}, func(ctx context.Context, actor service.Actor, in *tokenRequest) (*struct{}, error) {
		return nil, h.service.ReplaceToken(ctx, actor, in.Name, in.Body.Token)
	})
	route(h, huma.Operation{
		OperationID: "grant-account", Method: http.MethodPut, Path: "/accounts/{name}/grant", Summary: "Say which teams may build in a cloud account",
	}, func(ctx context.Context, actor service.Actor, in *grantRequest) (*struct{}, error) {
		return nil, h.service.GrantAccount(ctx, actor, in.Name, service.AccountGrant(in.Body))
	})
	route(h, huma.Operation{
		OperationID: "remove-account", Method: http.MethodDelete, Path: "/accounts/{name}", Summary: "Remove a cloud account that has no clusters",
	}, func(ctx context.Context, actor service.Actor, in *Named) (*struct{}, error) {
		return nil, h.service.RemoveAccount(ctx, actor, in.Name)
	})
	route(h, huma.Operation{
		OperationID: "set-account-delivery", Method: http.MethodPut, Path: "/accounts/{name}/delivery", Summary: "Say how releases get to an account's hosts",
	}, func(ctx context.Context, actor service.Actor, in *deliveryRequest) (*struct{}, error) {
		return nil, h.service.SetDelivery(ctx, actor, in.Name, service.Delivery(in.Body))
	})
	h.routeOrphans()
	h.routeDetached()
	h.routeHosts()
}

func toAccount(a service.AccountInfo) Account {
	return Account{
		Name: a.Name, Provider: string(a.Provider), Endpoint: a.Endpoint, Proxy: a.Proxy, Mirror: a.Mirror, Upload: a.Upload,
		Simulated: a.Simulated, Clusters: a.Clusters, CreatedAt: a.CreatedAt,
		AccountScope: AccountScope{
			Tenant: a.Tenant, Subscription: a.Subscription, ClientID: a.ClientID, Project: a.Project,
			Regions: a.Regions, Currency: a.Currency, LoginEndpoint: a.LoginEndpoint, PricesEndpoint: a.PricesEndpoint,
		},
		AccountGrant: AccountGrant{Teams: a.Teams, AllTeams: a.AllTeams, CreatorsAdminister: a.CreatorsAdminister},
	}
}

func (h *handlers) listAccounts(ctx context.Context, actor service.Actor, in *Paging) (*reply[Page[Account]], error) {
	accounts, err := h.service.Accounts(ctx, actor)
	return paginate(accounts, in, func(a service.AccountInfo) string { return a.Name }, toAccount), err
}

func (h *handlers) getAccount(ctx context.Context, actor service.Actor, in *Named) (*reply[Account], error) {
	account, err := h.service.Account(ctx, actor, in.Name)
	return &reply[Account]{Body: toAccount(account)}, err
}

func (h *handlers) addAccount(ctx context.Context, actor service.Actor, in *struct{ Body NewAccount }) (*reply[Account], error) {
	body := in.Body
	account, err := h.service.AddAccount(ctx, actor, service.NewAccount{
		Name: body.Name, Provider: body.Provider, Token: body.Token, Teams: body.Teams,
		Endpoint: body.Endpoint, CA: body.CA, Proxy: body.Proxy, Mirror: body.Mirror, Upload: body.Upload,
		Tenant: body.Tenant, Subscription: body.Subscription, ClientID: body.ClientID, Project: body.Project,
		Regions: body.Regions, Currency: body.Currency, LoginEndpoint: body.LoginEndpoint, PricesEndpoint: body.PricesEndpoint,
	})
	return &reply[Account]{Body: toAccount(account)}, err
}

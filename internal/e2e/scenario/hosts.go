package scenario

import (
	"context"
	"net/http"
	"slices"
	"time"
)

// HostsAccount is the body of POST /accounts for machines that exist already.
type HostsAccount struct {
	Name   string   `json:"name"`
	Proxy  string   `json:"proxy,omitempty"`
	Mirror string   `json:"mirror,omitempty"`
	Upload bool     `json:"upload,omitempty"`
	Teams  []string `json:"teams,omitempty"`
}

// HostAccess says how to get into a host, or into every host of a list.
type HostAccess struct {
	Port         int    `json:"port,omitempty"`
	User         string `json:"user,omitempty"`
	Bastion      string `json:"bastion,omitempty"`
	PrivateKey   string `json:"privateKey,omitempty"`
	Passphrase   string `json:"passphrase,omitempty"`
	Certificate  string `json:"certificate,omitempty"`
	Password     string `json:"password,omitempty"`
	SudoPassword string `json:"sudoPassword,omitempty"`
}

// HostRequest is the body that adds or changes a host.
type HostRequest struct {
	HostAccess
	Name           string `json:"name,omitempty"`
	Address        string `json:"address"`
	PrivateAddress string `json:"privateAddress,omitempty"`
	BastionOnly    bool   `json:"bastionOnly,omitempty"`
	HostKey        string `json:"hostKey,omitempty"`
}

// HostList is the body of POST /accounts/{account}/host-lists.
type HostList struct {
	HostAccess
	List string `json:"list"`
}

// Host is the answer to GET /accounts/{account}/hosts/{host}.
type Host struct {
	Name                 string      `json:"name"`
	Address              string      `json:"address"`
	Port                 int         `json:"port"`
	User                 string      `json:"user"`
	SignIn               string      `json:"signIn"`
	Bastion              string      `json:"bastion"`
	State                string      `json:"state"`
	Fingerprint          string      `json:"fingerprint"`
	PresentedFingerprint string      `json:"presentedFingerprint"`
	Cluster              string      `json:"cluster"`
	Node                 string      `json:"node"`
	CheckedAt            time.Time   `json:"checkedAt"`
	Checks               []HostCheck `json:"checks"`
}

// HostCheck is the result of one check of a host.
type HostCheck struct {
	Check   string `json:"check"`
	Verdict string `json:"verdict"`
	Detail  string `json:"detail"`
	Fix     string `json:"fix"`
}

// Result is empty if the host has none for that check.
func (h Host) Result(check string) HostCheck {
	if i := slices.IndexFunc(h.Checks, func(c HostCheck) bool { return c.Check == check }); i >= 0 {
		return h.Checks[i]
	}
	return HostCheck{}
}

func hostsPath(account string) string { return "/accounts/" + account + "/hosts" }

// AddHostsAccount stores an account that has no hosts yet.
func (c *Client) AddHostsAccount(ctx context.Context, account HostsAccount) error {
	body := struct {
		HostsAccount
		Provider string `json:"provider"`
	}{account, "hosts"}
	return c.Call(ctx, http.MethodPost, "/accounts", body, http.StatusCreated, nil)
}

// AddHost adds one host to an account.
func (c *Client) AddHost(ctx context.Context, account string, request HostRequest) (host Host, err error) {
	err = c.Call(ctx, http.MethodPost, hostsPath(account), request, http.StatusCreated, &host)
	return host, err
}

// AddHostList adds the hosts of a pasted list.
func (c *Client) AddHostList(ctx context.Context, account string, list HostList) error {
	return c.Call(ctx, http.MethodPost, "/accounts/"+account+"/host-lists", list, http.StatusCreated, nil)
}

// ChangeHost replaces what is known of a host.
func (c *Client) ChangeHost(ctx context.Context, account, name string, request HostRequest) (host Host, err error) {
	err = c.Call(ctx, http.MethodPut, hostsPath(account)+"/"+name, request, http.StatusOK, &host)
	return host, err
}

// RemoveHost takes a host out of its account.
func (c *Client) RemoveHost(ctx context.Context, account, name string) error {
	return c.Call(ctx, http.MethodDelete, hostsPath(account)+"/"+name, nil, http.StatusNoContent, nil)
}

// Hosts reads the first page of an account's hosts.
func (c *Client) Hosts(ctx context.Context, account string) ([]Host, error) {
	var page struct{ Items []Host }
	err := c.Call(ctx, http.MethodGet, hostsPath(account), nil, http.StatusOK, &page)
	return page.Items, err
}

// Host reads one host.
func (c *Client) Host(ctx context.Context, account, name string) (host Host, err error) {
	err = c.Call(ctx, http.MethodGet, hostsPath(account)+"/"+name, nil, http.StatusOK, &host)
	return host, err
}

// CheckHost runs a host's checks, and returns it with their results.
func (c *Client) CheckHost(ctx context.Context, account, name string) (host Host, err error) {
	err = c.Call(ctx, http.MethodPost, hostsPath(account)+"/"+name+"/check", nil, http.StatusOK, &host)
	return host, err
}

// TrustHost confirms the fingerprint of the key that a host presents.
func (c *Client) TrustHost(ctx context.Context, account, name, fingerprint string) (host Host, err error) {
	body := struct {
		Fingerprint string `json:"fingerprint"`
	}{fingerprint}
	err = c.Call(ctx, http.MethodPost, hostsPath(account)+"/"+name+"/trust", body, http.StatusOK, &host)
	return host, err
}

// CleanHost uninstalls k3s from a host that was forgotten.
func (c *Client) CleanHost(ctx context.Context, account, name string) (host Host, err error) {
	err = c.Call(ctx, http.MethodPost, hostsPath(account)+"/"+name+"/clean", nil, http.StatusOK, &host)
	return host, err
}

// ForgetNode gives up on releasing a node's host.
func (c *Client) ForgetNode(ctx context.Context, name, node string) error {
	return c.AskOfNode(ctx, name, node, "forget")
}

// Package gcetest lets a test do in a simulated project what a person would do in Google's console.
package gcetest

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/jwt"
)

// Console calls the API as a project's service account.
type Console struct {
	// Login may be changed before a call.
	Login jwt.Config

	t       testing.TB
	client  *http.Client
	base    string
	project string
}

// Reply has the fields that tests look at most, of a resource, an operation or a refusal.
type Reply struct {
	Code int    `json:"-"`
	Body string `json:"-"`

	ID, Name, Status, SelfLink, NextPageToken string
	Tags                                      struct{ Fingerprint string }
	Error                                     struct {
		Errors []struct{ Code, Reason string }
	}
}

// Problem is a refusal's reason, an operation's error code, or empty.
func (r Reply) Problem() string {
	if len(r.Error.Errors) == 0 {
		return ""
	}
	return r.Error.Errors[0].Code + r.Error.Errors[0].Reason
}

// Open takes the API's base URL, the text of a key file, and the sandbox's CA.
func Open(t testing.TB, endpoint, keyFile, ca string) *Console {
	var key struct {
		Project  string `json:"project_id"`
		Email    string `json:"client_email"`
		Private  string `json:"private_key"`
		TokenURI string `json:"token_uri"`
	}
	require.NoError(t, json.Unmarshal([]byte(keyFile), &key))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(ca))
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}}
	t.Cleanup(client.CloseIdleConnections)
	return &Console{t: t, client: client, base: endpoint + "/projects/", project: key.Project, Login: jwt.Config{
		Email: key.Email, PrivateKey: []byte(key.Private), TokenURL: key.TokenURI, Scopes: []string{"https://www.googleapis.com/auth/compute"},
	}}
}

// Token signs in.
func (c *Console) Token() (*oauth2.Token, error) {
	return c.Login.TokenSource(context.WithValue(c.t.Context(), oauth2.HTTPClient, c.client)).Token()
}

// Call sends one request. The path is below the project, or else a resource's whole URL.
func (c *Console) Call(method, path, body string) Reply {
	c.t.Helper()
	token, err := c.Token()
	require.NoError(c.t, err)
	_, within, whole := strings.Cut(path, "/projects/")
	if !whole {
		within = c.project + "/" + path
	}
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.base+within, strings.NewReader(body))
	require.NoError(c.t, err)
	token.SetAuthHeader(request)
	response, err := c.client.Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	reply := Reply{Code: response.StatusCode, Body: string(text)}
	require.NoError(c.t, json.Unmarshal(text, &reply))
	return reply
}

// Get reads something that has to exist.
func (c *Console) Get(path string) Reply {
	c.t.Helper()
	reply := c.Call(http.MethodGet, path, "")
	require.Equal(c.t, http.StatusOK, reply.Code, reply.Body)
	return reply
}

// Await returns an operation once it is DONE, and a refusal as it is.
func (c *Console) Await(op Reply) Reply {
	c.t.Helper()
	for op.Code == http.StatusOK && op.Status != "DONE" {
		op = c.Call(http.MethodPost, op.SelfLink+"/wait", "")
	}
	return op
}

// Change makes a change that has to succeed.
func (c *Console) Change(method, path, body string) {
	c.t.Helper()
	op := c.Await(c.Call(method, path, body))
	require.Empty(c.t, op.Problem(), op.Body)
}

// Network makes a network with a subnetwork of the same name in europe-west1.
func (c *Console) Network(name, addresses string) {
	c.t.Helper()
	c.Change(http.MethodPost, "global/networks", `{"name":"`+name+`","autoCreateSubnetworks":false}`)
	c.Change(http.MethodPost, "regions/europe-west1/subnetworks", `{"name":"`+name+`","network":"global/networks/`+name+`","ipCidrRange":"`+addresses+`"}`)
}

// Instances is where Instance's order goes.
const Instances = "zones/europe-west1-b/instances"

// Instance is the order of an instance in a network that Network made.
func Instance(name, network string) string {
	return `{"name":"` + name + `","machineType":"zones/europe-west1-b/machineTypes/e2-small",
		"disks":[{"boot":true,"autoDelete":true,"initializeParams":{"sourceImage":"projects/ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64"}}],
		"networkInterfaces":[{"network":"global/networks/` + network + `","subnetwork":"regions/europe-west1/subnetworks/` + network + `",
		"accessConfigs":[{"type":"ONE_TO_ONE_NAT"}]}]}`
}

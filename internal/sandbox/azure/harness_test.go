package azure

import (
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

const (
	fast    = 10_000
	testURL = "https://sandbox.test"

	networkPath   = "/resourceGroups/g/providers/" + networkType + "/net"
	firewallPath  = "/resourceGroups/g/providers/" + firewallType + "/wall"
	addressPath   = "/resourceGroups/g/providers/" + addressType + "/ip"
	interfacePath = "/resourceGroups/g/providers/" + interfaceType + "/nic"
	machinePath   = "/resourceGroups/g/providers/" + machineType + "/vm"

	networkBody = `{"location": "westeurope", "properties": {"addressSpace": {"addressPrefixes": ["10.0.0.0/16"]},
		"subnets": [{"name": "nodes", "properties": {"addressPrefix": "10.0.0.0/24"}}]}}`
	firewallBody = `{"location": "westeurope", "properties": {"securityRules": [{"name": "ssh", "properties": {"priority": 100, "direction": "Inbound",
		"access": "Allow", "protocol": "Tcp", "sourceAddressPrefixes": ["192.0.2.0/24"], "sourcePortRange": "*", "destinationAddressPrefix": "*", "destinationPortRange": "22"}}]}}`
	addressBody   = `{"location": "westeurope", "sku": {"name": "Standard"}, "properties": {"publicIPAllocationMethod": "Static"}}`
	interfaceBody = `{"location": "westeurope", "properties": {"networkSecurityGroup": {"id": "$SUB` + firewallPath + `"}, "ipConfigurations": [{"name": "one", "properties": {
		"privateIPAllocationMethod": "Dynamic", "subnet": {"id": "$SUB` + networkPath + `/subnets/nodes"}, "publicIPAddress": {"id": "$SUB` + addressPath + `"}}}]}}`
	machineBody = `{"location": "westeurope", "zones": ["1"], "properties": {"hardwareProfile": {"vmSize": "Standard_D2s_v5"},
		"storageProfile": {"imageReference": {"publisher": "Canonical", "offer": "ubuntu-24_04-lts", "sku": "server", "version": "latest"},
			"osDisk": {"createOption": "FromImage", "diskSizeGB": 30, "managedDisk": {"storageAccountType": "Premium_LRS"}}},
		"osProfile": {"computerName": "vm", "adminUsername": "ubuntu", "customData": "c2VjcmV0", "linuxConfiguration": {"disablePasswordAuthentication": true,
			"ssh": {"publicKeys": [{"path": "/home/ubuntu/.ssh/authorized_keys", "keyData": "$KEY"}]}}},
		"networkProfile": {"networkInterfaces": [{"id": "$SUB` + interfacePath + `"}]}}}`
)

// inert is hardware on which nothing runs.
type inert struct{ compute.Backend }

func (inert) PowerOn(compute.Machine) error { return nil }
func (inert) Destroy(int64) error           { return nil }

// client is signed in to one subscription.
type client struct {
	*Cloud
	t       *testing.T
	account standin.Account
	token   string
}

func open(t *testing.T, speed float64, dir string) *Cloud {
	c, err := New(standin.Config{Speed: speed, StateDir: dir, BaseURL: testURL, Backend: inert{}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	require.NoError(t, c.Resume())
	return c
}

func signIn(t *testing.T, c *Cloud, name string) *client {
	account, err := c.Account(name)
	require.NoError(t, err)
	form := url.Values{"grant_type": {"client_credentials"}, "client_id": {account.ClientID}, "client_secret": {account.Secret}, "scope": {account.Endpoint + "/.default"}}
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, testURL+"/"+account.Tenant+"/oauth2/v2.0/token", strings.NewReader(form.Encode()))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	recorder := httptest.NewRecorder()
	c.ServeHTTP(recorder, request)
	var granted struct {
		Token string `json:"access_token"`
	}
	require.NoError(t, json.Unmarshal(recorder.Body.Bytes(), &granted))
	return &client{c, t, account, granted.Token}
}

type answer struct {
	Status string
	Error  problem
	http   *httptest.ResponseRecorder
}

// send takes a path below the subscription, or a URL that the cloud has given out.
func (c *client) send(method, path, body string) (a answer) {
	c.t.Helper()
	subscription := "/subscriptions/" + c.account.Project
	if !strings.HasPrefix(path, testURL) {
		version := groupsVersion
		if resourceType, _, _ := strings.Cut(strings.TrimPrefix(path, "/resourceGroups/g/providers/"), "/"); resourceType == "Microsoft.Network" {
			version = networkVersion
		} else if resourceType == "Microsoft.Compute" {
			version = machinesVersion
		}
		path = fmt.Sprint(c.account.Endpoint, subscription, path, "?api-version=", version)
	}
	key, err := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	require.NoError(c.t, err)
	body = strings.NewReplacer("$SUB", subscription, "$KEY", strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))).Replace(body)
	request := httptest.NewRequestWithContext(c.t.Context(), method, path, strings.NewReader(body))
	request.Header = http.Header{"Authorization": {"Bearer " + c.token}, "Content-Type": {"application/json"}}
	a.http = httptest.NewRecorder()
	c.ServeHTTP(a.http, request)
	if a.http.Body.Len() > 0 {
		require.NoError(c.t, json.Unmarshal(a.http.Body.Bytes(), &a))
	}
	return a
}

// await returns the end of the operation that an answer began.
func (c *client) await(begun answer) (ended answer) {
	c.t.Helper()
	require.Empty(c.t, begun.Error)
	require.Eventually(c.t, func() bool {
		ended = c.send(http.MethodGet, begun.http.Header().Get("Azure-AsyncOperation"), "")
		return ended.Status != inProgress
	}, time.Minute, time.Millisecond)
	return ended
}

// wired makes all that a machine needs.
func (c *client) wired() *client {
	c.t.Helper()
	require.Empty(c.t, c.send(http.MethodPut, "/resourceGroups/g", `{"location": "westeurope"}`).Error)
	for _, made := range [][2]string{{networkPath, networkBody}, {firewallPath, firewallBody}, {addressPath, addressBody}, {interfacePath, interfaceBody}} {
		require.Equal(c.t, succeeded, c.await(c.send(http.MethodPut, made[0], made[1])).Status)
	}
	return c
}

func (c *client) kindsLeft() (kinds []string) {
	for _, r := range c.Project(c.account.Project).Resources() {
		kinds = append(kinds, r.Kind)
	}
	return kinds
}

package azure

import (
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

func TestWhatAzureRefusesIsRefused(t *testing.T) {
	c := signIn(t, open(t, fast, ""), "one").wired()
	for _, test := range []struct{ path, body, from, to, code string }{
		{"/resourceGroups/g.", `{"location": "westeurope"}`, "", "", "InvalidResourceGroup"},
		{"/resourceGroups/g", `{"location": "eastus"}`, "", "", "InvalidResourceGroupLocation"},
		{"/resourceGroups/g", `{"location": "westeurope", "tags": {"a/b": ""}}`, "", "", "InvalidTag"},
		{strings.Replace(networkPath, "/g/", "/h/", 1), networkBody, "", "", "ResourceGroupNotFound"},
		{networkPath + "-", networkBody, "", "", "InvalidResourceName"},
		{networkPath, networkBody, "10.0.0.0/24", "10.1.0.0/24", "NetcfgSubnetRangeOutsideVnet"},
		{networkPath, networkBody, `"nodes"`, `"others"`, "InUseSubnetCannotBeDeleted"},
		{firewallPath, firewallBody, `/24"`, `/24", "::/0"`, "ResourceCannotContainAddressPrefixesFromDifferentAddressFamilies"},
		{firewallPath, firewallBody, `/24"`, `/24", "192.0.2.1"`, "OverlappingSubnetsNotPermittedInSecurityRule"},
		{firewallPath, firewallBody, "192.0.2.0/24", "*", "SecurityRuleInvalidAddressPrefix"},
		{firewallPath, firewallBody, "100", "99", "SecurityRuleInvalidPriority"},
		{addressPath, addressBody, "Static", "Dynamic", "StandardSkuPublicIPAddressesMustHaveStaticAllocation"},
		{interfacePath + "2", interfaceBody, "", "", "PublicIPAddressInUse"},
		{interfacePath, interfaceBody, "/wall", "/none", "InvalidResourceReference"},
		{machinePath, machineBody, "hardwareProfile", "hardware", "InvalidRequestContent"},
		{machinePath, machineBody, `"1"`, `"4"`, "AvailabilityZoneNotSupported"},
		{machinePath, machineBody, "D2s_v5", "D2ps_v5", "BadRequest"},
		{machinePath, machineBody, "D2s_v5", "D2_v5", "InvalidParameter"},
		{machinePath, machineBody, "24_04", "23_04", "PlatformImageNotFound"},
		{machinePath, machineBody, "30", "29", "InvalidParameter"},
		{machinePath, machineBody, `"ubuntu"`, `"root"`, "InvalidParameter"},
		{machinePath, machineBody, "$KEY", "no key", "InvalidParameter"},
		{machinePath, machineBody, "c2VjcmV0", "#cloud-config", "InvalidParameter"},
	} {
		assert.Equal(t, test.code, c.send(http.MethodPut, test.path, strings.Replace(test.body, test.from, test.to, 1)).Error.Code, "%s with %s", test.path, test.to)
	}
	assert.Equal(t, "InvalidApiVersionParameter", c.send(http.MethodGet, c.account.Endpoint+"/subscriptions/"+c.account.Project+"/resourcegroups", "").Error.Code)
}

func TestAMachineHoldsItsPartsAndByDefaultLeavesThemBehind(t *testing.T) {
	c := signIn(t, open(t, fast, ""), "one").wired()
	require.Equal(t, succeeded, c.await(c.send(http.MethodPut, machinePath, machineBody)).Status)
	assert.NotContains(t, c.send(http.MethodGet, machinePath, "").http.Body.String(), "c2VjcmV0")
	for path, code := range map[string]string{
		networkPath: "InUseSubnetCannotBeDeleted", firewallPath: "InUseNetworkSecurityGroupCannotBeDeleted",
		addressPath: "PublicIPAddressCannotBeDeleted", interfacePath: "NicInUse",
	} {
		assert.Equal(t, code, c.send(http.MethodDelete, path, "").Error.Code)
	}
	arrive := func(source, to string) error {
		_, _, err := c.Arrive(netip.MustParseAddr(source), netip.MustParseAddrPort(to))
		return err
	}
	require.NoError(t, arrive("192.0.2.1", "127.65.0.2:22"))
	require.ErrorIs(t, arrive("192.0.2.1", "127.65.0.2:23"), compute.ErrFiltered)
	require.ErrorIs(t, arrive("192.0.3.1", "127.65.0.2:22"), compute.ErrFiltered)

	c.await(c.send(http.MethodDelete, machinePath, ""))
	assert.ElementsMatch(t, []string{Groups, Networks, Firewalls, Addresses, Interfaces, Disks}, c.kindsLeft())
}

func TestAnOrderWithoutRoomFailsLateAndAcrossARestart(t *testing.T) {
	dir := t.TempDir()
	c := signIn(t, open(t, fast, dir), "one").wired()
	require.NoError(t, c.Close())

	// At this speed the allocation takes seconds.
	c.Cloud = open(t, 3, dir)
	require.NoError(t, c.Project(c.account.Project).Inject(standin.Faults{SoldOut: []standin.SoldOut{{Location: "westeurope-1"}}}))
	order := c.send(http.MethodPut, machinePath, machineBody)
	assert.Equal(t, http.StatusCreated, order.http.Code)
	assert.Equal(t, "1", order.http.Header().Get("Retry-After"))
	require.NoError(t, c.Close())

	c.Cloud = open(t, fast, dir)
	ended := c.await(order)
	assert.Equal(t, failed, ended.Status)
	assert.Equal(t, "ZonalAllocationFailed", ended.Error.Code)
	assert.Subset(t, c.kindsLeft(), []string{standin.MachineKind, Disks})
}

func TestAnInterfaceStaysReservedAfterARefusedOrder(t *testing.T) {
	dir := t.TempDir()
	c := signIn(t, open(t, fast, dir), "one").wired()
	require.NoError(t, c.Close())
	c.Cloud = open(t, 3, dir)
	require.NoError(t, c.Project(c.account.Project).Inject(standin.Faults{MostMachines: new(0)}))
	assert.Equal(t, "OperationNotAllowed", c.send(http.MethodPut, machinePath, machineBody).Error.Code)
	assert.Equal(t, "NicReservedForAnotherVm", c.send(http.MethodDelete, interfacePath, "").Error.Code)
}

func TestEachSubscriptionIsItsOwn(t *testing.T) {
	cloud := open(t, fast, "")
	one, other := signIn(t, cloud, "one").wired(), signIn(t, cloud, "other")
	assert.Empty(t, other.kindsLeft())
	one.token = other.token
	assert.Equal(t, "SubscriptionNotFound", one.send(http.MethodGet, networkPath, "").Error.Code)
	other.token += "0"
	assert.Equal(t, "InvalidAuthenticationToken", other.send(http.MethodGet, "/resourceGroups", "").Error.Code)
}

func TestAnAllowanceRunsOutAndRefills(t *testing.T) {
	var b bucket
	assert.Equal(t, []bool{true, true, false}, []bool{b.take(2, time.Hour), b.take(2, time.Hour), b.take(2, time.Hour)})
	b.at = b.at.Add(-time.Hour)
	assert.Equal(t, []bool{true, false}, []bool{b.take(2, time.Hour), b.take(2, time.Hour)})
}

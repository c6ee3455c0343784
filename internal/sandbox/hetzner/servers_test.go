package hetzner_test

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

func TestBackendGetsTheMachineThatWasOrdered(t *testing.T) {
	f := fresh(t)
	n := f.network("net")
	key := ok(f.SSHKey.Create(f.ctx, hcloud.SSHKeyCreateOpts{Name: "key", PublicKey: publicKey()}))
	s := f.server("node", in(n), func(o *hcloud.ServerCreateOpts) {
		o.ServerType, o.Location = ok(f.ServerType.GetByName(f.ctx, "cax11")), ok(f.Location.GetByName(f.ctx, "hel1"))
		o.Image = ok(f.Image.GetForArchitecture(f.ctx, "debian-13", hcloud.ArchitectureARM))
		o.SSHKeys, o.UserData = []*hcloud.SSHKey{key}, "#cloud-config\n"
	})
	assert.Equal(t, hcloud.ServerStatusRunning, s.Status)
	m, _ := f.rack.machine(s.ID)
	assert.Equal(t, compute.Machine{
		ID: s.ID, Name: "node", Arch: "arm", Cores: s.ServerType.Cores, MemoryGiB: int(s.ServerType.Memory), Image: "debian-13", Location: "hel1", UserData: "#cloud-config\n",
		SSHKeys: []string{key.PublicKey}, PublicIP: netip.MustParseAddr("127.64.0.2"),
		Links: []compute.Link{{
			NetworkID: n.ID, Range: netip.MustParsePrefix("10.0.0.0/16"), IP: netip.MustParseAddr("10.0.0.2"), MAC: s.PrivateNet[0].MACAddress,
		}},
	}, m)
	assert.Len(t, must(f.Server.Action.AllFor(f.ctx, s, hcloud.ActionListOpts{Sort: []string{"finished:desc"}})), 2)
}

func TestServerIsLockedAndHasNoPrivateAddressWhileBeingCreated(t *testing.T) {
	f := start(t, hetzner.Config{Delays: &hetzner.Delays{CreateServer: time.Hour}})
	made := ok(f.Server.Create(f.ctx, serverOpts("node", in(f.network("net")))))
	assert.Equal(t, hcloud.ServerStatusInitializing, made.Server.Status)
	assert.Empty(t, made.Server.PrivateNet)
	assert.NotEmpty(t, made.RootPassword)
	assert.Equal(t, "start_server", made.NextActions[0].Command)
	assert.Equal(t, hcloud.ActionStatusRunning, ok(f.Action.GetByID(f.ctx, made.Action.ID)).Status)
	assert.Equal(t, "locked", code(f.Server.Poweron(f.ctx, made.Server)))
	assert.Equal(t, "locked", code(f.Server.DeleteWithResult(f.ctx, made.Server)))
}

func TestServerBeingDeletedStillHoldsItsNameAndFirewall(t *testing.T) {
	f := start(t, hetzner.Config{Delays: &hetzner.Delays{Delete: time.Hour}})
	fw := f.firewall("fw")
	s := f.server("node", behind(fw))
	ok(f.Server.DeleteWithResult(f.ctx, s))
	assert.Equal(t, hcloud.ServerStatusDeleting, f.reread(s).Status)
	assert.Equal(t, "uniqueness_error", code(f.Server.Create(f.ctx, serverOpts("node"))))
	assert.Equal(t, "resource_in_use", errCode(f.Firewall.Delete(f.ctx, fw)))
}

func TestDeletedServerFreesItsAddressForTheNext(t *testing.T) {
	f := fresh(t)
	s := f.server("old")
	f.deleteServer(s)
	assert.Empty(t, f.project.Resources())
	_, on := f.rack.machine(s.ID)
	assert.False(t, on)
	assert.Equal(t, s.PublicNet.IPv4.IP, f.server("new").PublicNet.IPv4.IP)
}

func TestKeptPrimaryIPOutlivesItsServer(t *testing.T) {
	f := fresh(t)
	s := f.server("old")
	ip := ok(f.PrimaryIP.Update(f.ctx, &hcloud.PrimaryIP{ID: s.PublicNet.IPv4.ID}, hcloud.PrimaryIPUpdateOpts{AutoDelete: new(false)}))
	assert.Equal(t, "must_be_unassigned", errCode(f.PrimaryIP.Delete(f.ctx, ip)))
	f.deleteServer(s)
	left := must(f.PrimaryIP.All(f.ctx))
	require.Len(t, left, 1)
	assert.Equal(t, "unassigned", left[0].AssigneeType)

	reuse := func(o *hcloud.ServerCreateOpts) {
		o.PublicNet = &hcloud.ServerCreatePublicNet{EnableIPv4: true, IPv4: ip}
	}
	assert.Equal(t, "primary_ip_datacenter_mismatch", code(f.Server.Create(f.ctx, serverOpts("far", reuse, at("hel1")))))
	s = f.server("new", reuse)
	assert.Equal(t, ip.ID, s.PublicNet.IPv4.ID)
	f.deleteServer(s)
	must(f.PrimaryIP.Delete(f.ctx, ip))
	assert.Empty(t, f.project.Resources())
}

func TestServerCreatedOffGetsAFixedAddressBeforeItBoots(t *testing.T) {
	f := fresh(t)
	n := f.network("net")
	s := f.server("node", func(o *hcloud.ServerCreateOpts) { o.StartAfterCreate = new(false) })
	assert.Equal(t, hcloud.ServerStatusOff, s.Status)
	attach := func(ip string) (*hcloud.Action, *hcloud.Response, error) {
		return f.Server.AttachToNetwork(f.ctx, s, hcloud.ServerAttachToNetworkOpts{Network: n, IP: net.ParseIP(ip)})
	}
	assert.Equal(t, "ip_not_available", code(attach("10.0.0.1")))
	assert.Equal(t, "ip_not_available", code(attach("10.0.9.9")))
	f.done(attach("10.0.0.50"))
	assert.Equal(t, "server_already_attached", code(attach("10.0.0.51")))

	f.done(f.Server.Poweron(f.ctx, s))
	f.done(f.Server.Reboot(f.ctx, s))
	m, _ := f.rack.machine(s.ID)
	assert.Equal(t, "10.0.0.50", m.Links[0].IP.String())
	f.done(f.Server.Poweroff(f.ctx, s))
	_, on := f.rack.machine(s.ID)
	assert.False(t, on)
	assert.Equal(t, hcloud.ServerStatusOff, f.reread(s).Status)
}

func TestBackendErrorFailsTheAction(t *testing.T) {
	f := fresh(t)
	f.rack.change(func() { f.rack.powerErr = errors.New("no memory left") })
	made := ok(f.Server.Create(f.ctx, serverOpts("node")))
	require.ErrorContains(t, f.Action.WaitFor(f.ctx, made.NextActions...), "no memory left")
	assert.Equal(t, hcloud.ServerStatusOff, f.reread(made.Server).Status)
}

func TestProtectedServerCannotBeDeleted(t *testing.T) {
	f := fresh(t)
	s := f.server("node")
	assert.Equal(t, "invalid_input", code(f.Server.ChangeProtection(f.ctx, s, hcloud.ServerChangeProtectionOpts{Delete: new(true)})))
	f.done(f.Server.ChangeProtection(f.ctx, s, hcloud.ServerChangeProtectionOpts{Delete: new(true), Rebuild: new(true)}))
	assert.Equal(t, "protected", code(f.Server.DeleteWithResult(f.ctx, s)))
}

func TestPlacementGroupsAreLimited(t *testing.T) {
	f := fresh(t)
	create := func(i int) (hcloud.PlacementGroupCreateResult, *hcloud.Response, error) {
		return f.PlacementGroup.Create(f.ctx, hcloud.PlacementGroupCreateOpts{Name: fmt.Sprint("g", i), Type: hcloud.PlacementGroupTypeSpread})
	}
	var group *hcloud.PlacementGroup
	for i := range 50 {
		group = ok(create(i)).PlacementGroup
	}
	assert.Equal(t, "resource_limit_exceeded", code(create(50)))

	placed := func(o *hcloud.ServerCreateOpts) { o.PlacementGroup = group }
	for i := range 10 {
		assert.Len(t, f.server(fmt.Sprint("s", i), placed).PlacementGroup.Servers, i+1)
	}
	assert.Equal(t, "placement_group_member_limit_reached", code(f.Server.Create(f.ctx, serverOpts("s10", placed))))
	assert.Equal(t, "resource_in_use", errCode(f.PlacementGroup.Delete(f.ctx, group)))
}

func TestVolumeMustBeDetachedAndUnprotectedToBeDeleted(t *testing.T) {
	f := fresh(t)
	s, far := f.server("near"), f.server("far", at("hel1"))
	made := ok(f.Volume.Create(f.ctx, hcloud.VolumeCreateOpts{Name: "data", Size: 10, Server: s}))
	v := made.Volume
	f.wait(made.NextActions...)
	assert.Equal(t, v.ID, f.reread(s).Volumes[0].ID)
	assert.Equal(t, "service_error", errCode(f.Volume.Delete(f.ctx, v)))

	f.done(f.Volume.Detach(f.ctx, v))
	assert.Equal(t, "invalid_input", code(f.Volume.Attach(f.ctx, v, far)))
	f.done(f.Volume.Attach(f.ctx, v, s))
	f.deleteServer(s)
	assert.Nil(t, must(f.Volume.All(f.ctx))[0].Server)

	f.done(f.Volume.ChangeProtection(f.ctx, v, hcloud.VolumeChangeProtectionOpts{Delete: new(true)}))
	assert.Equal(t, "protected", errCode(f.Volume.Delete(f.ctx, v)))
	f.done(f.Volume.ChangeProtection(f.ctx, v, hcloud.VolumeChangeProtectionOpts{Delete: new(false)}))
	must(f.Volume.Delete(f.ctx, v))
	assert.Empty(t, f.project.Resources(hetzner.Volumes))
}

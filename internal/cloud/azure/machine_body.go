package azure

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

func (p *Provider) machineBody(at place, order cloud.MachineOrder) (armcompute.VirtualMachine, error) {
	size, offered := p.catalogue.latest.Load().sizes[order.ServerType]
	if _, here := size.Offer(order.Location); !offered || !here {
		return armcompute.VirtualMachine{}, fmt.Errorf("%w: the subscription has no %s in %s", cloud.ErrSoldOut, order.ServerType, order.Location)
	}
	image, known := imageReference(order.Image, size.Arch)
	if !known {
		return armcompute.VirtualMachine{}, fmt.Errorf("%w: there is no image %s for %s", cloud.ErrRefused, order.Image, order.ServerType)
	}
	marks := partTags(at, order.Owner)
	marks[cloud.RoleLabel], marks[cloud.PoolLabel], marks[orderingTag] = new(string(order.Role)), &order.Pool, new("true")
	disk := &armcompute.OSDisk{
		Name: new(at.name + diskSuffix), CreateOption: new(armcompute.DiskCreateOptionTypesFromImage), DeleteOption: new(armcompute.DiskDeleteOptionTypesDelete),
		Caching: new(armcompute.CachingTypesReadWrite), ManagedDisk: &armcompute.ManagedDiskParameters{StorageAccountType: new(armcompute.StorageAccountTypesPremiumLRS)},
	}
	if order.DiskGB > 0 {
		disk.DiskSizeGB = new(int32(order.DiskGB))
	}
	region, zones := zonesOf(order.Location)
	return armcompute.VirtualMachine{Location: &region, Zones: zones, Tags: marks, Properties: &armcompute.VirtualMachineProperties{
		HardwareProfile: &armcompute.HardwareProfile{VMSize: new(armcompute.VirtualMachineSizeTypes(size.spelling))},
		StorageProfile:  &armcompute.StorageProfile{ImageReference: image, OSDisk: disk},
		OSProfile:       osProfile(order),
		NetworkProfile: &armcompute.NetworkProfile{NetworkInterfaces: []*armcompute.NetworkInterfaceReference{{
			ID:         p.path(cloud.Interface, at.with(interfaceSuffix)),
			Properties: &armcompute.NetworkInterfaceReferenceProperties{Primary: new(true), DeleteOption: new(armcompute.DeleteOptionsDelete)},
		}}},
		// The portal then shows the console of a machine that never answers.
		DiagnosticsProfile: &armcompute.DiagnosticsProfile{BootDiagnostics: &armcompute.BootDiagnostics{Enabled: new(true)}},
	}}, nil
}

func osProfile(order cloud.MachineOrder) *armcompute.OSProfile {
	if order.Windows != nil {
		return windowsProfile(order.Windows)
	}
	user := cluster.Azure.Can().User
	return &armcompute.OSProfile{
		ComputerName: &order.Name, AdminUsername: &user, CustomData: new(base64.StdEncoding.EncodeToString([]byte(order.UserData))),
		LinuxConfiguration: &armcompute.LinuxConfiguration{
			DisablePasswordAuthentication: new(true),
			SSH: &armcompute.SSHConfiguration{PublicKeys: []*armcompute.SSHPublicKey{{
				Path: new("/home/" + user + "/.ssh/authorized_keys"), KeyData: new(strings.TrimSpace(order.LoginKey)),
			}}},
		},
	}
}

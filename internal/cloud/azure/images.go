package azure

import (
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/k3yard/k3yard/internal/cluster"
)

const defaultImage = "ubuntu-24.04"

// images are all of the second generation, and boot from SCSI and NVMe alike.
var images = []struct {
	name, description     string
	arch                  cluster.Arch
	publisher, offer, sku string
}{
	{defaultImage, "Ubuntu 24.04", cluster.ArchX86, "Canonical", "ubuntu-24_04-lts", "server"},
	{defaultImage, "Ubuntu 24.04", cluster.ArchArm, "Canonical", "ubuntu-24_04-lts", "server-arm64"},
	{"ubuntu-26.04", "Ubuntu 26.04", cluster.ArchX86, "Canonical", "ubuntu-26_04-lts", "server"},
	{"ubuntu-26.04", "Ubuntu 26.04", cluster.ArchArm, "Canonical", "ubuntu-26_04-lts", "server-arm64"},
	{cluster.WindowsImage, "Windows Server 2022", cluster.ArchX86, "MicrosoftWindowsServer", "windowsserver2022", "2022-datacenter-g2"},
}

func offeredImages() []cluster.Image {
	offered := make([]cluster.Image, len(images))
	for i, image := range images {
		offered[i] = cluster.Image{Name: image.name, Description: image.description, Arch: image.arch, Default: image.name == defaultImage}
	}
	return offered
}

func imageReference(name string, arch cluster.Arch) (*armcompute.ImageReference, bool) {
	for _, image := range images {
		if image.name == name && image.arch == arch {
			return &armcompute.ImageReference{Publisher: &image.publisher, Offer: &image.offer, SKU: &image.sku, Version: new("latest")}, true
		}
	}
	return nil, false
}

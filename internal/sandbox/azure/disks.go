package azure

import (
	"encoding/json"
	"maps"
	"net/http"
)

type disk struct {
	SizeGB int
	Tier   string
}

type diskProperties struct {
	provisioning
	SizeGB int    `json:"diskSizeGB"`
	State  string `json:"diskState"`
}

// diskKind has no put, since disks come only with machines.
func diskKind() kind {
	return kind{
		name: diskType, version: disksVersion, validName: namePattern(80), show: showDisk,
		inUse: refuseWhileUsed(http.StatusConflict, "OperationNotAllowed"),
	}
}

func showDisk(q *request, r *resource) json.RawMessage {
	shown := documentOf(r, diskProperties{provisioning{r.State}, r.Disk.SizeGB, "Unattached"})
	shown.SKU = &tier{r.Disk.Tier}
	for _, vm := range q.sub.usersOf(r) {
		shown.ManagedBy, shown.Properties.State = vm.ID, "Attached"
	}
	return encode(shown)
}

// AddDataDisk leaves what a person does who has a machine make a data disk and then detaches that: a disk with the machine's tags.
func (c *Cloud) AddDataDisk(project, groupName, machineName, name string) error {
	return c.changeGroup(project, groupName, func(sub *subscription, g *group) {
		if vm := sub.find(sub.resourceID(g.Name, machineType, machineName)); vm != nil {
			r := &resource{
				ID: sub.resourceID(g.Name, diskType, name), Type: diskType, Group: g.Name, Name: name, Region: vm.Region, Zones: vm.Zones,
				Tags: maps.Clone(vm.Tags), State: succeeded, Disk: &disk{128, "Premium_LRS"},
			}
			sub.Resources[r.key()] = r
		}
	})
}

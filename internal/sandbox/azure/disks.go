package azure

import (
	"encoding/json"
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

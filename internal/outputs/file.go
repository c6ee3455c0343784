package outputs

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// The formats, and their media types.
const (
	JSON        = "json"
	JSONType    = "application/json"
	Ansible     = "ansible"
	AnsibleType = "application/yaml"
)

// File is the outputs in one format.
type File struct {
	Name, MediaType string
	Content         []byte
}

// InventoryName is the name under which a cluster's inventory is saved. Ansible goes by its ending.
func InventoryName(clusterName string) string { return clusterName + ".inventory.yaml" }

// File writes the outputs in a format, which is JSON if it is empty. An unknown one is a cluster.Problems.
func (o Outputs) File(format string) (File, error) {
	switch strings.ToLower(strings.TrimSpace(format)) {
	case "", JSON:
		content, err := json.MarshalIndent(o, "", "  ")
		return File{Name: o.Name + ".outputs.json", MediaType: JSONType, Content: append(content, '\n')}, err
	case Ansible:
		content, err := o.inventory()
		return File{Name: InventoryName(o.Name), MediaType: AnsibleType, Content: content}, err
	}
	return File{}, cluster.Problems{{Location: "format", Message: fmt.Sprintf("%s is no format. Choose %s or %s.", cluster.Quote(format), JSON, Ansible)}}
}

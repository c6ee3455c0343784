package scenario

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// Outputs fetches a cluster's outputs in a format.
func (c *Client) Outputs(ctx context.Context, name, format string) ([]byte, error) {
	reply, err := c.Send(ctx, http.MethodGet, "/api/v1/clusters/"+name+"/outputs?format="+format, nil, nil)
	if err == nil && reply.Status != http.StatusOK {
		err = &Problem{Status: reply.Status, Body: string(reply.Body)}
	}
	return reply.Body, err
}

// Ansible runs one of Ansible's programs on an inventory, with no configuration but its defaults. A warning is an error.
func Ansible(ctx context.Context, inventory []byte, program string, args ...string) ([]byte, error) {
	home, err := os.MkdirTemp("", "ansible")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(home)
	file, config := filepath.Join(home, "inventory.yaml"), filepath.Join(home, "ansible.cfg")
	if err := errors.Join(os.WriteFile(file, inventory, 0o600), os.WriteFile(config, nil, 0o600)); err != nil {
		return nil, err
	}
	locale := "C.UTF-8"
	if runtime.GOOS == "darwin" {
		locale = "en_US.UTF-8"
	}
	var warnings bytes.Buffer
	command := exec.CommandContext(ctx, program, append([]string{"-i", file}, args...)...)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "ANSIBLE_CONFIG=" + config, "LC_ALL=" + locale}
	command.Stderr = &warnings
	printed, err := command.Output()
	if err != nil || warnings.Len() > 0 {
		return nil, errors.Join(err, fmt.Errorf("%s printed: %s%s", program, warnings.Bytes(), printed))
	}
	return printed, nil
}

// Inventory is what Ansible makes of an inventory.
type Inventory struct {
	// Groups names each group's hosts. Ansible leaves out those that have none.
	Groups map[string][]string
	Hosts  map[string]InventoryHost
}

// InventoryHost is a host's variables, its groups' included.
type InventoryHost struct {
	Address      string          `json:"ansible_host"`
	Port         int             `json:"ansible_port"`
	User         string          `json:"ansible_user"`
	Become       bool            `json:"ansible_become"`
	SSHArguments string          `json:"ansible_ssh_common_args"`
	Node         json.RawMessage `json:"k3yard_node"`
	Cluster      json.RawMessage `json:"k3yard_cluster"`
}

// ReadInventory has ansible-inventory read an inventory.
func ReadInventory(ctx context.Context, inventory []byte) (Inventory, error) {
	printed, err := Ansible(ctx, inventory, "ansible-inventory", "--list")
	if err != nil {
		return Inventory{}, err
	}
	var listed map[string]struct {
		Hosts    []string                 `json:"hosts"`
		HostVars map[string]InventoryHost `json:"hostvars"`
	}
	err = json.Unmarshal(printed, &listed)
	read := Inventory{Groups: map[string][]string{}, Hosts: listed["_meta"].HostVars}
	for name, group := range listed {
		if len(group.Hosts) > 0 {
			read.Groups[name] = group.Hosts
		}
	}
	return read, err
}

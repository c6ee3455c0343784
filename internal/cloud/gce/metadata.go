package gce

import (
	"bytes"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
	"google.golang.org/api/compute/v1"

	"github.com/k3yard/k3yard/internal/cloud"
)

const cloudConfigHeader = "#cloud-config\n"

// keepHostKey stops Google's guest agent, which starts after cloud-init has written its files, from
// replacing the host key that k3yard has pinned. Of the agent's files this one is read last, and no package owns it.
var keepHostKey = struct{ Path, Permissions, Content string }{
	"/etc/default/instance_configs.cfg.template", "0644", "[InstanceSetup]\nset_host_keys = false\n",
}

// metadataFor leaves who may sign in to the user data alone. With no key of the instance's
// or the project's to add, the guest agent touches no authorized_keys.
func metadataFor(userData string) (*compute.Metadata, error) {
	userData, err := keepingHostKey(userData)
	if err != nil {
		return nil, fmt.Errorf("%w: the user data is not a cloud-config: %w", cloud.ErrRefused, err)
	}
	return &compute.Metadata{Items: []*compute.MetadataItems{
		{Key: "user-data", Value: &userData},
		{Key: "block-project-ssh-keys", Value: new("TRUE")},
		{Key: "enable-oslogin", Value: new("FALSE")},
	}}, nil
}

func keepingHostKey(userData string) (string, error) {
	var config struct {
		Rest  map[string]yaml.Node `yaml:",inline"`
		Files []yaml.Node          `yaml:"write_files"`
	}
	if err := yaml.Unmarshal([]byte(strings.TrimPrefix(userData, cloudConfigHeader)), &config); err != nil {
		return "", err
	}
	var file yaml.Node
	if err := file.Encode(keepHostKey); err != nil {
		return "", err
	}
	// cloud-init writes no file after one that fails.
	config.Files = append([]yaml.Node{file}, config.Files...)
	out := bytes.NewBufferString(cloudConfigHeader)
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := encoder.Encode(config); err != nil {
		return "", err
	}
	err := encoder.Close()
	return out.String(), err
}

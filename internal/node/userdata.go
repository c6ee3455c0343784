// Package node renders what goes onto a machine: its user data, its k3s files,
// and the commands that k3yard runs there. It does no I/O. Values reach a
// machine as marshalled YAML, as file content or on standard input, and never
// as part of a command.
package node

import (
	"bytes"
	_ "embed"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/release"
)

const stateDir = "/var/lib/k3yard"

//go:embed scripts/install.sh
var installScript string

// Boot is what a machine is given at its first boot. Pods can read user data,
// so it holds no cluster secret; the host key is replaced on first contact.
type Boot struct {
	Role    cluster.Role
	Version cluster.Version
	Release release.URLs
	// AuthorizedKeys may sign in as root.
	AuthorizedKeys                []string
	HostKeyPrivate, HostKeyPublic string
}

type cloudConfig struct {
	DisableRoot    bool        `yaml:"disable_root"`
	PasswordLogin  bool        `yaml:"ssh_pwauth"`
	DeleteHostKeys bool        `yaml:"ssh_deletekeys"`
	HostKeys       hostKeys    `yaml:"ssh_keys"`
	AuthorizedKeys []string    `yaml:"ssh_authorized_keys"`
	WriteFiles     []cloudFile `yaml:"write_files"`
	// Run must stay a single command: cloud-init reports only the last one's failure.
	Run [][]string `yaml:"runcmd,flow"`
}

type hostKeys struct {
	Private string `yaml:"ed25519_private"`
	Public  string `yaml:"ed25519_public"`
}

type cloudFile struct {
	Path        string `yaml:"path"`
	Permissions string `yaml:"permissions"`
	Content     string `yaml:"content"`
}

// UserData renders the cloud-config.
func (b Boot) UserData() (string, error) {
	file := func(name, content string) cloudFile {
		return cloudFile{Path: stateDir + "/" + name, Permissions: "0600", Content: content}
	}
	document, err := marshal(cloudConfig{
		DeleteHostKeys: true,
		HostKeys:       hostKeys{Private: b.HostKeyPrivate, Public: b.HostKeyPublic},
		AuthorizedKeys: b.AuthorizedKeys,
		WriteFiles: []cloudFile{
			file("installer-url", b.Release.Installer+"\n"),
			file("artifact-url", b.Release.Artifacts+"\n"),
			file("version", string(b.Version)+"\n"),
			file("role", subcommand(b.Role)+"\n"),
			file("install.sh", installScript),
		},
		Run: [][]string{{"sh", stateDir + "/install.sh"}},
	})
	return "#cloud-config\n" + string(document), err
}

func subcommand(role cluster.Role) string {
	if role == cluster.RoleControlPlane {
		return "server"
	}
	return "agent"
}

func marshal[T cloudConfig | k3sConfig](document T) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(document); err != nil {
		return nil, fmt.Errorf("render YAML: %w", err)
	}
	return out.Bytes(), encoder.Close()
}

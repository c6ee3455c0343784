// Package node renders what goes onto a machine: its user data, its k3s files,
// and the commands that k3yard runs there. It does no I/O. Values reach a
// machine as marshalled YAML, as file content or on standard input, and never
// as part of a command.
package node

import (
	"bytes"
	"crypto/ed25519"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/pki"
)

const stateDir = "/var/lib/k3yard"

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

// UserData renders what a machine is given at its first boot. Pods can read it,
// so it holds no cluster secret; its host key is replaced on first contact.
func UserData(spec *cluster.Spec, n *cluster.Node, version cluster.Version, mirror string, secrets *pki.Secrets) (string, error) {
	key := secrets.FirstHostKey(n.Name)
	private, err := key.Private()
	if err != nil {
		return "", err
	}
	var files []cloudFile
	for _, file := range (Supply{Mirror: mirror}).Files(n, version) {
		files = append(files, cloudFile{Path: file.Path, Permissions: "0600", Content: string(file.Content)})
	}
	document, err := marshal(cloudConfig{
		DeleteHostKeys: true,
		HostKeys:       hostKeys{Private: private, Public: key.Public()},
		AuthorizedKeys: rootKeys(spec, secrets),
		WriteFiles:     files,
		Run:            [][]string{{"sh", stateDir + "/install.sh"}},
	})
	return "#cloud-config\n" + string(document), err
}

func rootKeys(spec *cluster.Spec, secrets *pki.Secrets) []string {
	return append([]string{secrets.LoginKey().Public()}, spec.SSHKeys...)
}

// AuthorizedKeys is root's whole list of keys, for a machine that is running.
func AuthorizedKeys(spec *cluster.Spec, secrets *pki.Secrets) File {
	return File{"/root/.ssh/authorized_keys", []byte(strings.Join(rootKeys(spec, secrets), "\n") + "\n")}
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

// CheckUserData measures the largest user data that the spec can lead to.
func CheckUserData(spec *cluster.Spec, mirror string) cluster.Problems {
	var ps cluster.Problems
	// Keys and versions vary little in length, so stand-ins serve, with a margin.
	const margin = 64
	secrets := &pki.Secrets{LoginSeed: make([]byte, ed25519.SeedSize)}
	data, err := UserData(spec, &cluster.Node{Role: cluster.RoleControlPlane}, "v1.99.99-rc99+k3s99", mirror, secrets)
	if err != nil {
		ps.Addf("sshKeys", "These cannot be put into user data: %v.", err)
	} else if size := len(data) + margin; size > cloud.MaxUserDataBytes {
		ps.Addf("sshKeys", "With these keys a machine's user data takes %d bytes, and Hetzner allows %d. Remove some.", size, cloud.MaxUserDataBytes)
	}
	return ps
}

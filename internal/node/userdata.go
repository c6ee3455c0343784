// Package node renders what goes onto a machine: its user data, its distribution's files,
// and the commands that k3yard runs there. It does no I/O. Values reach a
// machine as marshalled YAML, as file content or on standard input, and never
// as part of a command.
package node

import (
	"bytes"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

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
	// Run goes on after a failure, and cloud-init reports only the last command's.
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
	var boot firstBoot
	if n.Role == cluster.RoleNAT {
		boot.becomeNAT(spec)
		return boot.render(spec, secrets.FirstHostKey(n.Name), secrets)
	}
	if spec.Network.NAT.On() {
		boot.add(addressFiles(spec)...)
		boot.routeThroughNAT(Of(spec.Distribution()))
	}
	boot.add(Supply{Mirror: mirror, Components: spec.Kubernetes.Components}.Files(n, version)...)
	boot.run("sh", stateDir+"/install.sh")
	return boot.render(spec, secrets.FirstHostKey(n.Name), secrets)
}

// firstBoot collects what cloud-init is to write and then run.
type firstBoot struct {
	files    []cloudFile
	commands [][]string
}

func (b *firstBoot) add(files ...File) {
	for _, file := range files {
		permissions := "0600"
		if strings.HasPrefix(file.Path, unitDir) {
			permissions = "0644" // systemd complains of any other.
		}
		if !file.Withdrawn {
			b.files = append(b.files, cloudFile{Path: file.Path, Permissions: permissions, Content: string(file.Content)})
		}
	}
}

func (b *firstBoot) run(command ...string) { b.commands = append(b.commands, command) }

func (b *firstBoot) render(spec *cluster.Spec, key pki.SSHKey, secrets *pki.Secrets) (string, error) {
	private, err := key.Private()
	if err != nil {
		return "", err
	}
	document, err := marshal(cloudConfig{
		DisableRoot:    spec.Can().User != cluster.RootUser,
		DeleteHostKeys: true,
		HostKeys:       hostKeys{Private: private, Public: key.Public()},
		AuthorizedKeys: rootKeys(spec, secrets),
		WriteFiles:     b.files,
		Run:            b.commands,
	})
	return "#cloud-config\n" + string(document), err
}

func rootKeys(spec *cluster.Spec, secrets *pki.Secrets) []string {
	return append([]string{secrets.LoginKey().Public()}, spec.SSHKeys...)
}

// AuthorizeKeys replaces the whole list of keys of the user whom people sign in as, on a machine that is running.
func AuthorizeKeys(spec *cluster.Spec, secrets *pki.Secrets) Command {
	keys, user := strings.Join(rootKeys(spec, secrets), "\n")+"\n", spec.Can().User
	if user == cluster.RootUser {
		return textFile("/root/.ssh/authorized_keys", keys).Write()
	}
	return textFile("/home/"+user+"/.ssh/authorized_keys", keys).writeFor(user)
}

func marshal[T cloudConfig | joinConfiguration | nodeConfig | chartConfig | pluginValues | labelsConfig | registriesConfig](document T) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(document); err != nil {
		return nil, fmt.Errorf("render YAML: %w", err)
	}
	return out.Bytes(), encoder.Close()
}

package machine

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/sandbox/machine/sshd"
)

// SignIn is the one way in which a host's SSH server lets its user in.
type SignIn string

// The ways to sign in.
const (
	ByKey                 SignIn = "key"
	ByCertificate         SignIn = "certificate"
	ByPassword            SignIn = "password"
	ByKeyboardInteractive SignIn = "keyboard-interactive"
)

// Sudo is what sudo does for a host's user.
type Sudo string

// The user may be missing from sudoers, and sudo from the host.
const (
	SudoNone         Sudo = "none"
	SudoNotInstalled Sudo = "not-installed"
	SudoNoPassword   Sudo = "no-password"
	SudoPassword     Sudo = "password"
)

// Cgroups is how a host's kernel offers control groups.
type Cgroups string

// CgroupsNoMemory is version 2 without the memory controller.
const (
	CgroupsV2       Cgroups = "v2"
	CgroupsV1       Cgroups = "v1"
	CgroupsNoMemory Cgroups = "no-memory"
)

// Installation is a Kubernetes that a host already has.
type Installation string

// The k3s is stopped, and kubeadm's components hold their ports.
const (
	InstalledK3s     Installation = "k3s"
	InstalledKubeadm Installation = "kubeadm"
)

// Family says which addresses a host has.
type Family string

// The families.
const (
	IPv4      Family = "ipv4"
	IPv6      Family = "ipv6"
	DualStack Family = "dual"
)

// HostOptions describe a host. With only a name and a LAN, it is fit for k3s and admits root by key.
type HostOptions struct {
	// Name is unique in the sandbox. Faults match it, and Name+HostDomain resolves to the host.
	Name string `json:"name"`
	// LAN names a network, which its first host makes. Hosts on different ones never meet.
	LAN      string `json:"lan"`
	Hostname string `json:"hostname,omitempty"`
	// Aliases are further names under HostDomain. Hosts that share one take its connections as a balancer's targets would.
	Aliases []string `json:"aliases,omitempty"`

	// Arch is what `uname -m` prints.
	Arch             string       `json:"arch,omitempty"`
	Cores            int          `json:"cores,omitempty"`
	MemoryMiB        int          `json:"memoryMiB,omitempty"`
	FreeDiskGiB      int          `json:"freeDiskGiB,omitempty"`
	Cgroups          Cgroups      `json:"cgroups,omitempty"`
	NoSystemd        bool         `json:"noSystemd,omitempty"`
	ClockSkewSeconds int          `json:"clockSkewSeconds,omitempty"`
	BusyPorts        []uint16     `json:"busyPorts,omitempty"`
	BusyUDPPorts     []uint16     `json:"busyUDPPorts,omitempty"`
	Installed        Installation `json:"installed,omitempty"`
	// DNF takes the place of apt.
	DNF bool `json:"dnf,omitempty"`
	// LocalMounted makes /usr/local a file system of its own, which systemd has not mounted when it reads its units.
	LocalMounted bool `json:"localMounted,omitempty"`

	Family Family `json:"family,omitempty"`
	// PrivateNetwork adds a second interface, which only the LAN's other such hosts reach.
	PrivateNetwork bool `json:"privateNetwork,omitempty"`
	// Hidden keeps the proxy from the host, so that it needs a bastion.
	Hidden     bool `json:"hidden,omitempty"`
	NoInternet bool `json:"noInternet,omitempty"`

	Port uint16 `json:"port,omitempty"`
	// HostKeyTypes are among ed25519, ecdsa and rsa. The default is the first two.
	HostKeyTypes []string `json:"hostKeyTypes,omitempty"`
	NoForwarding bool     `json:"noForwarding,omitempty"`
	User         string   `json:"user,omitempty"`
	SignIn       SignIn   `json:"signIn,omitempty"`
	Sudo         Sudo     `json:"sudo,omitempty"`
	// AuthorizedKey, TrustedCA and Password are made where they are needed and not given.
	AuthorizedKey string `json:"authorizedKey,omitempty"`
	TrustedCA     string `json:"trustedCA,omitempty"`
	Password      string `json:"password,omitempty"`
	// Passphrase encrypts a private key that the sandbox makes.
	Passphrase string `json:"passphrase,omitempty"`
}

var plainName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)

func (o *HostOptions) fillDefaults() {
	o.Hostname, o.Arch, o.Cgroups = cmp.Or(o.Hostname, o.Name), cmp.Or(o.Arch, "x86_64"), cmp.Or(o.Cgroups, CgroupsV2)
	o.Cores, o.MemoryMiB, o.FreeDiskGiB = cmp.Or(o.Cores, 4), cmp.Or(o.MemoryMiB, 8192), cmp.Or(o.FreeDiskGiB, 80)
	o.Family, o.Port = cmp.Or(o.Family, IPv4), cmp.Or(o.Port, 22)
	o.User, o.SignIn, o.Sudo = cmp.Or(o.User, "root"), cmp.Or(o.SignIn, ByKey), cmp.Or(o.Sudo, SudoNone)
	if len(o.HostKeyTypes) == 0 {
		o.HostKeyTypes = []string{"ed25519", "ecdsa"}
	}
	if o.signsInByPassword() || o.Sudo == SudoPassword {
		o.Password = cmp.Or(o.Password, rand.Text())
	}
}

func (o *HostOptions) signsInByPassword() bool {
	return o.SignIn == ByPassword || o.SignIn == ByKeyboardInteractive
}

func oneOf[T ~string](field string, value T, allowed ...T) error {
	if !slices.Contains(allowed, value) {
		return fmt.Errorf("%s cannot be %q: choose from %q", field, value, allowed)
	}
	return nil
}

func (o *HostOptions) validate() error {
	errs := []error{
		oneOf("cgroups", o.Cgroups, CgroupsV2, CgroupsV1, CgroupsNoMemory),
		oneOf("installed", o.Installed, "", InstalledK3s, InstalledKubeadm),
		oneOf("family", o.Family, IPv4, IPv6, DualStack),
		oneOf("signIn", o.SignIn, ByKey, ByCertificate, ByPassword, ByKeyboardInteractive),
		oneOf("sudo", o.Sudo, SudoNone, SudoNotInstalled, SudoNoPassword, SudoPassword),
	}
	for _, keyType := range o.HostKeyTypes {
		errs = append(errs, oneOf("a host key type", keyType, sshd.KeyTypes...))
	}
	for _, name := range append([]string{o.Name, o.LAN, o.User}, o.Aliases...) {
		if !plainName.MatchString(name) {
			errs = append(errs, fmt.Errorf("%q will not do as a name, lan, user or alias: use lower-case letters, digits and hyphens", name))
		}
	}
	for _, key := range []string{o.AuthorizedKey, o.TrustedCA} {
		if _, err := parsePublicKey(key); key != "" {
			errs = append(errs, err)
		}
	}
	if min(o.Cores, o.MemoryMiB, o.FreeDiskGiB) < 0 {
		errs = append(errs, errors.New("cores, memoryMiB and freeDiskGiB cannot be negative"))
	}
	if slices.Contains(o.heldPorts(), o.Port) {
		errs = append(errs, errors.New("the SSH port cannot be busy"))
	}
	return errors.Join(errs...)
}

func (o *HostOptions) heldPorts() []uint16 {
	ports := slices.Clone(o.BusyPorts)
	if o.Installed == InstalledKubeadm {
		ports = append(ports, 2379, 2380, 6443, 10250)
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

func parsePublicKey(line string) (ssh.PublicKey, error) {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	return key, err
}

func publicKeyLine(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

func newUserKey(passphrase string) (signer ssh.Signer, private string, err error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, "", err
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if passphrase != "" {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(passphrase))
	}
	if err != nil {
		return nil, "", err
	}
	signer, err = ssh.NewSignerFromKey(key)
	return signer, string(pem.EncodeToMemory(block)), err
}

// makeCredentials makes the key or certificate that the options call for and do not bring.
func (h *Host) makeCredentials() error {
	if h.signsInByPassword() || h.SignIn == ByKey && h.AuthorizedKey != "" || h.SignIn == ByCertificate && h.TrustedCA != "" {
		return nil
	}
	key, private, err := newUserKey(h.Passphrase)
	if err != nil {
		return err
	}
	if h.PrivateKey = private; h.SignIn == ByKey {
		h.AuthorizedKey = publicKeyLine(key.PublicKey())
		return nil
	}
	ca, _, err := newUserKey("")
	if err != nil {
		return err
	}
	cert := &ssh.Certificate{
		Key: key.PublicKey(), CertType: ssh.UserCert, KeyId: h.Name, ValidPrincipals: []string{h.User}, ValidBefore: ssh.CertTimeInfinity,
		Permissions: ssh.Permissions{Extensions: map[string]string{"permit-port-forwarding": ""}},
	}
	if err := cert.SignCert(rand.Reader, ca); err != nil {
		return err
	}
	h.TrustedCA, h.Certificate = publicKeyLine(ca.PublicKey()), publicKeyLine(cert)
	return nil
}

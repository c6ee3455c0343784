package sshd

import (
	"cmp"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
)

// The files that sshd reads.
const (
	HostKeyFile        = "/etc/ssh/ssh_host_ed25519_key"
	AuthorizedKeysFile = "/root/.ssh/authorized_keys"
)

// KeyTypes are those that a host key can have.
var KeyTypes = []string{"ed25519", "ecdsa", "rsa"}

// HostKeyFileOf names the host key of a type.
func HostKeyFileOf(keyType string) string { return "/etc/ssh/ssh_host_" + keyType + "_key" }

func newKey(keyType string) (crypto.Signer, error) {
	switch keyType {
	case "ecdsa":
		return ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	case "rsa":
		return rsa.GenerateKey(rand.Reader, 2048)
	}
	_, key, err := ed25519.GenerateKey(nil)
	return key, err
}

// readHostKeys fails only if no key can be used.
func readHostKeys(d *disk.Disk) (keys []ssh.Signer, err error) {
	for _, keyType := range KeyTypes {
		key, problem := readPrivateKey(d, HostKeyFileOf(keyType))
		if err = cmp.Or(err, problem); problem == nil {
			keys = append(keys, key)
		}
	}
	if keys == nil {
		return nil, err
	}
	return keys, nil
}

// NewKeyFiles makes a key of one of the KeyTypes, and returns its two files.
func NewKeyFiles(keyType, name, comment string) (map[string]disk.File, error) {
	key, err := newKey(keyType)
	if err != nil {
		return nil, err
	}
	block, err := ssh.MarshalPrivateKey(key, comment)
	if err != nil {
		return nil, err
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		return nil, err
	}
	public := strings.TrimSuffix(string(ssh.MarshalAuthorizedKey(signer.PublicKey())), "\n") + " " + comment + "\n"
	return map[string]disk.File{
		name:          {Mode: 0o600, Data: pem.EncodeToMemory(block)},
		name + ".pub": {Mode: 0o644, Data: []byte(public)},
	}, nil
}

func readPrivateKey(d *disk.Disk, name string) (ssh.Signer, error) {
	f, err := d.Get(name)
	switch {
	case err != nil:
		return nil, err
	case f.Mode&0o077 != 0:
		return nil, fmt.Errorf("permissions %04o for '%s' are too open", f.Mode.Perm(), name)
	case !strings.HasSuffix(string(f.Data), "\n"):
		// OpenSSH insists on the final newline, and Go does not.
		return nil, fmt.Errorf("%s: invalid format", name)
	}
	return ssh.ParsePrivateKey(f.Data)
}

// Keygen is ssh-keygen: it makes an Ed25519 key, or prints a public key.
func Keygen(_ context.Context, p *shell.Process) error {
	flags, err := p.Parse("q y t= N= C= f=", 0)
	if err != nil {
		return err
	}
	if !flags.Has("f") || len(flags.Operands) > 0 {
		return errors.New("name the key file with -f")
	}
	name := p.Path(flags.Value("f", ""))
	if flags.Has("y") {
		signer, err := readPrivateKey(p.Disk, name)
		if err != nil {
			return p.Fail(255, "Load key: %v", err)
		}
		return p.Printf("%s", ssh.MarshalAuthorizedKey(signer.PublicKey()))
	}
	switch {
	case flags.Value("t", "ed25519") != "ed25519" || flags.Value("N", "prompt") != "":
		return errors.New("only -t ed25519 -N '' is simulated")
	case p.Disk.Exists(name):
		return p.Fail(1, "%s already exists.\nOverwrite (y/n)?", name)
	}
	files, err := NewKeyFiles("ed25519", name, flags.Value("C", "root"))
	if err != nil {
		return err
	}
	// Writing first fails where the folder is missing; Put would make it.
	if err := p.Disk.Write(name+".pub", nil, 0o644); err != nil {
		return err
	}
	if err := p.Disk.Put(files); err != nil || flags.Has("q") {
		return err
	}
	return p.Printf("Generating public/private ed25519 key pair.\nYour identification has been saved in %s\n", name)
}

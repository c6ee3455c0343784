package cloudinit

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
	"github.com/k3yard/k3yard/internal/sandbox/machine/sshd"
)

// config is the part of cloud-config that is simulated.
type config struct {
	// DisableRoot is on by default in an image that has a user of its own.
	DisableRoot *bool `yaml:"disable_root"`
	// A new machine has no password and no host keys, so these two change nothing.
	PasswordAuth bool `yaml:"ssh_pwauth"`
	DeleteKeys   bool `yaml:"ssh_deletekeys"`

	HostKeys struct {
		Private string `yaml:"ed25519_private"`
		Public  string `yaml:"ed25519_public"`
	} `yaml:"ssh_keys"`
	AuthorizedKeys []string    `yaml:"ssh_authorized_keys"`
	WriteFiles     []writeFile `yaml:"write_files"`
	Commands       []command   `yaml:"runcmd"`
}

type writeFile struct {
	Path        string    `yaml:"path"`
	Content     string    `yaml:"content"`
	Encoding    string    `yaml:"encoding"`
	Owner       string    `yaml:"owner"`
	Permissions yaml.Node `yaml:"permissions"`
}

// command is a line of the runcmd script.
type command string

func (c *command) UnmarshalYAML(node *yaml.Node) error {
	if node.Tag == "!!str" {
		*c = command(node.Value)
		return nil
	}
	invalid := fmt.Errorf("line %d: a runcmd entry is a string or a list of strings", node.Line)
	if node.Kind != yaml.SequenceNode {
		return invalid
	}
	var words []string
	for _, item := range node.Content {
		if item.Tag != "!!str" {
			return invalid
		}
		words = append(words, "'"+strings.ReplaceAll(item.Value, "'", `'\''`)+"'")
	}
	*c = command(strings.Join(words, " "))
	return nil
}

func parse(userData string) (config, error) {
	var c config
	if userData == "" {
		return c, nil
	}
	if header, _, _ := strings.Cut(userData, "\n"); strings.TrimSpace(header) != "#cloud-config" {
		return c, errors.New("the user data does not start with #cloud-config")
	}
	decoder := yaml.NewDecoder(strings.NewReader(userData))
	decoder.KnownFields(true)
	if err := decoder.Decode(&c); err != nil && !errors.Is(err, io.EOF) {
		return c, fmt.Errorf("invalid cloud-config: %w", err)
	}
	return c, nil
}

const rootRefusal = `no-port-forwarding,command="echo 'Please login as another user than root.';exit 142" `

// files returns everything that the configuration puts on the disk.
func (c config) files(user string, cloudKeys []string) (map[string]disk.File, error) {
	files, err := sshd.NewKeyFiles("ed25519", sshd.HostKeyFile, "root")
	if err != nil {
		return nil, err
	}
	if c.HostKeys.Private != "" {
		files[sshd.HostKeyFile] = disk.File{Mode: 0o600, Data: []byte(c.HostKeys.Private)}
		files[sshd.HostKeyFile+".pub"] = disk.File{Mode: 0o644, Data: []byte(c.HostKeys.Public)}
	}
	var forUser, forRoot, script bytes.Buffer
	for _, key := range append(c.AuthorizedKeys, cloudKeys...) {
		if c.DisableRoot == nil && user != "" || c.DisableRoot != nil && *c.DisableRoot {
			forRoot.WriteString(rootRefusal)
		}
		forRoot.WriteString(strings.TrimSpace(key) + "\n")
		forUser.WriteString(strings.TrimSpace(key) + "\n")
	}
	files[sshd.AuthorizedKeysFile] = disk.File{Mode: 0o600, Data: forRoot.Bytes()}
	if user != "" {
		files[sshd.AuthorizedKeys(user)] = disk.File{Mode: 0o600, Owner: user, Data: forUser.Bytes()}
	}

	// Without set -e, only the last command decides the script's status.
	script.WriteString("#!/bin/sh\n")
	for _, line := range c.Commands {
		script.WriteString(string(line) + "\n")
	}
	files[scriptFile] = disk.File{Mode: 0o700, Data: script.Bytes()}

	for _, w := range c.WriteFiles {
		if files[w.Path], err = w.file(); err != nil {
			return nil, fmt.Errorf("write_files: %s: %w", w.Path, err)
		}
	}
	return files, nil
}

func (w writeFile) file() (disk.File, error) {
	if !path.IsAbs(w.Path) || (w.Owner != "" && w.Owner != "root:root" && w.Owner != "root") {
		return disk.File{}, errors.New("the path must be absolute and the owner root")
	}
	mode := uint64(0o644)
	if !w.Permissions.IsZero() {
		var err error
		if mode, err = strconv.ParseUint(w.Permissions.Value, 8, 9); err != nil || w.Permissions.Tag != "!!str" {
			return disk.File{}, errors.New("permissions must be an octal number in quotes")
		}
	}
	data, err := w.decode()
	return disk.File{Mode: fs.FileMode(mode), Data: data}, err
}

func (w writeFile) decode() ([]byte, error) {
	switch w.Encoding {
	case "", "text/plain":
		return []byte(w.Content), nil
	case "b64", "base64":
		return base64.StdEncoding.DecodeString(w.Content)
	case "gz+b64", "gz+base64", "gzip+b64", "gzip+base64":
		reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(w.Content)))
		if err != nil {
			return nil, err
		}
		return io.ReadAll(reader)
	}
	return nil, fmt.Errorf("unknown encoding %q", w.Encoding)
}

// Package k3sconfig reads and checks what a machine gives to k3s: its
// configuration, tokens and certificate authorities. The sandbox and the lab
// share it. It is stricter than k3s, which only warns about an unknown key.
//
// Every fs.FS here is a machine's root, such as os.DirFS("/").
package k3sconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Role is the subcommand that k3s runs as.
type Role string

// The two roles.
const (
	Server Role = "server"
	Agent  Role = "agent"
)

// Where k3s keeps things.
const (
	File    = "/etc/rancher/k3s/config.yaml"
	DataDir = "/var/lib/rancher/k3s"
	TLSDir  = DataDir + "/server/tls"
	// WALDir exists once a server holds etcd data.
	WALDir = DataDir + "/server/db/etcd/member/wal"
)

// Launch is how k3s was called. Args and Getenv are optional.
type Launch struct {
	Product Product
	Role    Role
	Args    []string // after the subcommand
	Getenv  func(string) string
}

// Config is a checked configuration with k3s's defaults filled in.
type Config struct {
	Role Role
	// Server is the cluster to join, or nil.
	Server *url.URL
	// Token and AgentToken are zero when not configured.
	Token      Token
	AgentToken Token

	// NodeName is empty where the hostname applies.
	NodeName        string
	NodeIPs         []netip.Addr
	NodeExternalIPs []netip.Addr
	FlannelIface    string
	Labels          map[string]string
	Taints          []string // key[=value]:Effect
	KubeletArgs     []string
	Registries      Registries

	// The rest concerns servers only.
	ClusterInit bool
	// ClusterReset asks for a cluster of one, from RestorePath if that is set.
	ClusterReset bool
	RestorePath  string
	// AdvertiseAddress falls back to the external and then the node address,
	// and is zero if none of the three is configured.
	AdvertiseAddress netip.Addr
	TLSSANs          []string
	Disable          []string
	Critical         Critical

	settings settings
}

// Load reads the environment, config.yaml, config.yaml.d and the arguments, in
// rising order of precedence.
func Load(root fs.FS, launch Launch) (*Config, error) {
	if launch.Role != Server && launch.Role != Agent {
		return nil, fmt.Errorf("no such command: %q", launch.Role)
	}
	root = launch.Product.View(root)
	s := settings{product: launch.Product, role: launch.Role, values: map[string][]string{}}
	if launch.Getenv != nil {
		if err := s.readEnv(launch.Getenv); err != nil {
			return nil, err
		}
	}
	if err := s.readFiles(root); err != nil {
		return nil, err
	}
	if err := s.readArgs(launch.Args); err != nil {
		return nil, err
	}
	c := &Config{
		Role:         launch.Role,
		NodeName:     strings.ToLower(s.text("node-name", "")),
		FlannelIface: s.text("flannel-iface", ""),
		Taints:       s.split("node-taint"),
		KubeletArgs:  s.values["kubelet-arg"],
		ClusterInit:  s.flag("cluster-init"),
		ClusterReset: s.flag("cluster-reset"),
		RestorePath:  s.text("cluster-reset-restore-path", ""),
		TLSSANs:      s.split("tls-san"),
		Disable:      s.split("disable"),
		settings:     s,
	}
	err := errors.Join(c.readJoin(root), c.readAddresses(), c.readNode(), c.readRegistries(root), c.readCritical(), c.checkReset(), c.checkKubelet(), c.refuseUnsupported())
	if err == nil && launch.Product == RKE2 {
		err = c.applyRKE2()
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Values returns what was configured for any key, such as "kube-apiserver-arg".
func (c *Config) Values(key string) []string {
	return slices.Clone(c.settings.values[key])
}

// ExternalCloud reports whether the kubelet waits for a cloud controller.
func (c *Config) ExternalCloud() bool {
	return slices.ContainsFunc(c.KubeletArgs, func(arg string) bool {
		return strings.TrimLeft(arg, "-") == "cloud-provider=external"
	})
}

func (c *Config) readJoin(root fs.FS) (err error) {
	if c.Token, err = c.readToken(root, "token"); err != nil {
		return err
	}
	if c.AgentToken, err = c.readToken(root, "agent-token"); err != nil {
		return err
	}
	raw := c.settings.text("server", "")
	if raw == "" {
		if c.Role == Agent {
			return errors.New("--server is required")
		}
		return nil
	}
	c.Server, err = url.Parse(raw)
	if err != nil || c.Server.Scheme != "https" || c.Server.Hostname() == "" {
		return fmt.Errorf("only https:// URLs are supported, invalid scheme: %s", raw)
	}
	if c.Token.Password == "" {
		return errors.New("--token is required")
	}
	return nil
}

func (c *Config) readToken(root fs.FS, key string) (Token, error) {
	raw := c.settings.text(key, "")
	if file := c.settings.text(key+"-file", ""); file != "" {
		data, err := fs.ReadFile(root, rel(file))
		if err != nil {
			return Token{}, fmt.Errorf("failed to read %s-file: %w", key, err)
		}
		return ParseToken(strings.TrimSpace(string(data)))
	}
	if raw == "" {
		return Token{}, nil
	}
	return ParseToken(raw)
}

func (c *Config) readAddresses() error {
	var nodeErr, externalErr error
	c.NodeIPs, nodeErr = parseEach(c.settings, "node-ip", netip.ParseAddr)
	c.NodeExternalIPs, externalErr = parseEach(c.settings, "node-external-ip", netip.ParseAddr)
	advertised, err := parseEach(c.settings, "advertise-address", netip.ParseAddr)
	if all := slices.Concat(advertised, c.NodeExternalIPs, c.NodeIPs); len(all) > 0 {
		c.AdvertiseAddress = all[0]
	}
	return errors.Join(nodeErr, externalErr, err)
}

func (c *Config) checkReset() error {
	switch {
	case c.RestorePath != "" && !c.ClusterReset:
		return errors.New("invalid flag use; --cluster-reset required with --cluster-reset-restore-path")
	case c.ClusterReset && c.Server != nil:
		return errors.New("cannot perform cluster-reset while server URL is set - remove server from configuration before resetting")
	}
	return nil
}

// Text returns what was configured for a key with one value, or the fallback.
func (c *Config) Text(key, fallback string) string { return c.settings.text(key, fallback) }

// Flag reports whether a boolean key is on.
func (c *Config) Flag(key string) bool { return c.settings.flag(key) }

// refuseUnsupported fails on real settings that the stand-ins cannot honour,
// since ignoring one would pass a test that a real machine fails.
func (c *Config) refuseUnsupported() error {
	for _, fixed := range [][2]string{
		{"config", c.settings.product.Path(File)}, {"data-dir", c.settings.product.Path(DataDir)}, {"https-listen-port", "6443"},
		{"datastore-endpoint", ""}, {"with-node-id", "false"},
		{"disable-etcd", "false"}, {"disable-apiserver", "false"}, {"disable-agent", "false"},
	} {
		if c.settings.text(fixed[0], fixed[1]) != fixed[1] {
			return fmt.Errorf("this stand-in for k3s does not support --%s", fixed[0])
		}
	}
	return nil
}

func parseEach[T any](s settings, key string, parse func(string) (T, error), fallback ...string) ([]T, error) {
	var parsed []T
	for _, item := range s.split(key, fallback...) {
		value, err := parse(item)
		if err != nil {
			return nil, fmt.Errorf("invalid %s: %w", key, err)
		}
		parsed = append(parsed, value)
	}
	return parsed, nil
}

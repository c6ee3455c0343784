package rescue

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/pki"
)

const (
	configFile     = "ssh_config"
	knownHostsFile = "known_hosts"
	clusterKeyFile = "id_ed25519"
	proxyCAFile    = "proxy-ca.crt"
	hostsFolder    = "hosts/"
	// ProxyCommandName is the command of k3yard's that takes ssh through a CONNECT proxy.
	ProxyCommandName = "rescue-proxy"
)

// ssh expands patterns and tokens in these, and hands some to a shell, so they are held to what it leaves alone.
var (
	plainName    = regexp.MustCompile(`^\w[\w.-]*$`)
	plainAddress = regexp.MustCompile(`^[\w:][\w.:-]*$`)
	plainUser    = regexp.MustCompile(`^\w[\w.@\\$-]*$`)
	plainWord    = regexp.MustCompile(`^[\w./:@=-]+$`)
)

func (m *machine) writable() bool {
	address, _, _ := net.SplitHostPort(m.Address)
	return plainName.MatchString(m.alias) && plainAddress.MatchString(address) && plainUser.MatchString(m.User) &&
		(m.host == "" || plainName.MatchString(m.host)) && !slices.ContainsFunc(m.HostKeys, func(key string) bool { return hostKeyLine(key) == "" })
}

func hostKeyLine(text string) string {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text))
	if err != nil {
		return ""
	}
	return pki.AuthorizedKey(key)
}

// keyFile is empty unless the kit has a key for the machine.
func (m *machine) keyFile() string {
	switch {
	case m.Secret.PrivateKey == "":
		return ""
	case m.host == "":
		return clusterKeyFile
	}
	return hostsFolder + m.host + ".key"
}

// sshFiles name each other by relative paths, so the folder can be moved and its own path needs no quoting.
// Program is the path of k3yard, or empty for files that are to work without it where they can.
func (k *Kit) sshFiles(program string) ([]File, error) {
	route, err := k.account.Route()
	if err != nil {
		return nil, err
	}
	var files []File
	var proxy, proxyCA string
	if route.Proxy != nil {
		if route.Proxy.Scheme == "https" && k.account.CA != "" {
			files, proxyCA = append(files, File{proxyCAFile, []byte(k.account.CA + "\n")}), " "+proxyCAFile
		}
		proxy = proxyCommand(route.Proxy, program) + proxyCA
	}
	var config, known bytes.Buffer
	config.WriteString("# Use this from its own folder: ssh -F " + configFile + " NAME\n\n")
	for _, m := range k.machines {
		m.writeConfig(&config, proxy)
		for _, key := range m.HostKeys {
			fmt.Fprintln(&known, m.alias, hostKeyLine(key))
		}
		secrets, err := m.secretFiles()
		if err != nil {
			return nil, fmt.Errorf("read the SSH key of %s: %w", m.alias, err)
		}
		for _, secret := range secrets {
			if !slices.ContainsFunc(files, func(f File) bool { return f.Name == secret.Name }) {
				files = append(files, secret)
			}
		}
	}
	config.WriteString(`Host *
  UserKnownHostsFile ` + knownHostsFile + `
  GlobalKnownHostsFile /dev/null
  StrictHostKeyChecking yes
  CheckHostIP no
  UpdateHostKeys no
  ExitOnForwardFailure yes
  ServerAliveInterval 15
`)
	return append(files, File{configFile, config.Bytes()}, File{knownHostsFile, known.Bytes()}), nil
}

func (m *machine) writeConfig(config *bytes.Buffer, proxy string) {
	set := func(keyword, value string) { fmt.Fprintln(config, " ", keyword, value) }
	address, port, _ := net.SplitHostPort(m.Address)
	fmt.Fprintln(config, "Host", m.alias)
	set("HostName", address)
	set("Port", port)
	set("User", strings.ReplaceAll(m.User, `\`, `\\`))
	// Clouds hand an address to another machine, so keys go by name.
	set("HostKeyAlias", m.alias)
	if key := m.keyFile(); key != "" {
		set("IdentityFile", key)
		set("IdentitiesOnly", "yes")
		if m.Secret.Certificate != "" {
			set("CertificateFile", key+"-cert.pub")
		}
	} else if m.Secret.Password != "" {
		set("PreferredAuthentications", "password,keyboard-interactive")
	}
	if m.via != nil {
		set("ProxyJump", m.via.alias)
	} else if proxy != "" {
		set("ProxyCommand", proxy)
	}
	config.WriteString("\n")
}

func (m *machine) secretFiles() ([]File, error) {
	var files []File
	add := func(name, line string) {
		if line != "" {
			files = append(files, File{name, []byte(line + "\n")})
		}
	}
	if m.Secret.PrivateKey != "" {
		// OpenSSH does not read every form in which a key can be pasted.
		key, err := ssh.ParseRawPrivateKey([]byte(m.Secret.PrivateKey))
		if err != nil {
			return nil, err
		}
		block, err := ssh.MarshalPrivateKey(key, "")
		if err != nil {
			return nil, err
		}
		files = append(files, File{m.keyFile(), pem.EncodeToMemory(block)})
		add(m.keyFile()+"-cert.pub", m.Secret.Certificate)
	}
	add(hostsFolder+m.host+".password", m.Secret.Password)
	add(hostsFolder+m.host+".sudo-password", m.Secret.SudoPassword)
	return files, nil
}

// proxyCommand uses OpenBSD's nc where k3yard is not to be needed. That speaks no TLS to a proxy.
func proxyCommand(proxy *url.URL, program string) string {
	word := func(text string) string { return strings.ReplaceAll(shellWord(text), "%", "%%") }
	if program == "" && proxy.Scheme == "http" {
		address := proxy.Host
		if proxy.Port() == "" {
			address = net.JoinHostPort(proxy.Hostname(), "80")
		}
		return "nc -X connect -x " + word(address) + " '%h' '%p'"
	}
	if program == "" || strings.ContainsFunc(program, unicode.IsControl) {
		program = "k3yard"
	}
	return word(program) + " " + ProxyCommandName + " " + word(proxy.Scheme+"://"+proxy.Host) + " '%h' '%p'"
}

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

package cluster

import (
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// Credentials are all that k3yard takes from a kubeconfig. The server and the CA are the spec's.
type Credentials struct {
	// Certificate is nil, or Token empty, if the kubeconfig has only the other.
	Certificate *tls.Certificate
	Token       string
}

type kubeconfigFile struct {
	Current  string `yaml:"current-context"`
	Contexts []struct {
		Name    string
		Context struct{ Cluster, User string }
	}
	Clusters []kubeconfigEntry
	Users    []kubeconfigEntry
}

// kubeconfigEntry keeps every key, so that none is passed over unseen.
type kubeconfigEntry struct {
	Name          string
	Cluster, User map[string]yaml.Node
}

var (
	harmlessKeys = []string{"server", "certificate-authority-data", "client-certificate-data", "client-key-data", "token", "extensions", "disable-compression"}
	refusedKeys  = map[string]string{
		"exec":                     "k3yard runs no program to get credentials",
		"auth-provider":            "k3yard asks no provider for credentials",
		"insecure-skip-tls-verify": "k3yard always checks the CA",
		"certificate-authority":    readsNoFile, "client-certificate": readsNoFile, "client-key": readsNoFile, "tokenFile": readsNoFile,
	}
)

const readsNoFile = "k3yard reads no file. `kubectl config view --raw --flatten --minify` embeds certificates"

// ReadKubeconfig takes the embedded credentials of the current context. Its errors continue "The secret", and quote no value.
func (e *External) ReadKubeconfig(text string) (Credentials, error) {
	var file kubeconfigFile
	if yaml.Unmarshal([]byte(text), &file) != nil || len(file.Contexts) == 0 {
		return Credentials{}, errors.New("does not hold a kubeconfig with a context")
	}
	var server, user kubeconfigEntry
	for _, context := range file.Contexts {
		if context.Name == file.Current || file.Current == "" && len(file.Contexts) == 1 {
			server, _ = find(file.Clusters, func(entry kubeconfigEntry) bool { return entry.Name == context.Context.Cluster })
			user, _ = find(file.Users, func(entry kubeconfigEntry) bool { return entry.Name == context.Context.User })
		}
	}
	if server.Cluster == nil || user.User == nil {
		return Credentials{}, errors.New("holds a kubeconfig whose current-context does not lead to a cluster and a user")
	}
	for _, keys := range []map[string]yaml.Node{server.Cluster, user.User} {
		if err := refuseKeys(keys); err != nil {
			return Credentials{}, err
		}
	}
	if err := e.requireSameServer(server.Cluster); err != nil {
		return Credentials{}, err
	}
	return readCredentials(user.User)
}

func refuseKeys(keys map[string]yaml.Node) error {
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		value := keys[key]
		unset := value.Kind == yaml.ScalarNode && (value.Value == "" || value.Value == "false" || value.Tag == "!!null")
		switch why, known := refusedKeys[key]; {
		case unset || slices.Contains(harmlessKeys, key):
		case known:
			return fmt.Errorf("holds a kubeconfig with %s, and %s", key, why)
		default:
			return fmt.Errorf("holds a kubeconfig with %s, and k3yard takes only an embedded client certificate or token", Quote(key))
		}
	}
	return nil
}

func (e *External) requireSameServer(keys map[string]yaml.Node) error {
	if e.Endpoint != "" && tidyEndpoint(keys["server"].Value) != e.Endpoint {
		return fmt.Errorf("holds a kubeconfig whose server is not %s. Change its server to that", e.Endpoint)
	}
	pinned := e.authorities()
	theirs, err := readAuthorities(keys["certificate-authority-data"].Value)
	if err != nil || len(pinned) > 0 && !slices.ContainsFunc(theirs, pinned[0].Equal) {
		return errors.New("holds a kubeconfig whose certificate-authority-data is not controlPlane.external.ca")
	}
	return nil
}

func readCredentials(keys map[string]yaml.Node) (Credentials, error) {
	credentials := Credentials{Token: strings.TrimSpace(keys["token"].Value)}
	if strings.ContainsFunc(credentials.Token, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsPrint(r) }) {
		return Credentials{}, errors.New("holds a kubeconfig whose token has a line break or an unusual character")
	}
	certificate, _ := base64.StdEncoding.DecodeString(keys["client-certificate-data"].Value) // What is cut short does not load.
	key, _ := base64.StdEncoding.DecodeString(keys["client-key-data"].Value)
	if pair, err := tls.X509KeyPair(certificate, key); err == nil {
		credentials.Certificate = &pair
	} else if credentials.Token == "" || credentials.Token == "REDACTED" {
		return Credentials{}, errors.New("holds a kubeconfig with neither a token nor a client certificate and its key. kubectl prints them only with --raw")
	}
	return credentials, nil
}

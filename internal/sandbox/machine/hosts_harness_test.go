package machine_test

import (
	"net"
	"strconv"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

func (s *site) addHost(options machine.HostOptions) machine.HostStatus {
	s.Helper()
	if options.LAN == "" {
		options.LAN = "home"
	}
	h, err := s.Hosts().Add(options)
	require.NoError(s, err)
	return h
}

func sshAddress(h machine.HostStatus) string {
	return net.JoinHostPort(h.Address.String(), strconv.Itoa(int(h.Port)))
}

// credentials are those that the sandbox made for a host.
func (s *site) credentials(h machine.HostStatus) ssh.AuthMethod {
	switch h.SignIn {
	case machine.ByPassword:
		return ssh.Password(h.Password)
	case machine.ByKeyboardInteractive:
		return ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) ([]string, error) {
			return []string{h.Password}[:len(questions)], nil
		})
	case machine.ByKey, machine.ByCertificate:
	}
	signer, err := ssh.ParsePrivateKey([]byte(h.PrivateKey))
	if h.Passphrase != "" {
		require.Error(s, err)
		signer, err = ssh.ParsePrivateKeyWithPassphrase([]byte(h.PrivateKey), []byte(h.Passphrase))
	}
	require.NoError(s, err)
	if h.Certificate != "" {
		signer, err = ssh.NewCertSigner(s.publicKey(h.Certificate).(*ssh.Certificate), signer)
		require.NoError(s, err)
	}
	return ssh.PublicKeys(signer)
}

func (s *site) publicKey(line string) ssh.PublicKey {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	require.NoError(s, err)
	return key
}

func (s *site) signInOver(conn net.Conn, h machine.HostStatus, auth ssh.AuthMethod) (*guest, error) {
	key := s.publicKey(h.HostKey)
	config := &ssh.ClientConfig{User: h.User, Auth: []ssh.AuthMethod{auth}, HostKeyCallback: ssh.FixedHostKey(key), HostKeyAlgorithms: []string{key.Type()}}
	client, channels, requests, err := ssh.NewClientConn(conn, h.Name, config)
	if err != nil {
		return nil, err
	}
	return &guest{site: s, Client: ssh.NewClient(client, channels, requests)}, nil
}

func (s *site) signIn(h machine.HostStatus, auth ssh.AuthMethod) (*guest, error) {
	conn, err := s.Hosts().Dial(s.Context(), sshAddress(h))
	if err != nil {
		return nil, err
	}
	return s.signInOver(conn, h, auth)
}

func (s *site) enter(h machine.HostStatus) *guest {
	s.Helper()
	g, err := s.signIn(h, s.credentials(h))
	require.NoError(s, err)
	return g
}

func (s *site) hostNow(name string) machine.HostStatus {
	h, err := s.Hosts().Get(name)
	require.NoError(s, err)
	return h
}

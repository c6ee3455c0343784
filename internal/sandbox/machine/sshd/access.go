package sshd

import (
	"bytes"
	"cmp"
	"errors"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
)

// Access says who may sign in, and how. The zero value admits root by key.
type Access struct {
	User string
	// AlsoRoot admits root by key, beside User.
	AlsoRoot bool
	// Password, if set, is taken by the password method, or with Interactive by keyboard-interactive alone.
	Password    string
	Interactive bool
	// TrustedCA, if set, signs users' certificates.
	TrustedCA    ssh.PublicKey
	NoForwarding bool
}

// Counts are what a server has seen.
type Counts struct {
	// Logins are the authenticated connections, and Attempts all the credentials that were tried.
	Logins, Attempts atomic.Int64
}

const (
	forceCommand = "force-command"
	noForwarding = "no-port-forwarding"
)

var errDenied = errors.New("permission denied")

func (a Access) user() string { return cmp.Or(a.User, "root") }

func (s *Server) authentication() *ssh.ServerConfig {
	config := &ssh.ServerConfig{
		ServerVersion:     "SSH-2.0-OpenSSH_9.6p1 Ubuntu",
		PublicKeyCallback: s.authorize,
		AuthLogCallback: func(_ ssh.ConnMetadata, method string, err error) {
			if method != "none" {
				s.Counts.Attempts.Add(1)
			}
			if err == nil {
				s.Counts.Logins.Add(1)
			}
		},
	}
	switch {
	case s.Access.Interactive:
		config.KeyboardInteractiveCallback = s.Access.askPassword
	case s.Access.Password != "":
		config.PasswordCallback = s.Access.checkPassword
	}
	return config
}

func (a Access) checkPassword(conn ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
	if conn.User() != a.user() || string(password) != a.Password {
		return nil, errDenied
	}
	return &ssh.Permissions{}, nil
}

// askPassword ends with a round of no questions, as PAM does.
func (a Access) askPassword(conn ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
	answers, err := ask("", "", []string{"Password: "}, []bool{false})
	if err != nil {
		return nil, err
	}
	granted, err := a.checkPassword(conn, []byte(answers[0]))
	if err == nil {
		_, err = ask("", "", nil, nil)
	}
	return granted, err
}

// checkCertificate wants the user among the principals, as TrustedUserCAKeys does.
func (a Access) checkCertificate(conn ssh.ConnMetadata, cert *ssh.Certificate) (*ssh.Permissions, error) {
	if a.TrustedCA == nil || len(cert.ValidPrincipals) == 0 {
		return nil, errDenied
	}
	checker := ssh.CertChecker{
		SupportedCriticalOptions: []string{forceCommand},
		IsUserAuthority:          func(ca ssh.PublicKey) bool { return bytes.Equal(ca.Marshal(), a.TrustedCA.Marshal()) },
	}
	if _, err := checker.Authenticate(conn, cert); err != nil {
		return nil, err
	}
	granted := &ssh.Permissions{CriticalOptions: cert.CriticalOptions}
	if _, permitted := cert.Extensions["permit-port-forwarding"]; !permitted {
		granted.Extensions = map[string]string{noForwarding: ""}
	}
	return granted, nil
}

// AuthorizedKeys names the file with a user's keys.
func AuthorizedKeys(user string) string { return shell.Home(user) + "/.ssh/authorized_keys" }

func (s *Server) authorize(conn ssh.ConnMetadata, offered ssh.PublicKey) (*ssh.Permissions, error) {
	asRoot := conn.User() == "root"
	if conn.User() != s.Access.user() && (!asRoot || !s.Access.AlsoRoot) {
		return nil, errDenied
	}
	if cert, ok := offered.(*ssh.Certificate); ok {
		return s.Access.checkCertificate(conn, cert)
	}
	f, err := s.System.Disk.Get(AuthorizedKeys(conn.User()))
	// sshd reads the file as the user.
	if err != nil || f.Mode&0o022 != 0 || !asRoot && !s.System.Disk.As(conn.User()).Permits(f, disk.MayRead) {
		return nil, errDenied
	}
	for rest := f.Data; ; {
		key, _, options, next, err := ssh.ParseAuthorizedKey(rest)
		if err != nil {
			return nil, err
		}
		if rest = next; bytes.Equal(key.Marshal(), offered.Marshal()) {
			return readOptions(options)
		}
	}
}

func readOptions(options []string) (granted *ssh.Permissions, err error) {
	granted = &ssh.Permissions{CriticalOptions: map[string]string{}, Extensions: map[string]string{}}
	for _, option := range options {
		if command, ok := strings.CutPrefix(option, "command="); ok {
			granted.CriticalOptions[forceCommand], err = strconv.Unquote(command)
		}
		if option == noForwarding || option == "restrict" {
			granted.Extensions[noForwarding] = ""
		}
	}
	return granted, err
}

package remote

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/crypto/ssh"
)

// Root is the user who needs no sudo.
const Root = "root"

// Target is a machine, and the way into it.
type Target struct {
	// Name tells the machines of a pool apart.
	Name string
	Login
	// Bastion, unless nil, is signed in to first, and opens the connection to the machine.
	Bastion *Login
}

// Login is one SSH server and an account there.
type Login struct {
	// Address is host:port.
	Address string
	User    string
	// HostKeys are those that the server may present, as "type base64".
	HostKeys []string
	Secret   Secret
}

// Secret opens an account: a key, which may have a certificate, or a password.
type Secret struct {
	// PrivateKey is PEM without a passphrase, and Certificate a line as in a -cert.pub file.
	PrivateKey  string `json:"privateKey,omitempty"`
	Certificate string `json:"certificate,omitempty"`
	Password    string `json:"password,omitempty"`
	// SudoPassword is what sudo is told if it asks. If it is empty, Password is.
	SudoPassword string `json:"sudoPassword,omitempty"`
}

func (s Secret) methods() ([]ssh.AuthMethod, error) {
	if s.PrivateKey == "" {
		return []ssh.AuthMethod{ssh.Password(s.Password), ssh.KeyboardInteractive(s.answer)}, nil
	}
	signer, err := ssh.ParsePrivateKey([]byte(s.PrivateKey))
	if err == nil && s.Certificate != "" {
		signer, err = certified(signer, s.Certificate)
	}
	if err != nil {
		return nil, fmt.Errorf("read the SSH key: %w", err)
	}
	return []ssh.AuthMethod{ssh.PublicKeys(signer)}, nil
}

// answer serves servers that ask for the password through PAM. It gives it to no question that would show it.
func (s Secret) answer(_, _ string, questions []string, shown []bool) ([]string, error) {
	if len(questions) > 1 || slices.Contains(shown, true) {
		return nil, fmt.Errorf("%w: it asks for more than a password", ErrSignIn)
	}
	return slices.Repeat([]string{s.Password}, len(questions)), nil
}

func certified(signer ssh.Signer, line string) (ssh.Signer, error) {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	if err != nil {
		return nil, err
	}
	certificate, ok := key.(*ssh.Certificate)
	if !ok {
		return nil, errors.New("its certificate is a plain key")
	}
	return ssh.NewCertSigner(certificate, signer)
}

package cluster

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const pinnedPrefix = "K10"

var (
	bootstrapPattern = regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}$`)
	pinnedPattern    = regexp.MustCompile(`^K10([0-9a-f]{64})?::(.+)$`)
	// These two read what `kubeadm token create --print-join-command` prints.
	commandToken = regexp.MustCompile(`^(?:sudo\s+)?kubeadm\s+join\s(?s:.*)--token[=\s]+(\S+)`)
	commandPin   = regexp.MustCompile(`sha256:[0-9a-f]{64}`)
)

// JoinToken is what lets a worker into an external control plane.
type JoinToken struct {
	// Secret is a bootstrap token, or else the password of k3s's or RKE2's agents.
	Secret    string
	Bootstrap bool
}

// JoinUser is whom an agent signs in as, whichever user its token names.
const JoinUser = "node"

// Pinned is the token in the form with which k3s and RKE2 check the CA.
func (t JoinToken) Pinned(e *External) string {
	if t.Bootstrap {
		return pinnedPrefix + e.TokenHash() + "::" + t.Secret
	}
	return pinnedPrefix + e.TokenHash() + "::" + JoinUser + ":" + t.Secret
}

// ReadJoinToken refuses a token that is made for another CA. Its errors continue "The secret", and quote nothing.
func (s *Spec) ReadJoinToken(text string) (JoinToken, error) {
	e, text := s.ControlPlane.External, strings.TrimSpace(text)
	pins := e.KeyPins() // Without any, the CA has a problem of its own.
	errOtherCA := errors.New("holds a token for another CA than controlPlane.external.ca: its hash disagrees")
	if s.Kubernetes.Distribution == Kubeadm {
		if command := commandToken.FindStringSubmatch(text); command != nil {
			if pin := commandPin.FindString(text); pin != "" && len(pins) > 0 && !slices.Contains(pins, pin) {
				return JoinToken{}, errOtherCA
			}
			text = command[1]
		}
		if !bootstrapPattern.MatchString(text) {
			return JoinToken{}, errors.New("does not hold a bootstrap token, such as `kubeadm token create` prints: 6 and 16 letters or digits, with a dot between")
		}
		return JoinToken{Secret: text, Bootstrap: true}, nil
	}
	errNoToken := errors.New("does not hold a join token, which is one word such as K10<hash>::node:<password>")
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }) {
		return JoinToken{}, errNoToken
	}
	if !strings.HasPrefix(text, pinnedPrefix) {
		return JoinToken{Secret: text, Bootstrap: bootstrapPattern.MatchString(text)}, nil
	}
	parts := pinnedPattern.FindStringSubmatch(text)
	switch {
	case parts == nil:
		return JoinToken{}, errNoToken
	case parts[1] != "" && len(pins) > 0 && parts[1] != e.TokenHash():
		return JoinToken{}, errOtherCA
	case bootstrapPattern.MatchString(parts[2]):
		return JoinToken{Secret: parts[2], Bootstrap: true}, nil
	}
	if _, password, _ := strings.Cut(parts[2], ":"); password != "" {
		return JoinToken{Secret: password}, nil
	}
	return JoinToken{}, errNoToken
}

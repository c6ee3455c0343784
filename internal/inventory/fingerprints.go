package inventory

import (
	"cmp"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Fingerprint is a key's SHA256 fingerprint, or empty if it is no key.
func Fingerprint(key string) string {
	parsed, _, _, _, err := ssh.ParseAuthorizedKey([]byte(key))
	if err != nil {
		return ""
	}
	return ssh.FingerprintSHA256(parsed)
}

// KeyFile is where a host keeps its public key of that kind.
func KeyFile(key string) string {
	kind := "ecdsa"
	if strings.HasPrefix(key, ssh.KeyAlgoED25519) {
		kind = "ed25519"
	} else if strings.HasPrefix(key, ssh.KeyAlgoRSA) {
		kind = "rsa"
	}
	return "/etc/ssh/ssh_host_" + kind + "_key.pub"
}

// TrustedFingerprint is that of the trusted key, or the one that was given in its place.
func (h *Host) TrustedFingerprint() string { return cmp.Or(Fingerprint(h.HostKey), h.Fingerprint) }

// PresentedFingerprint is empty unless the host has shown a key that is not trusted.
func (h *Host) PresentedFingerprint() string { return Fingerprint(h.Presented) }

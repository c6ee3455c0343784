package pki

import (
	"crypto/hmac"
	"crypto/sha256"
	"strings"
)

// WindowsPassword is that of each Windows machine's administrator. Its seed never leaves k3yard.
func (s *Secrets) WindowsPassword() string {
	return typedPassword(s.HostKeySeed, "Windows administrator")
}

// RancherPassword is that of Rancher's admin. It comes from what a rebuilt cluster inherits, since the snapshot holds Rancher's users.
func (s *Secrets) RancherPassword() string {
	return typedPassword([]byte(s.ServerPassword), "Rancher administrator")
}

// typedPassword has about 100 bits, in groups such as Kq7mx-Bt3vd-Wn8rc-Hz4fp-Dg6sk. Each holds every class of character that
// Azure counts, and none that is mistaken for another or that a shell reads. Without vowels it spells no common password.
func typedPassword(seed []byte, purpose string) string {
	const (
		upper, lower, digits = "BCDFGHJKLMNPQRSTVWXZ", "bcdfghjkmnpqrstvwxz", "23456789"
		groups               = 5
	)
	mac := hmac.New(sha256.New, seed)
	mac.Write([]byte("password " + purpose))
	random := mac.Sum(nil)
	written := make([]string, groups)
	for i := range written {
		for _, class := range []string{upper, lower, digits, lower, lower} {
			written[i] += string(class[int(random[0])%len(class)])
			random = random[1:]
		}
	}
	return strings.Join(written, "-")
}

package pki_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/pki"
)

func TestGeneratedPasswordsMeetAzuresRulesAndStayOutOfLogs(t *testing.T) {
	s := newSecrets(t)
	for _, password := range []string{s.WindowsPassword(), s.RancherPassword()} {
		assert.Regexp(t, `^([A-Z][a-z][2-9][a-z]{2}-){4}[A-Z][a-z][2-9][a-z]{2}$`, password)
		assert.Contains(t, s.Passwords(), password)
	}
}

// Machines and Rancher keep the password that they were given, so the derivation can never change.
func TestGeneratedPasswordsStayTheSame(t *testing.T) {
	s := pki.Secrets{ServerPassword: "server", HostKeySeed: []byte("seed")}
	assert.Equal(t, "Hc4qk-Tr5wc-Vj2nd-Qk8sp-Kr9tv", s.WindowsPassword())
	assert.Equal(t, "Tq2tr-Cp8dv-Tb3qc-Lg7zr-Xp4kt", s.RancherPassword())
}

package team

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	// MaxSecretBytes bounds a secret's value.
	MaxSecretBytes = 64 << 10
	// MaxSecrets bounds how many secrets a team has.
	MaxSecrets = 200
)

// Secret is all that may be shown of one of a team's secrets.
type Secret struct {
	Team string             `json:"team"`
	Name cluster.SecretName `json:"name"`
	// Revision is random, so it says nothing of the value.
	Revision string    `json:"revision"`
	SavedBy  string    `json:"savedBy"`
	SavedAt  time.Time `json:"savedAt"`
}

// ReadSecretValue undoes what pasting and files add: a byte order mark, CRLF, and the
// spaces and line breaks around a single line. No problem quotes the value.
func ReadSecretValue(written string) (string, cluster.Problems) {
	value := strings.ReplaceAll(strings.TrimPrefix(written, "\ufeff"), "\r\n", "\n")
	if line := strings.TrimSpace(value); !strings.Contains(line, "\n") {
		value = line
	}
	var problems cluster.Problems
	switch {
	case value == "":
		problems.Addf("value", "A value is required.")
	case len(value) > MaxSecretBytes:
		problems.Addf("value", "The value has %d bytes; the most is %d.", len(value), MaxSecretBytes)
	case !utf8.ValidString(value) || strings.ContainsRune(value, 0):
		problems.Addf("value", "The value must be text, in UTF-8.")
	}
	return value, problems
}

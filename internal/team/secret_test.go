package team_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/team"
)

func TestAPastedValueReadsLikeACleanOne(t *testing.T) {
	for written, want := range map[string]string{
		"\ufeff pass word\t\r\n":      "pass word",
		"\r\npassword\n\n":            "password",
		"  a: 1\r\n  b: |\r\n   x \n": "  a: 1\n  b: |\n   x \n",
	} {
		value, problems := team.ReadSecretValue(written)
		assert.Empty(t, problems)
		assert.Equal(t, want, value)
	}
}

func TestAValueThatIsBlankTooLongOrNoTextIsRefusedWithoutBeingQuoted(t *testing.T) {
	for written, want := range map[string]string{
		"\r\n \r\n": "value: A value is required.",
		strings.Repeat("x", team.MaxSecretBytes+1): "value: The value has 65537 bytes; the most is 65536.",
		"\xff\xfep\x00w\x00":                       "value: The value must be text, in UTF-8.",
	} {
		_, problems := team.ReadSecretValue(written)
		assert.EqualError(t, problems, want)
	}
}

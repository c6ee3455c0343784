package importer

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
)

const (
	// shortestSecret is as in the logs: a shorter one would match by chance.
	shortestSecret = 6
	maxSecrets     = 500

	secretWord  = `(?:token|password|passwd|(?:\b|_)pass|secret|(?:secret|access|api|auth|license)[_-]?key)`
	secretValue = `["']?([^\s"']+)`
)

var (
	secretKey = regexp.MustCompile(`(?i)(` + secretWord + `|^auth|credentials?|datastore_endpoint)$`)
	// The last group of each pattern is the secret.
	secretPatterns = []*regexp.Regexp{
		regexp.MustCompile(`(?i)` + secretWord + `["']?[ \t]*[=:][ \t]*` + secretValue),
		regexp.MustCompile(`(?i)(?:--[\w-]*` + secretWord + `|\bbearer|authorization: basic|\b(?:pro|ua) attach)[ \t]+` + secretValue),
		regexp.MustCompile(`(?:\blogin\b[^\n]*|sshpass) -p[ \t]*` + secretValue),
		regexp.MustCompile(`curl\b[^\n]* (?:-u|--user)[ =]?["']?[^\s:]*:` + secretValue),
		regexp.MustCompile(`:([^\s"':]+)["']?[ \t]*\|[ \t]*(?:sudo )?chpasswd`),
		regexp.MustCompile(`://[^\s/:@]*:(\S+)@`),
		regexp.MustCompile(`\b((?:gh[pousr]_|github_pat_|glpat-|tskey-|xox[abp]-|dckr_pat_|AKIA)[\w-]{12,})`),
		regexp.MustCompile(`(PRIVATE KEY-----)`),
	}
	// harmless is what follows such a word without being a secret: a variable, a path, a switch, or sudo's NOPASSWD:ALL.
	harmless = regexp.MustCompile("^(\\$[({A-Z_]|`|/(etc|var|run|root|home|opt|tmp|dev)/|(true|false|yes|no|ALL)$)")
	longWord = regexp.MustCompile(`[A-Za-z0-9]{64,}`)
	checksum = regexp.MustCompile(`^([0-9a-f]+|[0-9A-F]+)$`)
)

// secrets are the file's tokens and passwords.
type secrets struct {
	// spellings are in lower case, as some names are by the time they reach the spec.
	spellings []string
}

// note learns the secrets of one value, so that they are recognised wherever they are repeated.
func (s *secrets) note(e *entry) {
	value := strings.TrimSpace(e.value)
	if namesSecret(e) && placeholder.FindString(value) != value {
		s.add(value)
	}
	for _, found := range secretsIn(value) {
		s.add(found)
	}
}

func namesSecret(e *entry) bool {
	if e.within.shape == list {
		return namesSecret(e.within)
	}
	return secretKey.MatchString(e.key) && e.within.key != "labels" && e.within.key != "taints"
}

func (s *secrets) add(secret string) {
	if len(secret) < shortestSecret || len(s.spellings) > maxSecrets || slices.Contains(s.spellings, strings.ToLower(secret)) {
		return
	}
	// Whole groups of three bytes encode the same, whatever follows them.
	encoded := base64.StdEncoding.EncodeToString([]byte(secret[:len(secret)/3*3]))
	s.spellings = append(s.spellings, strings.ToLower(secret), strings.ToLower(encoded))
}

// in reports whether a text holds one of the secrets, or something that looks like one.
func (s *secrets) in(text string) bool {
	lower := strings.ToLower(text)
	return slices.ContainsFunc(s.spellings, func(secret string) bool { return strings.Contains(lower, secret) }) || len(secretsIn(text)) > 0
}

func secretsIn(text string) []string {
	var found []string
	for _, pattern := range secretPatterns {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			if secret := match[len(match)-1]; !harmless.MatchString(secret) {
				found = append(found, secret)
			}
		}
	}
	const hetznerTokenLength = 64
	for _, word := range longWord.FindAllString(text, -1) {
		if len(word) == hetznerTokenLength && !checksum.MatchString(word) {
			found = append(found, word)
		}
	}
	return found
}

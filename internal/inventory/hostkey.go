package inventory

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

const maxHostKeyBytes = 64 << 10

var (
	fingerprintForm = regexp.MustCompile(`^(?i:SHA256:)?([A-Za-z0-9+/]{43})=?$`)
	md5Form         = regexp.MustCompile(`(?i)([0-9a-f]{2}:){15}[0-9a-f]{2}`)
	// keyKinds has the best first.
	keyKinds = []string{"ed25519", "ecdsa", "rsa"}
)

// givenKey is a host key or a fingerprint that a person vouches for.
type givenKey struct {
	key, fingerprint string
	// rank is its place in keyKinds, or beyond them if the text does not say.
	rank int
	// ours is set if its line names the host.
	ours bool
}

// readHostKey takes the best of the keys or fingerprints in the text.
func readHostKey(text string, h *Host) (givenKey, fault) {
	switch {
	case trim(text) == "":
		return givenKey{}, ""
	case len(text) > maxHostKeyBytes:
		return givenKey{}, "This is too long. Give only this host's key or fingerprint."
	case strings.Contains(text, "PRIVATE KEY"):
		return givenKey{}, "This is a private key. Give the host's public key, as in /etc/ssh/ssh_host_ed25519_key.pub."
	case strings.Contains(text, "@cert-authority") || strings.Contains(text, "@revoked"):
		return givenKey{}, "A line marked @cert-authority or @revoked holds no key of the host. Give the host's own key."
	}
	var keys []givenKey
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(trim(line), "#") {
			keys = append(keys, keysIn(strings.FieldsFunc(line, blank), h)...)
		}
	}
	if slices.ContainsFunc(keys, func(k givenKey) bool { return k.ours }) {
		keys = slices.DeleteFunc(keys, func(k givenKey) bool { return !k.ours })
	}
	switch {
	case len(keys) == 0 && md5Form.MatchString(text):
		return givenKey{}, "This is an MD5 fingerprint. Give the SHA256 one, which ssh-keygen -l -E sha256 prints."
	case len(keys) == 0:
		return givenKey{}, "This is no Ed25519, ECDSA or RSA public key, and no SHA256 fingerprint. Copy it whole, from ssh-keyscan or ssh-keygen -l."
	}
	best := slices.MinFunc(keys, func(a, b givenKey) int { return cmp.Compare(a.rank, b.rank) })
	if slices.ContainsFunc(keys, func(k givenKey) bool { return k.rank == best.rank && k.fingerprint != best.fingerprint }) {
		return givenKey{}, "These look like the keys of several hosts. Give only this host's."
	}
	return best, ""
}

// keysIn finds every key among a line's words, since a one-line field joins the lines that are pasted into it.
func keysIn(line []string, h *Host) []givenKey {
	var keys []givenKey
	names := func(i int) bool {
		return i >= 0 && i < len(line) && slices.Contains(strings.Split(strings.ToLower(line[i]), ","), knownhosts.Normalize(h.Endpoint()))
	}
	for i, word := range line {
		after := line[i+1:]
		if match := fingerprintForm.FindStringSubmatch(strings.TrimSuffix(word, ".")); match != nil {
			kind := ""
			if at := slices.IndexFunc(after, func(w string) bool { return w[0] == '(' }); at >= 0 {
				kind = after[at]
			}
			keys = append(keys, givenKey{fingerprint: "SHA256:" + match[1], rank: rankOf(kind), ours: names(i + 1)})
		} else if key := plainKey(word, after); key != nil {
			keys = append(keys, givenKey{
				key: trim(string(ssh.MarshalAuthorizedKey(key))), fingerprint: ssh.FingerprintSHA256(key), rank: rankOf(key.Type()), ours: names(i - 1),
			})
		}
	}
	return keys
}

func plainKey(kind string, after []string) ssh.PublicKey {
	if len(after) == 0 || rankOf(kind) == len(keyKinds) {
		return nil
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(strings.ToLower(kind) + " " + after[0]))
	if _, certificate := key.(*ssh.Certificate); err != nil || certificate || rankOf(key.Type()) == len(keyKinds) {
		return nil
	}
	return key
}

func rankOf(kind string) int {
	if i := slices.IndexFunc(keyKinds, func(known string) bool { return strings.Contains(strings.ToLower(kind), known) }); i >= 0 {
		return i
	}
	return len(keyKinds)
}

// trust replaces what the host is known by, unless nothing was given or it only names the key that is trusted already.
func (k givenKey) trust(h *Host) {
	if k.fingerprint == "" {
		return
	}
	if trusted, _, _, _, err := ssh.ParseAuthorizedKey([]byte(h.HostKey)); err == nil && ssh.FingerprintSHA256(trusted) == k.fingerprint {
		return
	}
	h.HostKey, h.Fingerprint, h.Presented = k.key, "", ""
	if k.key == "" {
		h.Fingerprint = k.fingerprint
	}
}

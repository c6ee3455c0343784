package cluster

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// NoteKeyOwner makes each SSH key that is new in the spec that person's, and forgets those that are gone.
func (c *Cluster) NoteKeyOwner(id string) {
	owners := map[string]string{}
	for _, key := range c.Spec.SSHKeys {
		owner, known := c.KeyOwners[keyMaterial(key)]
		if !known {
			owner = id
		}
		owners[keyMaterial(key)] = owner
	}
	c.KeyOwners = owners
}

// DropKeysOf takes a person's SSH keys out of the spec, and counts them.
func (c *Cluster) DropKeysOf(id string) int {
	before := len(c.Spec.SSHKeys)
	c.Spec.SSHKeys = slices.DeleteFunc(c.Spec.SSHKeys, func(key string) bool { return c.KeyOwners[keyMaterial(key)] == id })
	c.NoteKeyOwner("")
	return before - len(c.Spec.SSHKeys)
}

// KeysNotOf lists the SSH keys that DropKeysOf would leave.
func (c *Cluster) KeysNotOf(id string) []string {
	return slices.DeleteFunc(slices.Clone(c.Spec.SSHKeys), func(key string) bool { return c.KeyOwners[keyMaterial(key)] == id })
}

// keyMaterial leaves out the comment, so that editing it does not hand the key to the editor.
func keyMaterial(key string) string {
	words := strings.Fields(key)
	return strings.Join(words[:min(2, len(words))], " ")
}

// KeysDigest changes whenever the spec's SSH keys do.
func (s *Spec) KeysDigest() string {
	sum := sha256.Sum256([]byte(strings.Join(s.SSHKeys, "\n")))
	return hex.EncodeToString(sum[:8])
}

package hetzner

import (
	"bytes"
	"net/http"
	"strings"

	"golang.org/x/crypto/ssh"
)

type sshKey struct {
	meta
	Fingerprint string `json:"fingerprint"`
	PublicKey   string `json:"public_key"`
}

var sshKeys = collection[*sshKey, *sshKey]{
	kind:      SSHKeys,
	table:     func(p *project) table[*sshKey] { return p.SSHKeys },
	view:      func(_ *request, k *sshKey) *sshKey { return k },
	checkName: checkPlainName,
	filter:    func(r *request, k *sshKey) bool { return r.wants("fingerprint", k.Fingerprint) },
}

func addSSHKeyRoutes(t routeTable) {
	sshKeys.addRoutes(t)
	t.add("POST /ssh_keys", createSSHKey)
	t.add("DELETE /ssh_keys/{id}", sshKeys.with(func(r *request, k *sshKey) (reply, error) {
		delete(r.p.SSHKeys, k.ID)
		return noContent()
	}))
}

func createSSHKey(r *request) (reply, error) {
	var in struct {
		naming
		PublicKey string `json:"public_key"`
	}
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	parsed, _, options, rest, err := ssh.ParseAuthorizedKey([]byte(in.PublicKey))
	if err != nil || len(options) > 0 || len(bytes.TrimSpace(rest)) > 0 {
		return reply{}, invalid("public_key", "must be one public key in OpenSSH format")
	}
	if err := sshKeys.checkNew(r, in.naming); err != nil {
		return reply{}, err
	}
	fingerprint := ssh.FingerprintLegacyMD5(parsed)
	if len(r.p.SSHKeys.ids(func(k *sshKey) bool { return k.Fingerprint == fingerprint })) > 0 {
		return reply{}, notUnique("public_key")
	}
	k := &sshKey{r.newMeta(in.naming), fingerprint, strings.TrimSpace(in.PublicKey)}
	r.p.SSHKeys[k.ID] = k
	return respond(http.StatusCreated, envelope{"ssh_key": k}), nil
}

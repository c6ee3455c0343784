package hetzner

import (
	"crypto/sha256"
	"encoding/hex"
)

// tokenKey keeps tokens off the disk.
func tokenKey(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:16])
}

// AddToken has a further token open the project. Like a fault, it is not saved across a restart.
func (p *Project) AddToken(token string) {
	p.cloud.mu.Lock()
	defer p.cloud.mu.Unlock()
	if p.cloud.furtherTokens == nil {
		p.cloud.furtherTokens = map[string]*project{}
	}
	p.cloud.furtherTokens[tokenKey(token)] = p.state
}

// Revoke has the API refuse one of the project's tokens, and leaves its others working.
func (p *Project) Revoke(token string) {
	p.cloud.mu.Lock()
	defer p.cloud.mu.Unlock()
	p.state.revoked = append(p.state.revoked, tokenKey(token))
}

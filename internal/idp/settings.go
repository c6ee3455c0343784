// Package idp is k3yard's side of OpenID Connect: the settings for an identity
// provider, the client that asks it, and the rights that its groups give.
package idp

import (
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/team"
)

// CallbackPath is where the provider sends the browser back to.
const CallbackPath = "/sign-in/sso/callback"

// What holds where an admin says nothing.
const (
	DefaultGroupsClaim = "groups"
	DefaultVouchFor    = 24 * time.Hour
)

// Settings is what an admin sets for single sign-on.
type Settings struct {
	Issuer       string `json:"issuer"`
	ClientID     string `json:"clientID"`
	ClientSecret string `json:"clientSecret"`
	// PublicURL is the dashboard's address in people's browsers.
	PublicURL   string    `json:"publicURL"`
	Domains     []string  `json:"domains"`
	Scopes      []string  `json:"scopes"`
	GroupsClaim string    `json:"groupsClaim"`
	Mappings    []Mapping `json:"mappings"`
	// VouchFor is how long the provider's word on a person lasts.
	VouchFor     time.Duration `json:"vouchFor"`
	PasswordsOff bool          `json:"passwordsOff,omitempty"`
	// Proven says that an admin has signed in with this issuer, client and public URL.
	Proven bool `json:"proven,omitempty"`
}

// Mapping gives the people in a group either a role in a team, or admin rights.
type Mapping struct {
	Group string    `json:"group"`
	Team  string    `json:"team,omitempty"`
	Role  team.Role `json:"role,omitempty"`
	Admin bool      `json:"admin,omitempty"`
}

// Grant is what k3yard keeps of the provider's last word on a person.
type Grant struct {
	// RefreshToken is empty if the provider gave none, or has refused it since.
	RefreshToken string   `json:"refreshToken,omitempty"`
	Groups       []string `json:"groups,omitempty"`
}

// RedirectURL is the address to register with the provider.
func (s *Settings) RedirectURL() string { return s.PublicURL + CallbackPath }

// HTTPS reports whether people reach the dashboard over TLS, whatever k3yard itself listens with.
func (s *Settings) HTTPS() bool { return strings.HasPrefix(s.PublicURL, "https://") }

// VouchForText writes VouchFor as a person would, such as 24h.
func (s *Settings) VouchForText() string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(s.VouchFor.String())
}

// SameClient reports whether a sign-in under the other settings says that one under these works.
func (s *Settings) SameClient(other *Settings) bool {
	return other != nil && s.Issuer == other.Issuer && s.ClientID == other.ClientID && s.PublicURL == other.PublicURL
}

// Allows reports whether an address, in lower case, is in one of the domains. A subdomain is not.
func (s *Settings) Allows(email string) bool {
	_, domain, _ := strings.Cut(email, "@")
	return slices.Contains(s.Domains, domain)
}

// Rights adds up what the groups give. The strongest role in a team wins.
func (s *Settings) Rights(groups []string) (admin bool, roles team.Memberships) {
	roles = team.Memberships{}
	for _, m := range s.Mappings {
		switch {
		case !slices.Contains(groups, m.Group):
		case m.Admin:
			admin = true
		default:
			roles[m.Team] = team.Higher(roles[m.Team], m.Role)
		}
	}
	return admin, roles
}

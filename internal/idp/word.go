package idp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// Word is what the provider says of a person.
type Word struct {
	Subject       string
	Email         string
	EmailVerified bool
	Grant
}

// claims are by name, since an admin chooses the one that holds the groups.
type claims map[string]json.RawMessage

// word reads the ID token, and asks the user info endpoint for what that lacks.
func (c *Client) word(ctx context.Context, token *oauth2.Token, id *oidc.IDToken, subject string) (Word, error) {
	word := Word{Subject: subject, Grant: Grant{RefreshToken: token.RefreshToken}}
	var signed, fetched claims
	if id != nil {
		if id.Subject != subject {
			return word, fmt.Errorf("%w: the ID token names someone else", ErrRefused)
		}
		if err := id.Claims(&signed); err != nil {
			return word, err
		}
	}
	hasEmail, hasGroups := signed["email"] != nil && signed["email_verified"] != nil, signed.groups(c.groupsClaim) != nil
	if id == nil || (!hasEmail || !hasGroups) && c.provider.UserInfoEndpoint() != "" {
		info, err := c.provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
		if err != nil || info.Claims(&fetched) != nil {
			return word, errors.New("the provider's user info cannot be read") // The cause may quote the access token.
		}
		if info.Subject != subject {
			return word, errors.New("the provider's user info names someone else")
		}
	}
	word.Email, word.EmailVerified = fetched.email()
	if hasEmail {
		word.Email, word.EmailVerified = signed.email()
	}
	if word.Groups = fetched.groups(c.groupsClaim); hasGroups {
		word.Groups = signed.groups(c.groupsClaim)
	}
	return word, nil
}

// email takes both claims from one place, so that one address is never vouched for by another's flag.
func (c claims) email() (address string, verified bool) {
	if json.Unmarshal(c["email"], &address) != nil {
		return "", false
	}
	return address, strings.Trim(string(c["email_verified"]), `"`) == "true"
}

// groups reads a list or a single name. A dot leads into an object, unless a claim has that very name.
func (c claims) groups(name string) []string {
	var list []string
	if json.Unmarshal(c[name], &list) == nil {
		return list
	}
	var one string
	if json.Unmarshal(c[name], &one) == nil {
		return []string{one}
	}
	var inner claims
	if outer, rest, nested := strings.Cut(name, "."); nested && json.Unmarshal(c[outer], &inner) == nil {
		return inner.groups(rest)
	}
	return nil
}

package azure

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const tokenLife = time.Hour

func loginError(status int, name string, number int, text string) reply {
	return respond(status, struct {
		Error       string `json:"error"`
		Description string `json:"error_description"`
		Codes       []int  `json:"error_codes"`
	}{name, fmt.Sprintf("AADSTS%d: %s Trace ID: %s", number, text, guid(text)), []int{number}})
}

// tenant answers for itself if there is none of that id. What signing in reads of a subscription never changes.
func (c *Cloud) tenant(w http.ResponseWriter, r *http.Request) (found *subscription) {
	c.View(func() {
		for _, sub := range c.state.Subscriptions {
			if strings.EqualFold(sub.Tenant, r.PathValue("tenant")) {
				found = sub
			}
		}
	})
	if found == nil {
		loginError(http.StatusBadRequest, "invalid_tenant", 90002, "Tenant '"+r.PathValue("tenant")+"' not found.").write(w)
	}
	return found
}

func (c *Cloud) serveDiscovery(w http.ResponseWriter, r *http.Request) {
	sub := c.tenant(w, r)
	if sub == nil {
		return
	}
	base := c.baseURL + "/" + sub.Tenant
	respond(http.StatusOK, struct {
		Authorization string `json:"authorization_endpoint"`
		Token         string `json:"token_endpoint"`
		Issuer        string `json:"issuer"`
	}{base + "/oauth2/v2.0/authorize", base + "/oauth2/v2.0/token", base + "/v2.0"}).write(w)
}

func (c *Cloud) serveToken(w http.ResponseWriter, r *http.Request) {
	if sub := c.tenant(w, r); sub != nil {
		c.exchange(sub, r).write(w)
	}
}

func (c *Cloud) exchange(sub *subscription, r *http.Request) reply {
	// Microsoft's libraries add the scopes of OpenID Connect.
	scope, _, _ := strings.Cut(r.PostFormValue("scope"), " ")
	switch {
	case r.PostFormValue("grant_type") != "client_credentials":
		return loginError(http.StatusBadRequest, "unsupported_grant_type", 70003, "This grant type is not supported.")
	case !strings.EqualFold(r.PostFormValue("client_id"), sub.ClientID):
		return loginError(http.StatusBadRequest, "unauthorized_client", 700016, "The directory has no application of that identifier.")
	case r.PostFormValue("client_secret") != sub.Secret || c.Project(sub.ID).Faults().Revoked:
		return loginError(http.StatusUnauthorized, "invalid_client", 7000215, "Invalid client secret provided.")
	case scope != c.baseURL+apiPath+"/.default":
		return loginError(http.StatusBadRequest, "invalid_scope", 70011, "The scope is not that of the Resource Manager.")
	}
	return respond(http.StatusOK, struct {
		Type    string `json:"token_type"`
		Token   string `json:"access_token"`
		Expires int    `json:"expires_in"`
	}{"Bearer", sub.token(time.Now().Add(tokenLife).Unix()), int(tokenLife.Seconds())})
}

// token is signed and not stored, so that it outlasts a restart.
func (sub *subscription) token(expires int64) string {
	claims := fmt.Sprintf("%s.%d", sub.ID, expires)
	signature := hmac.New(sha256.New, []byte(sub.Secret))
	signature.Write([]byte(claims))
	return fmt.Sprintf("%s.%x", claims, signature.Sum(nil))
}

func (c *Cloud) authenticate(r *http.Request) (sub *subscription, _ *problem) {
	token, bearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !bearer {
		return nil, fail(http.StatusUnauthorized, "AuthenticationFailed", "The 'Authorization' header is missing.")
	}
	id, rest, _ := strings.Cut(token, ".")
	stamp, _, _ := strings.Cut(rest, ".")
	expires, _ := strconv.ParseInt(stamp, 10, 64)
	c.View(func() { sub = c.state.Subscriptions[id] })
	switch {
	case sub == nil || token != sub.token(expires) || c.Project(id).Faults().Revoked:
		return nil, fail(http.StatusUnauthorized, "InvalidAuthenticationToken", "The access token is invalid.")
	case time.Now().Unix() > expires:
		return nil, fail(http.StatusUnauthorized, "ExpiredAuthenticationToken", "The access token has expired.")
	}
	return sub, nil
}

package web

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFormsLinksAndHeadersFollowThePublicURL(t *testing.T) {
	const public = "https://k3yard.example.com"
	s := signedInSite(t)
	invite := func(headers ...string) reply {
		return s.post("/people/invite", url.Values{"email": {"new@example.com"}}, headers...)
	}
	assert.Empty(t, s.get("/clusters").header.Get("Strict-Transport-Security"))
	assert.Equal(t, http.StatusForbidden, invite("Origin", public).status)
	assert.Contains(t, invite("Origin", "https://proxy.example.com", "Sec-Fetch-Site", "same-origin").text(), "https://proxy.example.com/invitation?token=")
	assert.Contains(t, s.get(ssoSettingsPath, "X-Forwarded-Proto", "https").text(), "https://127.0.0.1:")

	require.NoError(t, s.service.SetPublicURL(public))
	for _, path := range []string{"/clusters", "/api/v1/clusters", "/nowhere"} {
		assert.Equal(t, "max-age=31536000", s.get(path).header.Get("Strict-Transport-Security"), path)
	}
	assert.Contains(t, invite("Origin", public).text(), public+"/invitation?token=")
	assert.Contains(t, invite("Origin", s.url).text(), public+"/invitation?token=")
	assert.Contains(t, s.get(ssoSettingsPath).text(), public+"/sign-in/sso/callback")
	elsewhere := invite("Origin", "https://other.example.com")
	assert.Equal(t, http.StatusForbidden, elsewhere.status)
	assert.Contains(t, elsewhere.text(), "Open "+public)
	assert.Equal(t, http.StatusForbidden, s.send(http.MethodPost, "/sign-out", url.Values{}, "Origin", public).status, "the token is still needed")

	plain, err := http.NewRequestWithContext(t.Context(), http.MethodPost, public+"/sign-out", nil)
	require.NoError(t, err)
	plain.Header.Set("Origin", "http://k3yard.example.com")
	assert.False(t, s.sameOrigin(plain))
	assert.True(t, s.overHTTPS(plain))

	require.NoError(t, s.service.SetPublicURL("http://k3yard.example.com"))
	assert.Empty(t, s.get("/clusters").header.Get("Strict-Transport-Security"))
	assert.False(t, s.overHTTPS(plain))
}

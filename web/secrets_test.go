package web

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/team"
)

func TestASecretsFormTakesTheLargestValueAsABrowserSendsIt(t *testing.T) {
	const page = "/teams/default/secrets"
	s := signedInSite(t)
	lines := strings.Repeat("#\n", team.MaxSecretBytes/2)
	typed := strings.ReplaceAll(lines, "\n", "\r\n")

	added := s.post(page, url.Values{"name": {" big "}, "value": {typed}})
	require.Equal(t, http.StatusSeeOther, added.status, added.body)
	assert.Contains(t, s.get(added.header.Get("Location")).text(), "The secret big is saved.")
	assert.NotContains(t, s.get(page+"?saved=other").text(), "is saved")

	refused := s.post(page+"/big", url.Values{"value": {typed + "#"}})
	assert.Equal(t, http.StatusUnprocessableEntity, refused.status)
	assert.Contains(t, refused.text(), "The value has 65537 bytes; the most is 65536.")
	assert.Equal(t, http.StatusNotFound, s.post(page+"/gone", url.Values{"value": {"x"}}).status)

	stored, err := s.db.SecretValues("default", []cluster.SecretName{"big"})
	require.NoError(t, err)
	assert.Equal(t, lines, stored["big"])
}

package web

import (
	"bytes"
	"encoding/json"
	"html"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/importer"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
	"github.com/k3yard/k3yard/web/api"
)

const importedToken = "tangerine-of-the-old-project"

const clusterFile = "hetzner_token: " + importedToken + `
cluster_name: shop
k3s_version: v1.29.3+k3s1
masters_pool: {instance_type: cx22, locations: [nbg1]}
worker_node_pools:
  - {name: web, instance_type: cx33, instance_count: 2, location: nbg1, labels: [{key: "a<b>", value: x}]}
additional_pre_k3s_commands: [echo ` + importedToken + `]
`

// upload sends a file with the form of a new cluster, in which a name has been typed.
func (s *site) upload(csrf, file string) reply {
	s.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for name, value := range map[string]string{"csrf": csrf, "do": views.DoImport, "name": "half-typed", "team": "default", "account": service.SandboxAccount} {
		require.NoError(s.t, form.WriteField(name, value))
	}
	part, err := form.CreateFormFile(views.ImportFileField, "cluster.yaml")
	require.NoError(s.t, err)
	_, err = io.WriteString(part, file)
	require.NoError(s.t, err)
	require.NoError(s.t, form.Close())

	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.url+"/clusters/new", &body)
	require.NoError(s.t, err)
	request.Header.Set("Content-Type", form.FormDataContentType())
	response, err := s.client.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return reply{response.StatusCode, response.Header, string(page)}
}

func hiddenValue(t *testing.T, page reply, name string) string {
	t.Helper()
	found := regexp.MustCompile(`name="` + name + `" value="([^"]*)"`).FindStringSubmatch(page.body)
	require.NotNil(t, found, name)
	return html.UnescapeString(found[1])
}

func TestAnUploadedClusterFileLandsInTheEditorWithoutItsToken(t *testing.T) {
	s := signedInSite(t)
	assert.Contains(t, s.get("/clusters/new").text(), "It does not take over the running cluster.")

	page := s.upload(s.csrf, clusterFile)
	require.Equal(t, http.StatusOK, page.status, page.body)
	assert.Contains(t, page.text(), "<li>line 4: masters_pool.instance_type: Hetzner has retired cx22.")
	assert.Contains(t, page.text(), `The key "a<b>" must be`)
	assert.NotContains(t, page.body, "<b>")
	assert.NotContains(t, page.text(), importedToken)

	next := url.Values{"yaml": {hiddenValue(t, page, "source")}}
	for _, name := range []string{views.ImportReleaseField, views.ImportWarningsField} {
		next.Set(name, hiddenValue(t, page, name))
	}
	assert.Contains(t, s.post("/clusters/new", next).text(), "<li>line 1: hetzner_token:", "the warnings outlast a preview")
	next.Set("do", views.DoSave)
	saved := s.post("/clusters/new", next)
	require.Equal(t, http.StatusSeeOther, saved.status, saved.body)
	c, err := s.service.Cluster(t.Context(), admin, "shop")
	require.NoError(t, err)
	assert.Equal(t, []string{"cx23"}, c.Spec.ControlPlane.ServerTypes)

	for file, cause := range map[string]string{
		"hetzner_token: *" + importedToken:                   "which YAML reads as an alias",
		"name: shop\naccount: main":                          "a k3yard spec already",
		clusterFile + strings.Repeat("#", importer.MaxBytes): "larger than 128 KiB",
	} {
		refused := s.upload(s.csrf, file)
		assert.Equal(t, http.StatusUnprocessableEntity, refused.status)
		assert.Contains(t, refused.text(), cause)
		assert.Contains(t, refused.body, `value="half-typed"`)
		assert.NotContains(t, refused.text(), importedToken)
	}
	assert.Equal(t, http.StatusForbidden, s.upload("forged", clusterFile).status)
	assert.Equal(t, http.StatusRequestEntityTooLarge, s.upload(s.csrf, strings.Repeat("#", maxEditorBytes)).status)
	assert.NotContains(t, s.logged.String(), importedToken)
}

func TestTheAPIConvertsAClusterFileIntoASpecThatItAccepts(t *testing.T) {
	c := newCompany(t, sandboxtest.Start(t, 100))
	const route = "POST /api/v1/imports/hetzner-k3s?account={account}&team={team}"
	answer := c.send(owner, expectation{request: route, body: clusterFile})
	require.Equal(t, http.StatusOK, answer.Code, answer.Body.String())
	assert.NotContains(t, answer.Body.String(), importedToken)
	var imported api.Imported
	require.NoError(t, json.Unmarshal(answer.Body.Bytes(), &imported))
	assert.Equal(t, "v2.6", imported.Release)
	assert.Contains(t, imported.Warnings, api.ImportWarning{Location: "hetzner_token", Line: 1, Message: "Left out. The token is not copied: k3yard uses that of the cloud account."})

	doc, err := cluster.Parse([]byte(imported.YAML))
	require.NoError(t, err)
	assert.Equal(t, imported.Spec, doc.Spec)
	_, problems := service.CheckOffline(&doc)
	assert.Empty(t, problems)
	dryRun := c.send(owner, expectation{request: "PUT /api/v1/clusters/shop?dryRun=true", body: imported.YAML})
	assert.Equal(t, http.StatusOK, dryRun.Code, dryRun.Body.String())

	assert.Contains(t, c.send(owner, expectation{request: route, body: "a:\n\tb: c"}).Body.String(), "line 2: This line is indented with a tab")
	assert.Equal(t, http.StatusRequestEntityTooLarge, c.send(owner, expectation{request: route, body: strings.Repeat("#", 2*importer.MaxBytes)}).Code)
}

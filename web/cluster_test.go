package web

import (
	"bufio"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
)

// readUntil returns a stream's text up to the end of the event that holds the words.
func readUntil(t *testing.T, stream *bufio.Reader, words string) string {
	t.Helper()
	var text strings.Builder
	for {
		line, err := stream.ReadString('\n')
		require.NoError(t, err, "the stream ended without %q", words)
		text.WriteString(line)
		if line == "\n" && strings.Contains(text.String(), words) {
			return text.String()
		}
	}
}

func (s *site) listen(path string, headers ...string) *bufio.Reader {
	s.t.Helper()
	response := s.open(http.MethodGet, path, nil, headers...)
	s.t.Cleanup(func() { _ = response.Body.Close() })
	require.Equal(s.t, "text/event-stream", response.Header.Get("Content-Type"))
	return bufio.NewReader(response.Body)
}

func TestTheLogResumesAfterTheLastEventAndKeepsItsLinesInsideTheEvent(t *testing.T) {
	s := signedInSite(t)
	c := s.create("shop")
	require.NoError(t, s.db.AppendLog(c.ID, cluster.LogLine{Text: "one\rtwo\n\nevent: moved"}))

	assert.Contains(t, readUntil(t, s.listen("/events/clusters/shop?id="+c.ID), "#live"), "created the cluster")
	resumed := readUntil(t, s.listen("/events/clusters/shop?after=0&id="+c.ID, "Last-Event-ID", "1"), "#live")
	assert.Contains(t, resumed, "one\ndata: two\ndata: \ndata: event: moved")
	first, err := s.db.Log(c.ID, 0)
	require.NoError(t, err)
	assert.NotContains(t, resumed, first[0].Text)
}

func TestAStreamEndsWithItsSessionItsClusterOrTheServer(t *testing.T) {
	s := signedInSite(t)
	c := s.create("shop")
	ends := func(stream *bufio.Reader) string {
		rest, err := io.ReadAll(stream)
		require.NoError(t, err)
		return string(rest)
	}
	assert.Equal(t, "event: moved\ndata: /clusters?deleted=earlier\n\n", ends(s.listen("/events/clusters/shop?id=earlier")))

	stream := s.listen("/events/clusters/shop/nodes?id=" + c.ID)
	s.post("/sign-out", url.Values{})
	assert.Contains(t, ends(stream), "event: signed-out")

	s = signedInSite(t)
	stream = s.listen("/events/clusters")
	s.EndStreams()
	assert.Contains(t, ends(stream), "No clusters yet")
}

func TestDeletingNeedsTheNameOfTheClusterThatWasShown(t *testing.T) {
	s := signedInSite(t)
	c := s.create("shop")
	for _, form := range []url.Values{{"id": {c.ID}, "confirm": {"Shop"}}, {"id": {"earlier"}, "confirm": {"shop"}}} {
		assert.Equal(t, http.StatusUnprocessableEntity, s.post("/clusters/shop/delete", form).status)
	}
	stored, err := s.db.Cluster("shop")
	require.NoError(t, err)
	require.Nil(t, stored.Deletion)

	stream := s.listen("/events/clusters/shop?id=" + c.ID)
	target := s.post("/clusters/shop/delete", url.Values{"id": {c.ID}, "confirm": {"shop"}}).header.Get("Location")
	readUntil(t, stream, "event: moved")
	assert.Contains(t, s.get(s.get(target).header.Get("Location")).body, "shop has been deleted.")
}

func TestARefusedButtonLeavesThePageInPlace(t *testing.T) {
	s := signedInSite(t)
	s.create("shop")
	refused := s.post("/accounts/sandbox/remove", url.Values{}, "HX-Request", "true")
	assert.Equal(t, http.StatusConflict, refused.status)
	assert.Equal(t, "#flash", refused.header.Get("HX-Retarget"))
	assert.Contains(t, refused.body, "Delete them first")
}

func TestTheEditorChangesOnlyTheClusterAndGenerationThatItOpened(t *testing.T) {
	s := signedInSite(t)
	s.create("shop")
	s.create("blog")
	save := func(path, generation, spec string) reply {
		return s.post(path, url.Values{"do": {"save"}, "generation": {generation}, "yaml": {spec + "\naccount: sandbox"}})
	}
	assert.Contains(t, save("/clusters/new", "0", "name: shop").text(), "already named shop")
	assert.Contains(t, save("/clusters/shop/edit", "1", "name: blog\nprotect: true").text(), "cannot be renamed")
	assert.Equal(t, http.StatusBadRequest, save("/clusters/shop/edit", "", "name: shop").status)
	assert.Equal(t, "/clusters/shop", save("/clusters/shop/edit", "1", "name: shop\nprotect: true").header.Get("Location"))

	stale := save("/clusters/shop/edit", "1", "name: shop\nprotect: false # typed")
	assert.Equal(t, http.StatusUnprocessableEntity, stale.status)
	assert.Contains(t, stale.text(), "changed shop while you were editing")
	assert.Contains(t, stale.text(), "# typed")
	for name, protected := range map[string]bool{"shop": true, "blog": false} {
		stored, err := s.db.Cluster(name)
		require.NoError(t, err)
		assert.Equal(t, protected, stored.Spec.Protected(), name)
	}
}

func TestYAMLThatTheFormWouldLoseStaysYAML(t *testing.T) {
	s := signedInSite(t)
	for text, why := range map[string]string{"name: [": "not valid YAML", "names: shop": `nearest known key is "name"`} {
		page := s.post("/clusters/new", url.Values{"do": {"show-form"}, "yaml": {text}})
		assert.Equal(t, http.StatusUnprocessableEntity, page.status)
		assert.Contains(t, page.text(), text+"</textarea>")
		assert.Contains(t, page.text(), why)
	}
}

package web

import (
	"net/http"
	"net/url"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/views"
)

func TestADrawingIsSharedOnlyForTheSameRecordsAndRightsAndBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d drawings
		rendered := 0
		get := func(page views.Page, subject string, record *cluster.Cluster) string {
			data, err := d.get(page, subject, []*cluster.Cluster{record}, func(page views.Page) (string, error) {
				assert.Empty(t, page.User)
				assert.Equal(t, csrfSlot, page.CSRF)
				rendered++
				return strconv.Itoa(rendered), nil
			})
			require.NoError(t, err)
			return data
		}
		record, changed := &cluster.Cluster{}, &cluster.Cluster{Paused: true}
		assert.Equal(t, "1", get(views.Page{User: "one", CSRF: "a"}, "shop", record))
		assert.Equal(t, "1", get(views.Page{User: "two", CSRF: "b"}, "shop", record))
		assert.Equal(t, "2", get(views.Page{Admin: true}, "shop", record))
		assert.Equal(t, "3", get(views.Page{}, "shop for a viewer", record))
		assert.Equal(t, "4", get(views.Page{}, "shop", changed))

		time.Sleep(drawingLife)
		synctest.Wait()
		assert.Empty(t, d.recent)
	})
}

func TestEachStreamOfASharedDrawingCarriesItsOwnToken(t *testing.T) {
	s := signedInSite(t)
	path := "/events/clusters/shop?id=" + s.create("shop").ID
	var tokens []string
	for range 2 {
		drawn := readUntil(t, s.listen(path), `name="csrf"`)
		assert.NotContains(t, drawn, csrfSlot)
		tokens = append(tokens, hiddenValue(t, reply{body: drawn}, "csrf"))
	}
	assert.NotEqual(t, tokens[0], tokens[1])
	assert.Equal(t, http.StatusSeeOther, s.send(http.MethodPost, "/clusters/shop/pause", url.Values{"csrf": {tokens[1]}}).status)
}

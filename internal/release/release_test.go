package release_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/release"
)

// mirror gives every request one answer, without a network. With no status it hangs.
type mirror struct {
	status int
	body   string
	asked  []string
}

func (m *mirror) RoundTrip(r *http.Request) (*http.Response, error) {
	m.asked = append(m.asked, r.URL.String())
	if m.status == 0 {
		<-r.Context().Done()
		return nil, errors.New("no answer")
	}
	return &http.Response{StatusCode: m.status, Status: http.StatusText(m.status), Body: io.NopCloser(strings.NewReader(m.body))}, nil
}

func (m *mirror) source() *release.Source {
	return release.NewSource(cluster.K3s, "https://mirror.example", &http.Client{Transport: m})
}

func TestChannelsAreSortedAndRememberedForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &mirror{status: http.StatusOK, body: `{"data":[{"id":"v1.9","latest":"v1.9.1+k3s1"},{"id":"v1.36","latest":"v1.36.5+k3s1"},
			{"id":"stable","latest":"v1.35.2+k3s1"},{"id":"v1.16-testing","latest":"v1.16.1+k3s1"},{"id":"v1.38"},{"id":"latest","latest":"$(id)"}]}`}
		source := m.source()
		for _, asked := range []int{1, 1, 2} {
			channels, err := source.Channels(t.Context())
			require.NoError(t, err)
			assert.Equal(t, []cluster.Channel{
				{Name: "stable", Latest: "v1.35.2+k3s1"}, {Name: "v1.36", Latest: "v1.36.5+k3s1"}, {Name: "v1.9", Latest: "v1.9.1+k3s1"},
			}, channels)
			assert.Len(t, m.asked, asked)
			time.Sleep(3 * time.Minute)
		}
	})
}

func TestUnreadableChannelsNameTheirAddress(t *testing.T) {
	_, err := (&mirror{status: http.StatusBadGateway}).source().Channels(t.Context())
	require.ErrorContains(t, err, "https://mirror.example/k3s/channels answered Bad Gateway")
	_, err = (&mirror{status: http.StatusOK, body: "<html>"}).source().Channels(t.Context())
	require.ErrorContains(t, err, "is not a list of channels")
}

func TestOnlyNotFoundMeansThatAReleaseIsMissing(t *testing.T) {
	for status, missing := range map[int]bool{http.StatusOK: false, http.StatusNotFound: true, http.StatusForbidden: false, http.StatusBadGateway: false} {
		m := &mirror{status: status}
		assert.Equal(t, missing, m.source().Missing(t.Context(), "v1.36.5+k3s1"))
		assert.Equal(t, []string{"https://mirror.example/k3s/releases/v1.36.5%2Bk3s1/sha256sum-amd64.txt"}, m.asked)
	}
}

func TestARequestThatHangsHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := (&mirror{}).source()
		go source.Missing(t.Context(), "v1.36.5+k3s1")
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := source.Channels(ctx)
		assert.ErrorContains(t, err, "no answer")
	})
}

func TestRKE2HasAnOriginAndChannelsOfItsOwn(t *testing.T) {
	m := &mirror{status: http.StatusOK, body: `{"data":[{"id":"stable","latest":"v1.35.7+rke2r1"},{"id":"latest","latest":"v1.36.5+k3s1"}]}`}
	for _, base := range []string{"", "https://mirror.example"} {
		channels, err := release.NewSource(cluster.RKE2, base, &http.Client{Transport: m}).Channels(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []cluster.Channel{{Name: "stable", Latest: "v1.35.7+rke2r1"}}, channels)
	}
	assert.Equal(t, []string{"https://update.rke2.io/v1-release/channels", "https://mirror.example/rke2/channels"}, m.asked)
}

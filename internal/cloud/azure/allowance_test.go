package azure

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
)

func TestTheMeterReadsEachAllowanceAndTellsBusyFromThrottled(t *testing.T) {
	answers := []struct {
		status                int
		allowance, left, code string
	}{
		{http.StatusOK, "reads", "249", ""},
		{http.StatusCreated, "writes", "199", ""},
		{http.StatusTooManyRequests, "deletes", "198", codeBusy},
		{http.StatusTooManyRequests, "reads", "0", "TooManyRequests"},
		{http.StatusBadGateway, "writes", "", ""},
	}
	next := make(chan http.HandlerFunc, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (<-next)(w, r) }))
	defer server.Close()
	client := &http.Client{Transport: server.Client().Transport}
	meter := cloud.MeterClient(client, readAllowance)
	for _, a := range answers {
		body := `{"error": {"code": "` + a.code + `"}}`
		next <- func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("x-ms-ratelimit-remaining-subscription-"+a.allowance, a.left)
			w.WriteHeader(a.status)
			_, _ = io.WriteString(w, body)
		}
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
		require.NoError(t, err)
		response, err := client.Do(request)
		require.NoError(t, err)
		left, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, body, string(left))
	}
	assert.Equal(t, cloud.Usage{
		Calls:     map[cloud.CallOutcome]uint64{cloud.CallOK: 2, cloud.CallRefused: 1, cloud.CallThrottled: 1, cloud.CallFailed: 1},
		Remaining: map[cloud.Allowance]int64{"reads": 0, "writes": 199, "deletes": 198},
	}, meter.Usage())
}

package gce

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyARefusalForTheRateCountsAsThrottledAndItsBodyStays(t *testing.T) {
	for reason, want := range map[string]bool{"rateLimitExceeded": true, "quotaExceeded": false, "forbidden": false} {
		body := `{"error": {"code": 403, "errors": [{"reason": "` + reason + `"}]}}`
		response := &http.Response{StatusCode: http.StatusForbidden, Body: io.NopCloser(strings.NewReader(body))}
		assert.Equal(t, want, readAllowance(response).Throttled, reason)
		left, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		assert.Equal(t, body, string(left))
	}
}

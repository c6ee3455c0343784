package azure

import (
	"cmp"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/k3yard/k3yard/internal/cloud"
)

const (
	// unexplainedPause follows a 429 that does not say how long to wait.
	unexplainedPause = 5 * time.Second
	longestPause     = 10 * time.Minute
)

// throttle sends nothing for as long as Azure has asked it to wait, since such calls count too. Reads and writes have separate allowances.
type throttle struct {
	mu                      sync.Mutex
	readsUntil, writesUntil time.Time
}

func (t *throttle) Do(request *policy.Request) (*http.Response, error) {
	method := request.Raw().Method
	if until := t.pause(method, 0); time.Now().Before(until) {
		return nil, &cloud.ThrottledError{Until: until}
	}
	response, err := request.Next()
	if err != nil || response.StatusCode != http.StatusTooManyRequests {
		return response, err
	}
	// The network service gives the same status for a resource that is only busy.
	if refusal, _ := refusalIn(runtime.NewResponseError(response)); refusal.has(codeBusy) {
		return response, nil
	}
	return nil, &cloud.ThrottledError{Until: t.pause(method, cmp.Or(retryAfter(response), unexplainedPause))}
}

// pause holds calls back for at least that long, and returns the end of the pause.
func (t *throttle) pause(method string, wait time.Duration) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	until := &t.writesUntil
	if method == http.MethodGet {
		until = &t.readsUntil
	}
	if end := time.Now().Add(wait); wait > 0 && end.After(*until) {
		*until = end
	}
	return *until
}

func retryAfter(response *http.Response) time.Duration {
	if response == nil {
		return 0
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31)
	return min(time.Duration(seconds)*time.Second, longestPause)
}

package azure

import (
	"net/http"
	"strconv"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/k3yard/k3yard/internal/cloud"
)

// readAllowance finds Resource Manager's counts. An answer has only the one that its own call drew on.
func readAllowance(response *http.Response) cloud.Reading {
	reading := cloud.Reading{Remaining: map[cloud.Allowance]int64{}}
	for _, allowance := range []cloud.Allowance{"reads", "writes", "deletes"} {
		if left, err := strconv.ParseInt(response.Header.Get("X-Ms-Ratelimit-Remaining-Subscription-"+string(allowance)), 10, 64); err == nil {
			reading.Remaining[allowance] = left
		}
	}
	if response.StatusCode == http.StatusTooManyRequests {
		refusal, _ := refusalIn(runtime.NewResponseError(response))
		reading.Throttled = !refusal.has(codeBusy)
	}
	return reading
}

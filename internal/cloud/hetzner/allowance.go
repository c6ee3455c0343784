package hetzner

import (
	"net/http"
	"strconv"

	"github.com/k3yard/k3yard/internal/cloud"
)

func readAllowance(response *http.Response) cloud.Reading {
	reading := cloud.Reading{Throttled: response.StatusCode == http.StatusTooManyRequests}
	if left, err := strconv.ParseInt(response.Header.Get("RateLimit-Remaining"), 10, 64); err == nil {
		reading.Remaining = map[cloud.Allowance]int64{"all": left}
	}
	return reading
}

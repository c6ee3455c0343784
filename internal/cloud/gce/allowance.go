package gce

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"google.golang.org/api/googleapi"

	"github.com/k3yard/k3yard/internal/cloud"
)

// readAllowance finds only whether a call was throttled, which the body of a 403 tells. Google's answers do not say how many calls are left.
func readAllowance(response *http.Response) cloud.Reading {
	if response.StatusCode != http.StatusForbidden {
		return cloud.Reading{Throttled: response.StatusCode == http.StatusTooManyRequests}
	}
	var body bytes.Buffer
	peeked := *response
	peeked.Body = io.NopCloser(io.TeeReader(response.Body, &body))
	_, throttled := errors.AsType[*cloud.ThrottledError](explain(googleapi.CheckResponse(&peeked)))
	_ = response.Body.Close()
	response.Body = io.NopCloser(&body)
	return cloud.Reading{Throttled: throttled}
}

package client

import (
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Refusal is an answer with a status other than 2xx.
type Refusal struct {
	Status   int              `json:"status"`
	Detail   string           `json:"detail"`
	Problems cluster.Problems `json:"errors"`
	// Foreign says that something other than k3yard's API answered, such as a proxy.
	Foreign bool `json:"-"`
}

func (r *Refusal) Error() string {
	if len(r.Problems) == 0 {
		return r.Detail
	}
	return r.Detail + "\n" + r.Problems.Error()
}

// Refused reports whether k3yard itself answered with this status.
func Refused(err error, status int) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && !refusal.Foreign && refusal.Status == status
}

func (c *Client) refusal(response *http.Response) *Refusal {
	var own Refusal
	err := json.NewDecoder(io.LimitReader(response.Body, cluster.MaxSpecBytes)).Decode(&own)
	if err == nil && own.Status == response.StatusCode && own.Detail != "" {
		if own.Status == http.StatusUnauthorized {
			own.Detail = c.URL() + " refuses the token in K3YARD_TOKEN: " + own.Detail
		}
		if id := response.Header.Get("X-Request-Id"); id != "" && own.Status == http.StatusInternalServerError {
			own.Detail += " The request's id is " + id + "."
		}
		return &own
	}
	detail := fmt.Sprintf("%s answered %d %s, which is not an answer of k3yard's API.", c.URL(), response.StatusCode, http.StatusText(response.StatusCode))
	if target, err := response.Location(); err == nil {
		path, _, _ := strings.Cut(target.Path, apiPrefix)
		detail = fmt.Sprintf("%s redirects to %s, and the token is not sent after it. If k3yard is there, set K3YARD_URL to it.",
			c.URL(), &url.URL{Scheme: target.Scheme, Host: target.Host, Path: path})
	}
	return &Refusal{Status: response.StatusCode, Detail: detail, Foreign: true}
}

// UnreachableError says that no answer came. The call may have had its effect all the same.
type UnreachableError struct {
	URL   string
	Cause error
}

func (e *UnreachableError) Error() string {
	text := fmt.Sprintf("no answer from %s: %v", e.URL, e.Cause)
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](e.Cause); unknown {
		text += ". Name its authority's certificate with --ca-file"
	}
	return text
}

func (e *UnreachableError) Unwrap() error { return e.Cause }

func (c *Client) unreachable(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return &UnreachableError{URL: c.URL(), Cause: err}
}

// Away reports whether a call failed in a way that passes, as it does while k3yard restarts.
func Away(err error) bool {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		proxyFails := refusal.Foreign && refusal.Status >= http.StatusInternalServerError
		return proxyFails || refusal.Status == http.StatusServiceUnavailable || refusal.Status == http.StatusTooManyRequests
	}
	_, unreachable := errors.AsType[*UnreachableError](err)
	return unreachable
}

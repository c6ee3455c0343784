package front

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"
)

const healthTimeout = 5 * time.Second

// CheckHealth asks the dashboard that listens at an address of this machine, whether or not it speaks TLS.
func CheckHealth(ctx context.Context, listen string) error {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	status, err := healthStatus(ctx, "http://"+localAddress(listen))
	// A TLS listener answers plain HTTP with 400, which the reset of the connection can overtake.
	if status == http.StatusBadRequest || err != nil && failedAt(err) != "dial" && ctx.Err() == nil {
		status, err = healthStatus(ctx, "https://"+localAddress(listen))
	}
	switch {
	case failedAt(err) == "remote error":
		return fmt.Errorf("the dashboard runs, but has no certificate yet, and its log says why: %w", err)
	case err == nil && status != http.StatusOK:
		return fmt.Errorf("the dashboard answered %d %s", status, http.StatusText(status))
	}
	return err
}

func failedAt(err error) string {
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure.Op
	}
	return ""
}

func healthStatus(ctx context.Context, base string) (int, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base+"/healthz", nil)
	if err != nil {
		return 0, err
	}
	// The certificate is for the public name, and this request carries no secret.
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := (&http.Client{Transport: transport}).Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	return response.StatusCode, nil
}

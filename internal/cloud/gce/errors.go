package gce

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"

	"github.com/k3yard/k3yard/internal/cloud"
)

// throttledFor follows a refusal that names no time. Google counts calls by the minute.
const throttledFor = 20 * time.Second

var (
	errNotFound = fmt.Errorf("%w: not found", cloud.ErrRefused)
	errExists   = errors.New("the name is in use")
)

// familyQuota leaves out CPUS_ALL_REGIONS. CPUS itself counts only some series, such as E2 and N1.
var familyQuota = regexp.MustCompile(`Quota '(\w+_)?CPUS(_PER_VM_FAMILY)?'`)

// explain turns the errors of the API and of the token service into those that the engine acts on.
func explain(err error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return explainLogin(refusal)
	}
	refusal, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return err
	}
	reason := ""
	if len(refusal.Errors) > 0 {
		reason = refusal.Errors[0].Reason
	}
	return classify(refusal.Code, reason, cmp.Or(refusal.Message, http.StatusText(refusal.Code)), refusal.Header)
}

func explainLogin(refusal *oauth2.RetrieveError) error {
	var body struct {
		Error       string `json:"error"`
		Description string `json:"error_description"`
	}
	_ = json.Unmarshal(refusal.Body, &body) // Whatever else answered, its status says enough.
	status, text := refusal.Response.StatusCode, cmp.Or(body.Description, body.Error, refusal.Response.Status)
	switch {
	case status == http.StatusTooManyRequests:
		return throttled(refusal.Response.Header)
	case body.Error != "" && status < http.StatusInternalServerError:
		return fmt.Errorf("%w: %s", cloud.ErrCredentials, strings.TrimSuffix(text, "."))
	}
	return fmt.Errorf("the token service answered: %s", text)
}

// outcome is the error of an operation that is DONE.
func outcome(op *compute.Operation) error {
	if op.Error == nil {
		return nil
	}
	first := &compute.OperationErrorErrors{Message: op.HttpErrorMessage}
	if len(op.Error.Errors) > 0 {
		first = op.Error.Errors[0]
	}
	return classify(int(op.HttpErrorStatusCode), first.Code, first.Message, nil)
}

// classify takes both a refusal's reason, such as quotaExceeded, and an operation's code, such as QUOTA_EXCEEDED.
func classify(status int, reason, text string, header http.Header) error {
	code := strings.ToLower(strings.ReplaceAll(reason, "_", ""))
	var kind error
	switch {
	case strings.HasSuffix(code, "rateexceeded"), strings.HasSuffix(code, "ratelimitexceeded"):
		return throttled(header)
	case strings.Contains(code, "resourcepoolexhausted"):
		kind = cloud.ErrSoldOut
	case code == "quotaexceeded" && familyQuota.MatchString(text):
		kind = cloud.ErrFamilyLimit
	case code == "quotaexceeded", code == "limitexceeded", strings.HasPrefix(code, "ipspaceexhausted"):
		kind = cloud.ErrLimit
	case status == http.StatusTooManyRequests:
		return throttled(header)
	case strings.Contains(text, "protected against deletion"):
		kind = cloud.ErrProtected
	case code == "resourcenotready", code == "resourceinusebyanotherresource":
		// These pass.
	case strings.HasSuffix(code, "alreadyexists"):
		kind = errExists
	case status == http.StatusNotFound && strings.HasSuffix(code, "notfound"):
		kind = errNotFound
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		kind = cloud.ErrCredentials
	case status == http.StatusBadRequest, status == http.StatusPreconditionFailed && strings.Contains(text, "constraints/"):
		// The latter is an organisation's policy.
		kind = cloud.ErrRefused
	}
	text = strings.TrimSuffix(text, ".")
	if kind == nil {
		return fmt.Errorf("the Compute Engine API answered %s: %s", cmp.Or(reason, strconv.Itoa(status)), text)
	}
	return fmt.Errorf("%w: %s", kind, text)
}

func throttled(header http.Header) error {
	pause := throttledFor
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 8); err == nil {
		pause = time.Duration(seconds) * time.Second
	}
	return &cloud.ThrottledError{Until: time.Now().Add(pause)}
}

// unanswered is true of an error of the SDK's that leaves open whether the request was carried out.
func unanswered(err error) bool {
	if refusal, ok := errors.AsType[*googleapi.Error](err); ok {
		return refusal.Code >= http.StatusInternalServerError
	}
	_, unsent := errors.AsType[*oauth2.RetrieveError](err)
	return err != nil && !unsent
}

// unlessAbsent counts it as success that something does not exist.
func unlessAbsent(err error) error {
	if errors.Is(err, errNotFound) {
		return nil
	}
	return err
}

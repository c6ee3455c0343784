package hetzner

import (
	"errors"
	"fmt"
	"net/http"
)

// errorCode is one of the API's codes with the status that carries it.
type errorCode struct {
	status int
	name   string
}

var (
	codeJSONError       = errorCode{http.StatusBadRequest, "json_error"}
	codeUnauthorized    = errorCode{http.StatusUnauthorized, "unauthorized"}
	codeForbidden       = errorCode{http.StatusForbidden, "forbidden"}
	codeLimitExceeded   = errorCode{http.StatusForbidden, "resource_limit_exceeded"}
	codeNotFound        = errorCode{http.StatusNotFound, "not_found"}
	codeNoSuchResource  = errorCode{http.StatusNotFound, "firewall_resource_not_found"}
	codeBadMethod       = errorCode{http.StatusMethodNotAllowed, "method_not_allowed"}
	codeConflict        = errorCode{http.StatusConflict, "conflict"}
	codeNotUnique       = errorCode{http.StatusConflict, "uniqueness_error"}
	codeGone            = errorCode{http.StatusGone, "deprecated_api_endpoint"}
	codeOutOfStock      = errorCode{http.StatusPreconditionFailed, "resource_unavailable"}
	codePortUsed        = errorCode{http.StatusPreconditionFailed, "source_port_already_used"}
	codeWrongIPVersion  = errorCode{http.StatusPreconditionFailed, "primary_ip_version_mismatch"}
	codeInvalidInput    = unprocessable("invalid_input")
	codeServiceError    = unprocessable("service_error")
	codeUnsupported     = unprocessable("unsupported_error")
	codeInUse           = unprocessable("resource_in_use")
	codeLocked          = errorCode{http.StatusLocked, "locked"}
	codeProtected       = errorCode{http.StatusLocked, "protected"}
	codeRateLimit       = errorCode{http.StatusTooManyRequests, "rate_limit_exceeded"}
	codeServerError     = errorCode{http.StatusInternalServerError, "server_error"}
	codeBadGateway      = errorCode{http.StatusBadGateway, "bad_gateway"}
	codeUnavailable     = errorCode{http.StatusServiceUnavailable, "unavailable"}
	codeUpstreamTimeout = errorCode{http.StatusGatewayTimeout, "timeout"}
)

func unprocessable(name string) errorCode {
	return errorCode{http.StatusUnprocessableEntity, name}
}

type apiError struct {
	status  int
	Code    string        `json:"code"`
	Message string        `json:"message"`
	Details *errorDetails `json:"details"`
}

type errorDetails struct {
	Fields []errorDetail `json:"fields,omitempty"`
	Limits []errorDetail `json:"limits,omitempty"`
}

type errorDetail struct {
	Name     string   `json:"name"`
	Messages []string `json:"messages,omitempty"`
}

func (e *apiError) Error() string { return e.Message }

func fail(code errorCode, format string, args ...any) *apiError {
	return &apiError{status: code.status, Code: code.name, Message: fmt.Sprintf(format, args...)}
}

func invalid(field, format string, args ...any) error {
	reason := fmt.Sprintf(format, args...)
	err := fail(codeInvalidInput, "invalid input in field '%s'", field)
	err.Details = &errorDetails{Fields: []errorDetail{{Name: field, Messages: []string{reason}}}}
	return err
}

func notUnique(field string) error {
	err := fail(codeNotUnique, "%s is already used", field)
	err.Details = &errorDetails{Fields: []errorDetail{{Name: field}}}
	return err
}

func limitExceeded(name string) error {
	err := fail(codeLimitExceeded, "%s reached", name)
	err.Details = &errorDetails{Limits: []errorDetail{{Name: name}}}
	return err
}

func errorReply(err error) reply {
	known, ok := errors.AsType[*apiError](err)
	if !ok {
		known = fail(codeServerError, "%v", err)
	}
	return respond(known.status, envelope{"error": known})
}

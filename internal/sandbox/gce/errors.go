package gce

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// refusal is an error that the API answers with at once.
type refusal struct {
	status          int
	reason, message string
}

func refuse(status int, reason, format string, args ...any) *refusal {
	return &refusal{status, reason, fmt.Sprintf(format, args...)}
}

func notFound(link string) *refusal {
	return refuse(http.StatusNotFound, "notFound", "The resource '%s' was not found", shown(link))
}

func alreadyExists(link string) *refusal {
	return refuse(http.StatusConflict, "alreadyExists", "The resource '%s' already exists", shown(link))
}

func notReady(link string) *refusal {
	return refuse(http.StatusBadRequest, "resourceNotReady", "The resource '%s' is not ready", shown(link))
}

func inUse(link, user string) *refusal {
	return refuse(http.StatusBadRequest, "resourceInUseByAnotherResource", "The resource '%s' is already being used by '%s'", shown(link), shown(user))
}

func invalid(field, value, why string) *refusal {
	return refuse(http.StatusBadRequest, "invalid", "Invalid value for field '%s': '%s'. %s", field, value, why)
}

func (r *refusal) write(w http.ResponseWriter) {
	type item struct {
		Message string `json:"message"`
		Domain  string `json:"domain"`
		Reason  string `json:"reason"`
	}
	var body struct {
		Error struct {
			Code    int    `json:"code"`
			Message string `json:"message"`
			Errors  []item `json:"errors"`
		} `json:"error"`
	}
	body.Error.Code, body.Error.Message, body.Error.Errors = r.status, r.message, []item{{r.message, "global", r.reason}}
	writeJSON(w, r.status, body)
}

// writeFault answers for a request that a test has had refused. Google says that calls are too many with 403.
func writeFault(w http.ResponseWriter, status int) {
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
		refuse(http.StatusForbidden, "rateLimitExceeded", "Quota exceeded for quota metric 'Queries' and limit 'Queries per minute'.").write(w)
		return
	}
	refuse(status, "backendError", "The request could not be served. Try again later.").write(w)
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // a client that has gone is not the cloud's problem
}

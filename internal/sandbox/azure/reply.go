package azure

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
)

// reply is made under the lock, and so holds its body as text.
type reply struct {
	status int
	header http.Header
	body   json.RawMessage
}

// problem is an error of the Resource Manager, or of an operation.
type problem struct {
	Code    string    `json:"code"`
	Message string    `json:"message"`
	Details []problem `json:"details,omitempty"`
	status  int
}

func fail(status int, code, format string, args ...any) *problem {
	return &problem{Code: code, Message: fmt.Sprintf(format, args...), status: status}
}

func invalid(code, format string, args ...any) *problem {
	return fail(http.StatusBadRequest, code, format, args...)
}

func (p *problem) reply() reply {
	return respond(p.status, struct {
		Error *problem `json:"error"`
	}{p})
}

func encode[Body any](body Body) json.RawMessage {
	text, err := json.Marshal(body)
	if err != nil {
		panic(err) // The bodies are plain structs.
	}
	return text
}

func respond[Body any](status int, body Body) reply {
	return reply{status: status, header: http.Header{"Content-Type": {"application/json; charset=utf-8"}}, body: encode(body)}
}

func empty(status int) reply { return reply{status: status, header: http.Header{}} }

func (r reply) write(w http.ResponseWriter) {
	maps.Copy(w.Header(), r.header)
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body) // a client that has gone is not the cloud's problem
}

// refuse answers for a fault that has only a status.
func refuse(w http.ResponseWriter, status int) { refusal(status).write(w) }

func refusal(status int) reply {
	if status == http.StatusTooManyRequests {
		throttled := fail(status, "SubscriptionRequestsThrottled", "The subscription has sent too many requests. Try again in 1 second.").reply()
		throttled.header.Set("Retry-After", "1")
		return throttled
	}
	return fail(status, strings.ReplaceAll(http.StatusText(status), " ", ""), "The request could not be served.").reply()
}

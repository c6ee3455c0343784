package notify

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Timeout bounds one attempt.
const Timeout = 10 * time.Second

var client = &http.Client{
	Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Send makes one attempt.
func Send(ctx context.Context, format Format, target Target, d Delivery) Outcome {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	outcome := Outcome{Time: time.Now().UTC(), Kind: d.Event.Kind}
	status, err := post(ctx, format, target, d)
	if err != nil {
		outcome.Text = explain(err)
		return outcome
	}
	outcome.Delivered = status/100 == 2
	outcome.Text = "The receiver answered " + strings.TrimSpace(fmt.Sprint(status, " ", http.StatusText(status))) + "."
	if status/100 == 3 {
		outcome.Text += " Redirects are not followed."
	}
	return outcome
}

func post(ctx context.Context, format Format, target Target, d Delivery) (status int, err error) {
	body, err := encode(format, d.Event)
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.URL, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "k3yard")
	request.Header.Set("Webhook-Id", d.ID)
	request.Header.Set("Webhook-Timestamp", timestamp)
	request.Header.Set("Webhook-Signature", sign(target.Key, d.ID, timestamp, body))
	response, err := client.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	return response.StatusCode, nil
}

func sign(key []byte, id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.%s", id, timestamp, body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// slackEscapes keeps users' text from becoming a mention or a disguised link.
var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func encode(format Format, event Event) ([]byte, error) {
	if format == JSON {
		return json.Marshal(event)
	}
	text := event.Text
	if event.Team != "" {
		text = "[" + event.Team + "] " + text
	}
	if event.URL != "" {
		text += "\n" + event.URL
	}
	return json.Marshal(struct {
		Text        string `json:"text"`
		Markdown    bool   `json:"mrkdwn"`
		UnfurlLinks bool   `json:"unfurl_links"`
	}{Text: slackEscapes.Replace(text)})
}

// explain uses words of its own, since an error's text can quote the address.
func explain(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "The receiver's host name could not be resolved."
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "The receiver's certificate is not trusted."
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "The receiver did not answer in time."
	case errors.Is(err, syscall.ECONNREFUSED):
		return "The receiver refused the connection."
	}
	return "The connection to the receiver failed."
}

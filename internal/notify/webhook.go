package notify

import (
	"crypto/rand"
	"encoding/base64"
	"slices"
	"time"
)

// Format is the form of a webhook's body.
type Format string

// The formats.
const (
	JSON  Format = "json"
	Slack Format = "slack"
)

// Webhook says what a receiver hears of. It holds no secret.
type Webhook struct {
	// ID tells it from an earlier webhook of the same name.
	ID     string `json:"id"`
	Name   string `json:"name"`
	Format Format `json:"format"`
	// Host is all that is ever shown of the address.
	Host string `json:"host"`
	// Team is empty for all teams.
	Team      string    `json:"team,omitempty"`
	Kinds     []Kind    `json:"kinds"`
	CreatedAt time.Time `json:"createdAt"`
	Last      Outcome   `json:"last,omitzero"`
}

// Wants reports whether the event is for this webhook.
func (w *Webhook) Wants(event Event) bool {
	return (w.Team == "" || w.Team == event.Team) && slices.Contains(w.Kinds, event.Kind)
}

// Target is the secret part of a webhook.
type Target struct {
	URL string `json:"url"`
	Key []byte `json:"key"`
}

// NewTarget gives an address a fresh signing key.
func NewTarget(url string) Target {
	key := make([]byte, 32)
	rand.Read(key)
	return Target{URL: url, Key: key}
}

// Secret is the key as Standard Webhooks libraries take it.
func (t Target) Secret() string { return "whsec_" + base64.StdEncoding.EncodeToString(t.Key) }

// Outcome is how one attempt ended.
type Outcome struct {
	Time      time.Time `json:"time"`
	Kind      Kind      `json:"kind"`
	Delivered bool      `json:"delivered"`
	// Text holds nothing of the address, and nothing that the receiver wrote.
	Text string `json:"text"`
}

// Delivery is one event on its way to one webhook.
type Delivery struct {
	// Seq is its place in the outbox.
	Seq uint64 `json:"seq"`
	// ID stays the same across attempts, so that a receiver can drop a repeat.
	ID       string    `json:"id"`
	Event    Event     `json:"event"`
	Failures int       `json:"failures,omitempty"`
	Due      time.Time `json:"due"`
}

// NewDelivery is due at once.
func NewDelivery(event Event) Delivery {
	return Delivery{ID: "msg_" + rand.Text(), Event: event, Due: event.Time}
}

var backoff = []time.Duration{5 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute, time.Hour, 4 * time.Hour, 12 * time.Hour}

// Postpone follows a failed attempt, and reports whether there is to be another.
func (d *Delivery) Postpone(now time.Time) bool {
	if d.Failures >= len(backoff) {
		return false
	}
	d.Due = now.Add(backoff[d.Failures])
	d.Failures++
	return true
}

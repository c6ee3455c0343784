package web

import "time"

// poller repeats a read that may hang, without holding up the stream that shows its answers.
type poller[T any] struct {
	every   time.Duration
	answers chan T
	reading bool
	latest  T
	readAt  time.Time
}

func newPoller[T any](every time.Duration) *poller[T] {
	return &poller[T]{every: every, answers: make(chan T, 1)}
}

// poll returns the latest answer, and starts another read if one is due. That read may outlast the request.
func (p *poller[T]) poll(read func() T) (latest T, answered bool) {
	select {
	case p.latest = <-p.answers:
		p.reading, p.readAt = false, time.Now()
	default:
	}
	if !p.reading && time.Since(p.readAt) >= p.every {
		p.reading = true
		go func() { p.answers <- read() }()
	}
	return p.latest, !p.readAt.IsZero()
}

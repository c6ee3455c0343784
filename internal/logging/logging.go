// Package logging makes k3yard's log, and ties each line to the request that caused it.
package logging

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"k8s.io/klog/v2"
)

// Format is how lines are written.
type Format string

// The formats.
const (
	Text Format = "text"
	JSON Format = "json"
)

// RequestKey names the request's id in a line.
const RequestKey = "request_id"

// ParseFormat reads a format's name.
func ParseFormat(name string) (Format, error) {
	if format := Format(strings.ToLower(name)); format == Text || format == JSON {
		return format, nil
	}
	return "", fmt.Errorf("%q is not text or json", name)
}

// ParseLevel reads a level's name.
func ParseLevel(name string) (slog.Level, error) {
	switch strings.ToLower(name) {
	case "debug":
		return slog.LevelDebug, nil
	case "info":
		return slog.LevelInfo, nil
	case "warn", "warning":
		return slog.LevelWarn, nil
	case "error":
		return slog.LevelError, nil
	}
	return 0, fmt.Errorf("%q is not debug, info, warn or error", name)
}

// New returns a log whose lines have a request's id whenever they are given its context.
func New(out io.Writer, format Format, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if format == JSON {
		return slog.New(handler{slog.NewJSONHandler(out, options), level})
	}
	return slog.New(handler{slog.NewTextHandler(out, options), level})
}

// Adopt sends what libraries log, through klog or the standard library, the same way.
func Adopt(log *slog.Logger) {
	// At its higher verbosities client-go writes out requests, and with them Secrets.
	klog.SetSlogLogger(slog.New(handler{log.Handler(), slog.LevelInfo}).With("library", "client-go"))
	slog.SetDefault(log)
	slog.SetLogLoggerLevel(slog.LevelWarn)
}

type handler struct {
	next  slog.Handler
	least slog.Level
}

func (h handler) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= h.least && h.next.Enabled(ctx, level)
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	if id := RequestID(ctx); id != "" {
		record = record.Clone()
		record.AddAttrs(slog.String(RequestKey, id))
		ctx = WithRequestID(ctx, "") // The next handler may be one of these too.
	}
	return h.next.Handle(ctx, record)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.next.WithAttrs(attrs), h.least}
}

func (h handler) WithGroup(name string) slog.Handler { return handler{h.next.WithGroup(name), h.least} }

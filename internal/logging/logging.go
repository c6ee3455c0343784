// Package logging makes k3yard's log, and ties each line to the request that caused it.
package logging

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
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
		return slog.New(handler{slog.NewJSONHandler(out, options)})
	}
	return slog.New(handler{slog.NewTextHandler(out, options)})
}

type handler struct{ slog.Handler }

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	if id := RequestID(ctx); id != "" {
		record = record.Clone()
		record.AddAttrs(slog.String(RequestKey, id))
	}
	return h.Handler.Handle(ctx, record)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(attrs)}
}

func (h handler) WithGroup(name string) slog.Handler { return handler{h.Handler.WithGroup(name)} }

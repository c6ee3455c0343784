package logging

import (
	"context"
	"errors"
	"log/slog"

	"k8s.io/klog/v2"
)

// Adopt sends what libraries log, through klog or the standard library, the same way.
func Adopt(log *slog.Logger) {
	klog.SetSlogLogger(slog.New(clientGo{log.With("library", "client-go").Handler()}))
	slog.SetDefault(log)
	slog.SetLogLoggerLevel(slog.LevelWarn)
}

type clientGo struct{ slog.Handler }

// Enabled refuses the higher verbosities, at which client-go writes out requests, and with them Secrets.
func (h clientGo) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelInfo && h.Handler.Enabled(ctx, level)
}

// Handle drops the error that client-go reports when k3yard itself hangs up.
func (h clientGo) Handle(ctx context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		if err, failed := attr.Value.Any().(error); failed && errors.Is(err, context.Canceled) {
			return nil
		}
	}
	return h.Handler.Handle(ctx, record)
}

func (h clientGo) WithAttrs(attrs []slog.Attr) slog.Handler {
	return clientGo{h.Handler.WithAttrs(attrs)}
}

func (h clientGo) WithGroup(name string) slog.Handler { return clientGo{h.Handler.WithGroup(name)} }

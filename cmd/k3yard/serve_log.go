package main

import (
	"errors"
	"io"
	"log/slog"

	"github.com/spf13/pflag"

	"github.com/k3yard/k3yard/internal/logging"
)

type logOptions struct {
	formatName, levelName string

	format logging.Format
	level  slog.Level
}

func (o *logOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.formatName, "log-format", string(logging.Text), "text or json")
	flags.StringVar(&o.levelName, "log-level", "info", "debug, info, warn or error")
}

func (o *logOptions) check() error {
	var formatErr, levelErr error
	o.format, formatErr = logging.ParseFormat(o.formatName)
	o.level, levelErr = logging.ParseLevel(o.levelName)
	return errors.Join(about("--log-format", formatErr), about("--log-level", levelErr))
}

// run gives work the process's log. Where a program reads that, it also gets the reason why work has failed.
func (o *logOptions) run(out io.Writer, work func(*slog.Logger) error) error {
	log := logging.New(out, o.format, o.level)
	logging.Adopt(log)
	err := work(log)
	if err != nil && o.format == logging.JSON {
		log.Error("k3yard cannot run", "error", err)
		return errReported
	}
	return err
}

//go:build bench

package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"
)

// row is one figure. Without a target it has no verdict.
type row struct {
	work, figure, measured, target, verdict string
}

// atMost judges a value against its limit. The format, such as "%.0f MB", prints both.
func atMost(work, figure string, value, limit float64, format string) row {
	verdict := "missed"
	if value <= limit {
		verdict = "met"
	}
	return row{work, figure, fmt.Sprintf(format, value), "at most " + fmt.Sprintf(format, limit), verdict}
}

// noted is a figure that has no target.
func noted(work, figure string, value float64, format string) row {
	return row{work: work, figure: figure, measured: fmt.Sprintf(format, value)}
}

func printTable(w io.Writer, rows [][]row) {
	fmt.Fprintf(w, "%s, %s/%s, %d cores\n\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	fmt.Fprintln(w, "| Work | Figure | Measured | Target | Result |\n|---|---|---|---|---|")
	for _, r := range slices.Concat(rows...) {
		fmt.Fprintf(w, "| %s | %s | %s | %s | %s |\n", r.work, r.figure, r.measured, r.target, r.verdict)
	}
}

package console

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/k3yard/k3yard/internal/client"
)

// Printable spells out each character that would command a terminal or reorder its text. JSON stays valid, and means the same.
func Printable(text string) string {
	var safe strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// oneLine keeps a value from breaking a table, or posing as a line of its own.
func oneLine(text string) string { return Printable(strings.Join(strings.Fields(text), " ")) }

// indent prefixes each line, and ends the last.
func indent(prefix, text string) string {
	return prefix + strings.ReplaceAll(strings.TrimRight(text, "\r\n"), "\n", "\n"+prefix) + "\n"
}

func table(rows [][]string) string {
	var padded, text strings.Builder
	columns := tabwriter.NewWriter(&padded, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = oneLine(cell)
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	_ = columns.Flush() // A builder takes anything.
	for line := range strings.Lines(padded.String()) {
		text.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return text.String()
}

func orDash(text string) string { return cmp.Or(text, "-") }

func moment(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format("2006-01-02 15:04 MST")
}

// monthly is empty for existing hosts, whose cost k3yard does not know.
func monthly(cost client.Cost) string {
	amount := cost.Monthly + " " + cost.Currency
	switch {
	case cost.Unknown && strings.Trim(cost.Monthly, "0.") == "":
		return "unknown"
	case cost.Currency == "":
		return ""
	case cost.Unknown:
		return "at least " + amount
	}
	return amount
}

func bullets(sentences []string) string {
	var text strings.Builder
	for _, sentence := range sentences {
		text.WriteString("- " + oneLine(sentence) + "\n")
	}
	return text.String()
}

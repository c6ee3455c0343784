// Package checks judges what a host has shown of itself. It does no I/O.
package checks

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/k3yard/k3yard/internal/inventory"
)

// mostQuoted is how many characters of a host's own words a finding takes.
const mostQuoted = 200

// check is a check's name for people.
type check string

func (c check) passed(format string, args ...any) inventory.Finding {
	return inventory.Finding{Check: string(c), Verdict: inventory.Passed, Detail: fmt.Sprintf(format, args...)}
}

func (c check) warned(fix, format string, args ...any) inventory.Finding {
	return inventory.Finding{Check: string(c), Verdict: inventory.Warned, Detail: fmt.Sprintf(format, args...), Fix: fix}
}

func (c check) failed(fix, format string, args ...any) inventory.Finding {
	return inventory.Finding{Check: string(c), Verdict: inventory.Failed, Detail: fmt.Sprintf(format, args...), Fix: fix}
}

// Printable makes one short line of valid UTF-8 of what a host has said.
func Printable(text string) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(text, "?"), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > mostQuoted {
		return string(line[:mostQuoted]) + "…"
	}
	return string(line)
}

// clause is an error as the end of a sentence.
func clause(err error) string { return strings.TrimRight(Printable(err.Error()), ".") }

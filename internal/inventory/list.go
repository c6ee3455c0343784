package inventory

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/remote"
)

// MaxListBytes is the size of the largest list.
const MaxListBytes = 1 << 20

const (
	maxLines     = 20_000
	maxLineBytes = 64 << 10
	maxNotes     = 30
	// maxTitleLines is how many lines with text may stand above a list.
	maxTitleLines = 10
)

var (
	lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// fence is what Markdown puts around a list.
	fence = regexp.MustCompile("^\\s*```\\w*\\s*$")
)

// listing is what has been read of a list so far.
type listing struct {
	faults
	lines   []string
	entries []Entry
	notes   []string
	// passed holds the lines that were passed over, by the reason.
	passed map[string][]int
}

// ReadList reads user@host:port lines, CSV with a header, or an Ansible INI inventory. The notes say what it passed
// over. The problems are at "list", with their lines, and if there is any, there is no entry. Prepare checks the entries.
func ReadList(text string) (entries []Entry, notes []string, problems cluster.Problems) {
	l := &listing{passed: map[string][]int{}}
	l.read(text)
	if len(l.entries) == 0 && len(l.problems) == 0 {
		l.refuse(0, "The list has no hosts. Give one on each line, as user@host:port.")
	}
	if len(l.problems) > 0 {
		return nil, l.allNotes(), l.inOrder()
	}
	return l.entries, l.allNotes(), nil
}

func (l *listing) read(raw string) {
	if len(raw) > MaxListBytes {
		l.reportf(0, fieldList, "A list has at most %d MiB.", MaxListBytes>>20)
		return
	}
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	if wrong := binaryFault(raw, text, err); wrong != "" {
		l.refuse(0, wrong)
		return
	}
	if !l.split(text) {
		return
	}
	if head, found := findHeader(l.lines); found {
		l.readTable(head)
	} else if line, wrong := foreignFault(l.lines); wrong != "" {
		l.refuse(line, wrong)
	} else if slices.ContainsFunc(l.lines, isAnsible) {
		l.readAnsible()
	} else {
		l.readLines()
	}
}

func (l *listing) split(text string) bool {
	l.lines = strings.SplitN(strings.TrimSuffix(lineBreaks.Replace(text), "\n"), "\n", maxLines+1)
	if len(l.lines) > maxLines {
		l.reportf(0, fieldList, "A list has at most %d lines.", maxLines)
		return false
	}
	for i, line := range l.lines {
		if len(line) > maxLineBytes {
			l.reportf(i+1, fieldList, "A line has at most %d KiB.", maxLineBytes>>10)
			return false
		}
		if fence.MatchString(line) {
			l.lines[i] = ""
		}
	}
	return true
}

func (l *listing) refuse(line int, wrong fault) { l.report(line, fieldList, wrong) }

// stopped tells the readers that more lines would add nothing.
func (l *listing) stopped() bool { return len(l.entries) > MaxHosts || len(l.problems) >= maxProblems }

func (l *listing) refuseTooMany(line int) {
	l.reportf(line, fieldList, "The list has more than %d hosts, which is the most that an account holds.", MaxHosts)
}

func (l *listing) add(e Entry) {
	if l.stopped() {
		return
	}
	if strings.ContainsRune(e.Name+e.Address+e.Port+e.User+e.Private+e.Bastion+e.Password+e.SudoPassword+e.Passphrase, utf8.RuneError) {
		l.refuse(e.Line, notUTF8)
	}
	e.Name = strings.ToLower(e.Name)
	if strings.EqualFold(e.User, remote.Root) {
		e.User = remote.Root
	} else if e.User != strings.ToLower(e.User) {
		l.note("Some users' names have capital letters. They were kept, since a host tells them from small ones.")
	}
	if l.entries = append(l.entries, e); len(l.entries) > MaxHosts {
		l.refuseTooMany(e.Line)
	}
}

func (l *listing) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); len(l.notes) < maxNotes && !slices.Contains(l.notes, note) {
		l.notes = append(l.notes, note)
	}
}

// The reasons for passing over a line.
const (
	asTitle   = "a title"
	asComment = "a comment"
	asHeader  = "a repeat of the header"
)

func (l *listing) passOver(line int, reason string) {
	l.passed[reason] = append(l.passed[reason], line)
}

func (l *listing) allNotes() []string {
	var notes []string
	for _, reason := range []string{asTitle, asHeader, asComment} {
		var numbers []string
		for _, line := range l.passed[reason] {
			numbers = append(numbers, strconv.Itoa(line))
		}
		if len(numbers) == 1 {
			notes = append(notes, fmt.Sprintf("Line %s was passed over as %s.", numbers[0], reason))
		} else if len(numbers) > 1 {
			notes = append(notes, fmt.Sprintf("Lines %s were passed over as %s.", some(numbers), reason))
		}
	}
	return append(notes, l.notes...)
}

// some joins the first of many items, and counts the rest.
func some(items []string) string {
	const most = 20
	if len(items) > most {
		items = append(items[:most:most], fmt.Sprintf("%d more", len(items)-most))
	}
	return cluster.All(items)
}

func (l *listing) noteKeyPath() {
	l.note("The list names a key file, and k3yard cannot read your files. Give the private key itself, beside the list.")
}

func isComment(line string) bool {
	line = trim(line)
	return strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//") || strings.HasPrefix(line, ";")
}

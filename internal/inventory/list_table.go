package inventory

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

var (
	// rule is an empty row, or a line drawn across a table.
	rule = regexp.MustCompile(`^[-=+:|,;\s\pZ]*$`)
	// nothing is what people write into a cell that has no value.
	nothing = []string{"-", "–", "—", "n/a", "#n/a", "na", "none", "null", "<none>"}
)

// trimRowEnd drops spaces after a row's last quote, which encoding/csv would refuse.
func trimRowEnd(line string) string {
	if trimmed := strings.TrimRight(line, " \u00a0"); strings.HasSuffix(trimmed, `"`) {
		return trimmed
	}
	return line
}

func (l *listing) readTable(h header) {
	h.settleHost()
	if !h.has(fieldAddress) {
		l.refuse(h.index+1, `The header names no column of addresses. Name one "address" or "host".`)
		return
	}
	l.readAbove(h)
	l.noteColumns(h)
	rows := l.lines[h.index+1:]
	for i := range rows {
		rows[i] = trimRowEnd(rows[i])
	}
	reader := newCSV(strings.Join(rows, "\n"), h.separator)
	for !l.stopped() {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return
		}
		if broken, is := errors.AsType[*csv.ParseError](err); is {
			if line := h.index + 1 + broken.StartLine; errors.Is(err, csv.ErrBareQuote) && h.isComment(l.lines[line-1]) {
				l.passOver(line, asComment)
			} else {
				l.refuse(line, `A quote in this row is not closed, or is inside a cell. Put such a cell in quotes, and double the quotes in it: "a""b".`)
			}
			continue
		}
		l.trimCells(h, reader, rows, cells)
		row, _ := reader.FieldPos(0)
		l.readRow(h, h.index+1+row, cells)
	}
}

func (l *listing) readAbove(h header) {
	for i, line := range l.lines[:h.index] {
		switch {
		case rule.MatchString(trim(line)) || isComment(line) || separatorLine.MatchString(trim(line)):
		case len(words(line)) == 1 && hasAddress(line) && splitDestination(line).fault() == "":
			l.refuse(i+1, "This looks like a host, and stands above the header. Make it a row of the table.")
		default:
			l.passOver(i+1, asTitle)
		}
	}
}

func (l *listing) noteColumns(h header) {
	var passed []string
	for i, cell := range h.cells {
		if h.columns[i] == "" && trim(cell) != "" {
			passed = append(passed, cluster.Quote(trim(cell)))
		}
	}
	if len(passed) > 0 {
		l.note("These columns were passed over: %s.", some(passed))
	}
}

func isSecret(column string) bool {
	return column == fieldPassword || column == fieldSudoPassword || column == fieldPassphrase
}

// isComment leaves alone a row that starts with a password, which may start with anything.
func (h *header) isComment(line string) bool {
	text := trim(line)
	marked := strings.HasPrefix(text, "#") || strings.HasPrefix(text, "//") || strings.HasPrefix(text, ";") && h.separator != ';'
	return marked && (!isSecret(h.columns[0]) || !strings.ContainsRune(line, h.separator))
}

// trimCells spares only a password in quotes.
func (l *listing) trimCells(h header, reader *csv.Reader, rows, cells []string) {
	for i, cell := range cells {
		row, at := reader.FieldPos(i)
		secret := i < len(h.columns) && isSecret(h.columns[i])
		if secret && strings.HasPrefix(rows[row-1][min(at-1, len(rows[row-1])):], `"`) {
			continue
		}
		if cells[i] = trim(cell); secret && cells[i] != cell && cells[i] != "" {
			l.note("Spaces around passwords were dropped. Put a password in quotes to keep them.")
		}
	}
}

func (l *listing) readRow(h header, line int, cells []string) {
	switch {
	case rule.MatchString(strings.Join(cells, "")):
		return
	case h.isComment(l.lines[line-1]):
		l.passOver(line, asComment)
		return
	case slices.EqualFunc(cells, h.cells, func(a, b string) bool { return strings.EqualFold(a, trim(b)) }):
		l.passOver(line, asHeader)
		return
	case len(cells) > len(h.cells) && strings.Join(cells[len(h.cells):], "") != "":
		l.reportf(line, fieldList, "This row has %d cells, and the header has %d. Put a cell that holds the separator in quotes.", len(cells), len(h.cells))
		return
	case len(cells) == 1 && len(words(cells[0])) > 1:
		l.reportf(line, fieldList, "This row lacks the header's separator, %q. Use the same in every row, or start a remark with #.", string(h.separator))
		return
	}
	e := Entry{Line: line}
	for i, cell := range cells[:min(len(cells), len(h.cells))] {
		if h.columns[i] == "" && cell != "" && trim(h.cells[i]) == "" {
			l.note("Column %d has no header, and was passed over.", i+1)
		}
		if cell != "" && !l.meansNothing(h.columns[i], cell) {
			l.refuse(line, l.setCell(&e, h.columns[i], cell))
		}
	}
	if e.Address == "" {
		l.refuse(line, fault(fmt.Sprintf("This row has no address in column %d. Give one, or start a remark with #.", slices.Index(h.columns, fieldAddress)+1)))
	}
	l.add(e.spread())
}

func (l *listing) meansNothing(column, cell string) bool {
	empty := slices.Contains(nothing, strings.ToLower(cell))
	if empty && isSecret(column) {
		l.note("A password that looks like a mark for an empty cell was taken as it is. Leave the cell empty if there is none.")
	}
	return empty && !isSecret(column)
}

// spread moves a user and a port out of the address, unless that would hide from Prepare that they are given twice.
func (e Entry) spread() Entry {
	if d := splitDestination(e.Address); d.fault() == "" && (d.user == "" || e.User == "") && (d.port == "" || e.Port == "") {
		e.Address, e.User, e.Port = d.address, cmp.Or(e.User, d.user), cmp.Or(e.Port, d.port)
	}
	return e
}

func (l *listing) setCell(e *Entry, column, cell string) fault {
	switch {
	case column == fieldBastionOnly:
		e.BastionOnly = slices.Contains([]string{"true", "yes", "y", "1", "x"}, strings.ToLower(cell))
		if !e.BastionOnly && !slices.Contains([]string{"false", "no", "n", "0"}, strings.ToLower(cell)) {
			return `The column "bastion only" takes yes or no.`
		}
	case column == fieldPrivateKey && !strings.Contains(cell, "PRIVATE KEY"):
		l.noteKeyPath()
	case column != "":
		*e.field(column) = cell
	}
	return ""
}

// field finds a text field by its name in the API.
func (e *Entry) field(name string) *string {
	return map[string]*string{
		fieldName: &e.Name, fieldAddress: &e.Address, fieldPort: &e.Port, fieldUser: &e.User, fieldPrivate: &e.Private, fieldBastion: &e.Bastion,
		fieldHostKey: &e.HostKey, fieldPrivateKey: &e.PrivateKey, fieldPassphrase: &e.Passphrase, fieldCertificate: &e.Certificate,
		fieldPassword: &e.Password, fieldSudoPassword: &e.SudoPassword,
	}[name]
}

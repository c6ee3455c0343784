// Package spreadsheet writes CSV in which text stays text.
package spreadsheet

import (
	"encoding/csv"
	"io"
	"regexp"
	"strings"
)

// plainNumber is safe although it may start with a sign.
var plainNumber = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

// Write writes the rows. A cell that a spreadsheet would run as a formula gets an apostrophe in front.
func Write(w io.Writer, rows [][]string) error {
	out := csv.NewWriter(w)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = asText(cell)
		}
		if err := out.Write(cells); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// formulaStart also matches after a semicolon, a tab or a line break, since a
// spreadsheet that expects another separator starts a new cell there.
var formulaStart = regexp.MustCompile(`(^|[;\t\r\n])([ "\f\v]*[=+\-@＝＋－＠])`)

func asText(cell string) string {
	if plainNumber.MatchString(cell) {
		return cell
	}
	return formulaStart.ReplaceAllString(strings.ToValidUTF8(cell, ""), "$1'$2")
}

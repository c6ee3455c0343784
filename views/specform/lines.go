package specform

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Lists and maps are typed an item a line. Text that a line cannot hold as it
// is, such as a line break, stands in double quotes with backslash escapes.

// Items reads a list, passing over blank lines.
func Items(text string) []string {
	var items []string
	for _, line := range filledLines(text) {
		items = append(items, unquote(line))
	}
	return items
}

func writeItems(items []string) string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = quote(item, item == "")
	}
	return strings.Join(lines, "\n")
}

// words reads a list that stands on one line.
func words(text string) []string {
	return append([]string(nil), strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })...)
}

// plainLines undoes what a browser does to line breaks.
func plainLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

type pair struct{ key, value string }

// readPairs reads key=value lines. A key alone has an empty value.
func readPairs(text string) []pair {
	var pairs []pair
	for _, line := range filledLines(text) {
		quotedKey, _ := strconv.QuotedPrefix(line) // empty unless the key is quoted
		key, value, _ := strings.Cut(line[len(quotedKey):], "=")
		pairs = append(pairs, pair{unquote(quotedKey + key), unquote(value)})
	}
	return pairs
}

func readMap(text, path string, problems *cluster.Problems) map[string]string {
	pairs := readPairs(text)
	if len(pairs) == 0 {
		return nil
	}
	values := make(map[string]string, len(pairs))
	for _, p := range pairs {
		if _, taken := values[p.key]; taken {
			problems.Addf(path+"."+p.key, "%s is set twice.", cluster.Quote(p.key))
		}
		values[p.key] = p.value
	}
	return values
}

func writePairs(values map[string]string) string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, quote(key, strings.ContainsAny(key, "=`'"))+"="+quote(values[key], false))
	}
	return strings.Join(lines, "\n")
}

func filledLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func quote(text string, always bool) string {
	unprintable := strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) })
	if always || unprintable || text != strings.TrimSpace(text) || strings.HasPrefix(text, `"`) {
		return strconv.Quote(text)
	}
	return text
}

func unquote(text string) string {
	text = strings.TrimSpace(text)
	if plain, err := strconv.Unquote(text); err == nil && text[0] == '"' {
		return plain
	}
	return text
}

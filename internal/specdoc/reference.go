package specdoc

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

var generatedTable = regexp.MustCompile(`(?s)(<!-- generated: ([a-z-]+) -->\n).*?(<!-- end -->)`)

// Reference writes the key tables into a page, each between "<!-- generated: NAME -->"
// and "<!-- end -->". Every table must have one such place.
func Reference(page string) (string, error) {
	book, err := readNotes(specKeys(), writtenNotes)
	if err != nil {
		return "", err
	}
	unplaced := map[string]string{settingsDefinition: settingsTable()}
	for _, t := range book.tables {
		unplaced[t.Name] = book.markdown(t)
	}
	var faults []error
	page = generatedTable.ReplaceAllStringFunc(page, func(place string) string {
		parts := generatedTable.FindStringSubmatch(place)
		text, found := unplaced[parts[2]]
		if !found {
			faults = append(faults, fmt.Errorf("there is no table %s, or the page has it twice", parts[2]))
		}
		delete(unplaced, parts[2])
		return parts[1] + "\n" + text + "\n" + parts[3]
	})
	for name := range unplaced {
		faults = append(faults, fmt.Errorf("the page has no place for the table %s", name))
	}
	return page, errors.Join(faults...)
}

func (b *notebook) markdown(t table) string {
	text := heading("Key", "Takes", "Default", "Rule")
	for _, n := range t.Notes {
		k := b.subjects[n.Key]
		label := k.path
		if n.Key == k.field {
			label = k.name
		}
		text += row(code(label), k.takes(), n.Default, n.Rule)
	}
	return text
}

// takes names the key's usual form.
func (k key) takes() string {
	words, limited := choices[k.field]
	switch kind := k.holds.Kind(); {
	case limited && kind == reflect.Slice:
		return "list of " + codes(words.words)
	case limited:
		return codes(words.words)
	case k.holds == valuesType:
		return "keys or text"
	case k.takesRanges():
		return "text or list"
	case kind == reflect.Slice:
		return "list"
	case kind == reflect.Struct || kind == reflect.Map:
		return "keys"
	case kind == reflect.Int:
		return "number"
	case kind == reflect.Bool:
		return "boolean"
	}
	return "text"
}

func heading(titles ...string) string {
	return row(titles...) + strings.Repeat("|---", len(titles)) + "|\n"
}

func row(cells ...string) string {
	var text strings.Builder
	for _, cell := range cells {
		text.WriteString(strings.TrimRight("| "+strings.ReplaceAll(cell, "|", `\|`), " ") + " ")
	}
	return text.String() + "|\n"
}

func code(word string) string { return "`" + word + "`" }

func codes(words []string) string {
	words = slices.Clone(words)
	for i, word := range words {
		words[i] = code(word)
	}
	return strings.Join(words, ", ")
}

package powershell

import (
	"regexp"
	"slices"
	"strings"
)

// Value is a list, of which $null is the empty one, and a single value the one with a single item.
type Value []Item

// Item is a text, a number in its written form, bytes, a Boolean or an object.
type Item struct {
	Text       string
	Properties map[string]Value
	untrue     bool
}

// Text makes a value of texts.
func Text(texts ...string) Value {
	value := make(Value, len(texts))
	for i, text := range texts {
		value[i].Text = text
	}
	return value
}

// Lines splits a file, or what a program has printed.
func Lines(text string) Value {
	var lines Value
	for line := range strings.Lines(text) {
		lines = append(lines, Item{Text: strings.TrimRight(line, "\r\n")})
	}
	return lines
}

// Bool makes $true or $false.
func Bool(truth bool) Value {
	if truth {
		return Value{{Text: "True"}}
	}
	return Value{{Text: "False", untrue: true}}
}

// Object makes one whose type has that name.
func Object(kind string, properties map[string]Value) Value {
	return Value{{Text: kind, Properties: properties}}
}

// String is the value as it appears inside double quotes.
func (v Value) String() string {
	texts := make([]string, len(v))
	for i, item := range v {
		texts[i] = item.Text
	}
	return strings.Join(texts, " ")
}

func (v Value) holds() bool { return len(v) > 1 || len(v) == 1 && v[0].Text != "" && !v[0].untrue }

// compare ignores case, and filters a list instead of judging it.
func compare(operator string, left Value, right string) Value {
	pattern := regexp.QuoteMeta(right)
	if operator == "-like" {
		pattern = strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(pattern)
	}
	same := regexp.MustCompile(`(?is)^` + pattern + `$`).MatchString
	fails := func(item Item) bool { return same(item.Text) == (operator == "-ne") }
	switch len(left) {
	case 0:
		return Bool(operator == "-ne")
	case 1:
		return Bool(!fails(left[0]))
	}
	return slices.DeleteFunc(slices.Clone(left), fails)
}

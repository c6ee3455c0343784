package importer

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	// unrendered is never a shell's own syntax, as the rest of placeholder can be.
	unrendered  = regexp.MustCompile(`<%.*%>|^\{\{ \}\}$`)
	placeholder = regexp.MustCompile(unrendered.String() + `|\$?\{\{.*\}\}|\$\{[^}]*\}|^\$[A-Z_]+$|^<[^<>]*>$`)
)

// text is the only way to a value, with script. It is empty if there is none to use, and has then warned if the file has one.
func (c *converter) text(e *entry) string { return c.take(e, placeholder) }

// script is text for a shell.
func (c *converter) script(e *entry) string { return c.take(e, unrendered) }

func (c *converter) take(e *entry, unfilled *regexp.Regexp) string {
	e.taken = true
	switch {
	case !e.present():
	case e.shape != scalar:
		c.warn(e, `Left out: this takes a single value, not a list or a set of keys. A text that holds ": " needs quotes.`)
	case c.secrets.in(e.value):
		c.warn(e, "Left out, since it seems to hold a token or a password, and the whole team can read a spec.")
	case unfilled.MatchString(e.value):
		c.warn(e, "Left out: this is a placeholder that nothing has filled in. Fill it in and import again, or edit the spec.")
	default:
		return strings.TrimSpace(e.value)
	}
	return ""
}

// word is text whose letter case does not matter.
func (c *converter) word(e *entry) string { return strings.ToLower(c.text(e)) }

// keyText is the key of an entry as a value, such as a label's. It is empty if it cannot be used.
func (c *converter) keyText(e *entry) string {
	if strings.TrimSpace(e.key) == "" {
		e.fault = "Left out: the key is empty."
		return ""
	}
	key := c.text(&entry{shape: scalar, value: e.key, written: e.written, within: e.within, line: e.line})
	e.taken = e.taken || key == ""
	return key
}

func (c *converter) flag(e *entry, otherwise bool) bool {
	switch c.word(e) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
		return false
	case "":
	default:
		c.warn(e, "This is neither true nor false, and counts as %t.", otherwise)
	}
	return otherwise
}

func (c *converter) number(e *entry, otherwise int) int {
	text := c.text(e)
	number, err := strconv.ParseUint(strings.TrimSuffix(text, ".0"), 10, 31)
	if err == nil {
		return int(number)
	}
	if text != "" {
		c.warn(e, "This is not a whole number from 0 up, and counts as %d.", otherwise)
	}
	return otherwise
}

// items lets one value stand for a list of one.
func (e *entry) items() []*entry {
	e.opened = true
	switch e.shape {
	case absent:
		return nil
	case list:
		return e.children
	}
	return []*entry{e}
}

// records are the items that have keys.
func (e *entry) records() []*entry {
	var records []*entry
	for _, item := range e.items() {
		if item.shape == mapping {
			records = append(records, item)
		} else if item.present() {
			item.fault = needsKeys
		}
	}
	return records
}

// eachWord also splits an item such as "fsn1, nbg1".
func (c *converter) eachWord(e *entry, use func(item *entry, word string)) {
	for _, item := range e.items() {
		for word := range strings.FieldsSeq(strings.ReplaceAll(c.text(item), ",", " ")) {
			if c.words++; c.words > maxValues {
				c.warn(item, "Left out, in whole or in part: the file's lists hold more than %d words.", maxValues)
				break
			}
			use(item, word)
		}
	}
}

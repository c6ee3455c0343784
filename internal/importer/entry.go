package importer

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type shape int

const (
	// absent is also a key without a value.
	absent shape = iota
	scalar
	list
	mapping
)

// entry is one key of the file with its value, or one item of a list.
type entry struct {
	// key is in today's spelling, once the file is arranged.
	key      string
	shape    shape
	value    string
	children []*entry

	// The rest of these say where it was written, wherever it has been moved since.
	written string
	index   int
	within  *entry
	line    int

	// obscured marks an absent entry that something unreadable stands in place of.
	obscured bool
	// taken means that it is accounted for, with all below it. In an opened list, each item answers for itself.
	taken, opened bool
	// fault says why the entry is not read at all.
	fault string
	// reason is the warning for whatever stays unread here and below.
	reason string
}

func (e *entry) present() bool { return e.shape != absent }

func (e *entry) child(key string) *entry {
	at := slices.IndexFunc(e.children, func(child *entry) bool { return child.key == key })
	if e.shape != mapping || at < 0 {
		return nil
	}
	return e.children[at]
}

// get follows keys with dots between them. What is missing comes back absent, in the place of the nearest key that is there.
func (e *entry) get(path string) *entry {
	for key := range strings.SplitSeq(path, ".") {
		child := e.child(key)
		if child == nil {
			return &entry{written: e.written, index: e.index, within: e.within, line: e.line, obscured: e.obscured || e.shape == scalar || e.shape == list}
		}
		e = child
	}
	return e
}

// or is the first of the two that the file has.
func (e *entry) or(other *entry) *entry {
	if !e.present() && other.present() {
		return other
	}
	return e
}

var printableKey = regexp.MustCompile(`^[\w./*-]{1,50}$`)

// locate is an entry's path as written. A key is text of the file's too, so an odd one is not repeated.
func (c *converter) locate(e *entry) string {
	if e.within == nil {
		return ""
	}
	above, key := c.locate(e.within), e.written
	if e.within.shape == list {
		return above + "[" + strconv.Itoa(e.index) + "]"
	}
	if !printableKey.MatchString(key) || c.secrets.in(key) {
		key = "(key)"
	}
	return strings.TrimPrefix(above+"."+key, ".")
}

package importer

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/k3yard/k3yard/internal/cluster"
)

// scope is the file, a pool or a rule. No key is moved out of its own.
type scope struct {
	root  *entry
	place string
}

func join(place, key string) string { return strings.TrimPrefix(place+"."+key, ".") }

func scopeOf(path string) string {
	if first, _, _ := strings.Cut(path, "."); first == poolPlace || first == rulePlace {
		return first
	}
	return topPlace
}

// arrangeFile gives every key today's spelling and place, so that the steps know one layout.
func (c *converter) arrangeFile() { c.arrangeKeys(scope{c.file, topPlace}, c.file, topPlace) }

// arrange takes an entry that stands, or is about to stand, at a path.
func (c *converter) arrange(in scope, e *entry, path string) {
	_, hasKeys := keysAt[path]
	switch place, hasRecords := recordsAt[path]; {
	case hasRecords:
		for _, record := range e.records() {
			c.arrangeKeys(scope{record, place}, record, place)
		}
	case hasKeys && e.shape == mapping:
		c.arrangeKeys(in, e, path)
	case hasKeys && e.present():
		e.fault = needsKeys
	}
}

func (c *converter) arrangeKeys(in scope, parent *entry, place string) {
	for _, e := range slices.Clone(parent.children) {
		switch {
		case e.fault != "":
		case slices.Contains(keysAt[place], e.key):
			c.arrange(in, e, join(place, e.key))
		default:
			c.relocate(in, parent, e, place)
		}
	}
}

// relocate handles a key that today's layout does not have in this place.
func (c *converter) relocate(in scope, parent, e *entry, place string) {
	known := keysKnownAt(place)
	old, isOld := oldKeys[join(place, e.key)]
	target, mistake := old.today, ""
	switch homes, meant := homesOf(e.key, in.place), misspelling(e.key, known); {
	case isOld && old.until < c.release:
		mistake = "This is an older spelling of " + strings.TrimPrefix(target, poolPlace+".")
	case isOld:
	case len(homes) == 1:
		target, mistake = homes[0], "This key belongs at "+strings.TrimPrefix(homes[0], poolPlace+".")
	case meant != "":
		target, mistake = join(place, meant), "This is a misspelling of "+meant
		if old, isOld := oldKeys[target]; isOld {
			target = old.today
		}
	default:
		e.fault = unknownKey(e.key, known)
		return
	}
	keys := strings.Split(strings.TrimPrefix(target, in.place+"."), ".")
	c.arrange(in, e, target)
	parent.children = slices.DeleteFunc(parent.children, func(child *entry) bool { return child == e })
	if obstacle := in.root.put(keys, e); obstacle != nil {
		e.fault, parent.children = overruled(obstacle), append(parent.children, e)
		return
	}
	if mistake != "" {
		c.warn(e, "%s, so hetzner-k3s ignored it. The import reads it as it was meant.", mistake)
	}
}

func overruled(by *entry) string {
	return fmt.Sprintf("Left out: line %d sets the same thing, and counts.", by.line)
}

// put places an entry below e, merging sets of keys, or returns what is in its way.
func (e *entry) put(keys []string, moved *entry) (obstacle *entry) {
	if e.shape == scalar || e.shape == list {
		return e
	}
	e.shape = mapping
	there := e.child(keys[0])
	switch {
	case len(keys) > 1 && there == nil:
		there = &entry{key: keys[0]}
		e.children = append(e.children, there)
		return there.put(keys[1:], moved)
	case len(keys) > 1:
		return there.put(keys[1:], moved)
	case there == nil || !there.present():
		moved.key = keys[0]
		e.children = append(slices.DeleteFunc(e.children, func(child *entry) bool { return child == there }), moved)
	case there.shape == mapping && moved.shape == mapping:
		for _, child := range moved.children {
			if obstacle := there.put([]string{child.key}, child); obstacle != nil {
				child.fault = overruled(obstacle)
				there.children = append(there.children, child)
			}
		}
	default:
		return there
	}
	return nil
}

func keysKnownAt(place string) []string {
	known := slices.Clone(keysAt[place])
	for _, path := range slices.Sorted(maps.Keys(oldKeys)) {
		if key := path[strings.LastIndex(path, ".")+1:]; join(place, key) == path {
			known = append(known, key)
		}
	}
	return known
}

// homesOf lists the paths at which a scope has the key.
func homesOf(key, inScope string) []string {
	var homes []string
	for _, place := range slices.Sorted(maps.Keys(keysAt)) {
		if scopeOf(place) == inScope && slices.Contains(keysAt[place], key) {
			homes = append(homes, join(place, key))
		}
	}
	return homes
}

var withoutSeparators = strings.NewReplacer("_", "", "-", "", " ", "")

// misspelling is the one known key that the written one can have meant, if there is such a key.
func misspelling(written string, known []string) string {
	const lettersPerSlip, mostSlips = 6, 2
	written = withoutSeparators.Replace(strings.ToLower(written))
	for slips := range min(len(written)/lettersPerSlip, mostSlips) + 1 {
		near := slices.DeleteFunc(slices.Clone(known), func(key string) bool {
			key = withoutSeparators.Replace(key)
			return len(written) > len(key)+slips || levenshtein.ComputeDistance(written, key) > slips
		})
		if len(near) == 1 {
			return near[0]
		}
	}
	return ""
}

func unknownKey(key string, known []string) string {
	if homes := homesOf(key, topPlace); len(homes) > 0 && len(homes) <= 3 {
		return "Left out: hetzner-k3s ignored this key here. Its place is " + cluster.Either(homes) + ", from the top of the file."
	}
	if slices.Contains(keysAt[poolPlace], key) {
		return "Left out: hetzner-k3s ignored this key here. Its place is in a pool."
	}
	return "Left out: hetzner-k3s has no such key here. The nearest that it has is " + cluster.Nearest(key, known) + "."
}

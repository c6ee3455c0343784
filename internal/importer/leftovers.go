package importer

import "cmp"

const needsKeys = `Left out: this takes keys with values, written as "key: value".`

// leave gives the reason for whatever no step reads at these paths.
func (e *entry) leave(reason string, paths ...string) {
	for _, path := range paths {
		e.get(path).reason = reason
	}
}

func (c *converter) reportLeftovers() { c.reportBelow(c.file, "k3yard has no equivalent.") }

func (c *converter) reportBelow(parent *entry, reason string) {
	for _, e := range parent.children {
		switch reason := cmp.Or(e.reason, reason); {
		case e.taken:
		case e.fault != "":
			c.warn(e, "%s", e.fault)
		case e.shape == mapping || e.shape == list && e.opened:
			c.reportBelow(e, reason)
		case e.shape == scalar || len(e.children) > 0:
			c.warn(e, "Left out. %s", reason)
		}
	}
}

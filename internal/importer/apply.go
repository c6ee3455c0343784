package importer

import (
	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
)

// change is one edit of the spec. It may run more than once, each time on a fresh copy.
type change func(*cluster.Spec)

// piece is a change with the part of the file that asks for it.
type piece struct {
	from   *entry
	change change
}

func validate(spec *cluster.Spec) cluster.Problems { return new(spec.WithDefaults()).Validate() }

func validateValues(spec *cluster.Spec) cluster.Problems {
	return addon.Check(new(spec.WithDefaults()))
}

// validateFully also renders user data, which is too costly for every small change.
func validateFully(spec *cluster.Spec) cluster.Problems {
	filled := spec.WithDefaults()
	return filled.Validate().Merge(addon.Check(&filled)).Merge(node.CheckUserData(&filled, ""))
}

// tryAgainst keeps a change that passes the check, and otherwise says what is wrong with it.
func (c *converter) tryAgainst(check func(*cluster.Spec) cluster.Problems, edit change) (refusal string) {
	next := c.spec.Clone()
	edit(&next)
	if problems := check(&next); len(problems) > 0 {
		return problems[0].Message
	}
	c.spec = next
	return ""
}

func (c *converter) try(edit change) (refusal string) { return c.tryAgainst(validate, edit) }

// apply makes a change, or warns that it is left out.
func (c *converter) apply(from *entry, edit change) bool { return c.kept(from, c.try(edit)) }

func (c *converter) kept(from *entry, refusal string) bool {
	if refusal != "" {
		c.warn(from, "Left out, since a spec cannot have it. %s", refusal)
	}
	return refusal == ""
}

// applyAll checks once for all the pieces, and for each only if that fails.
func (c *converter) applyAll(pieces []piece) {
	together := func(s *cluster.Spec) {
		for _, p := range pieces {
			p.change(s)
		}
	}
	if len(pieces) == 0 || c.try(together) == "" {
		return
	}
	for _, p := range pieces {
		c.apply(p.from, p.change)
	}
}

// applyText is apply for a key with one value, if the file has it.
func (c *converter) applyText(from *entry, set func(*cluster.Spec, string)) bool {
	text := c.text(from)
	return text != "" && c.apply(from, func(s *cluster.Spec) { set(s, text) })
}

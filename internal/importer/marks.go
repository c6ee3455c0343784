package importer

import (
	"cmp"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// mark is a label or a taint. A taint's value may end in its effect.
type mark struct {
	*entry
	key, value string
}

// convertMarks comes after every pool exists, since a taint must leave add-ons somewhere to run.
func (c *converter) convertMarks() {
	var pieces []piece
	for _, p := range c.pools() {
		for _, label := range c.marks(p.get("labels")) {
			pieces = append(pieces, piece{label.entry, func(s *cluster.Spec) {
				if p.in(s).Labels == nil {
					p.in(s).Labels = map[string]string{}
				}
				p.in(s).Labels[label.key] = label.value
			}})
		}
		for _, taint := range c.marks(p.get("taints")) {
			text := c.taintText(taint)
			pieces = append(pieces, piece{taint.entry, func(s *cluster.Spec) { p.in(s).Taints = append(p.in(s).Taints, text) }})
		}
	}
	c.applyAll(pieces)
	if *c.spec.ControlPlane.Dedicated && !c.spec.ServersReserved() {
		c.warn(c.file.get("schedule_workloads_on_masters"),
			"Ordinary pods may run on the servers: k3yard keeps them off only while a pool with a fixed count and no taint can take them.")
	}
}

// marks reads v0's map, the later list of key and value, and items written as for kubectl.
func (c *converter) marks(e *entry) []mark {
	var marks []mark
	add := func(at *entry, key string, value *entry) {
		if text := c.text(value); key != "" && (text != "" || !value.present()) {
			marks = append(marks, mark{at, key, text})
		}
	}
	if e.shape == mapping && e.child("key") == nil {
		for _, pair := range e.children {
			add(pair, c.keyText(pair), pair)
		}
		return marks
	}
	for _, item := range e.items() {
		switch key := item.get("key"); {
		case item.shape != mapping:
			if key, value, _ := strings.Cut(c.text(item), "="); key != "" {
				marks = append(marks, mark{item, key, value})
			}
		case !key.present():
			item.fault = `Left out: write it as "key: name" and "value: text".`
		default:
			if item.child("value") == nil {
				c.warn(item, "hetzner-k3s skipped this, as it has no value. The import gives it an empty one.")
			}
			add(item, c.text(key), item.get("value"))
		}
	}
	return marks
}

func (c *converter) taintText(taint mark) string {
	pair, effect, _ := strings.Cut(taint.key+"="+taint.value, ":")
	effect = strings.TrimSuffix(effect, "=")
	if e := taint.get("effect"); effect != "" {
		e.reason = "The value ends in an effect, which counts."
	} else if effect = c.text(e); effect != "" {
		c.warn(e, "hetzner-k3s ignored this key, and used NoSchedule. The import reads it as it was meant.")
	}
	return strings.TrimSuffix(pair, "=") + ":" + cmp.Or(effect, "NoSchedule")
}

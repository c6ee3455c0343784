package browser

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// tabTo presses Tab until an element has the focus, and holds each stop on the way to a visible outline.
func (b *tab) tabTo(selector string) {
	b.t.Helper()
	b.must(b.Locator(selector).First().WaitFor())
	const mostStops = 80
	for range mostStops {
		b.key("Tab")
		require.Empty(b.t, b.evaluate(`() => getComputedStyle(document.activeElement).outlineStyle === "none" ? document.activeElement.cloneNode().outerHTML : ""`))
		arrived, err := b.Evaluate(`(selector) => document.activeElement.matches(selector)`, selector)
		b.must(err)
		if arrived == true {
			return
		}
	}
	require.Fail(b.t, "Tab does not lead to "+selector)
}

func (b *tab) key(name string) {
	b.t.Helper()
	b.must(b.Keyboard().Press(name))
}

func TestAClusterIsMadeAndDeletedWithTheKeyboardAlone(t *testing.T) {
	t.Parallel()
	b, _ := signedIn(t)
	b.visit("/clusters")
	b.tabTo(".skip")
	b.key("Enter")
	b.tabTo(`main a[href="/clusters/new"]`)
	b.key("Enter")

	b.tabTo(".preset input")
	b.key("ArrowLeft")
	b.sees(".preset:has(:checked)", "Single node")
	b.sees("#total", "€5.99")
	b.tabTo("#field-name")
	b.must(b.Keyboard().Type("shop"))
	b.tabTo("#quote .primary")
	b.key("Enter")
	b.sees("#stats", "1 of 1")

	b.tabTo("#delete")
	b.sees("#phase", "Ready")
	b.key("Enter")
	b.tabTo("#field-confirm")
	b.must(b.Keyboard().Type("shop"))
	b.key("Enter")
	b.sees("main", "shop has been deleted.")
}

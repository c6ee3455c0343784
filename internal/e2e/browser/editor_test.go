package browser

import (
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/mxschmitt/playwright-go"
	"github.com/stretchr/testify/assert"
)

func TestTheEditorKeepsWhatWasTyped(t *testing.T) {
	t.Parallel()
	b, _ := signedIn(t)
	b.visit("/clusters/new")
	b.sees("#quote", "Simulated")
	b.fill("Name", "shop")

	b.press("Add a worker pool")
	b.must(expect.Locator(b.Locator("#field-pools-1-name")).ToBeFocused())
	b.must(b.Locator("#field-pools-1-name").Fill("batch"))
	b.must(b.Locator("#field-pools-1-annotations").Fill(`note="one, two\nthree"`))
	b.sees("#section-pools-1 h2", "Pool batch")
	b.click("#field-pools-1-serverTypes-all > summary")
	b.press("Use cax21")
	b.counts("#section-pools-1 .chosen tbody tr", 3)
	b.press("Move cax21 up")
	b.sees("#section-pools-1 .chosen tbody tr:nth-child(2)", "cax21")
	b.click("#section-pools-1 .chip:has-text('hel1')")
	b.sees("#section-pools-1 > summary", "hel1")
	b.audit("new-pool")

	b.click("#preset-single-node")
	b.sees("#section-pools-0 h2", "Pool batch")
	b.must(expect.Locator(b.Locator("#field-pools-0-name")).ToHaveValue("batch"))
	b.press("Edit as YAML")
	spec := b.labelled("Spec")
	b.must(expect.Locator(spec).ToHaveValue(regexp.MustCompile(`(?s)name: shop\n.*name: batch\n.*, cax21, .*hel1.*note: \|-\n +one, two\n +three\n`)))

	b.fill("Spec", "name: [shop")
	b.press("Edit as form")
	b.sees("#stuck", "would lose it")
	b.refuses(spec, "not valid YAML")

	const commented = "# for the spring sale\nname: sale\naccount: sandbox\nprotect: true\n"
	b.fill("Spec", commented)
	b.press("Edit as form")
	b.must(expect.Locator(b.labelled("Protect from deletion")).ToBeChecked())
	b.press("Edit as YAML")
	b.must(expect.Locator(spec).ToHaveValue(commented))
}

func TestASlowAnswerDoesNotUndoLaterTyping(t *testing.T) {
	t.Parallel()
	b, _ := signedIn(t)
	b.visit("/clusters/new")
	held := make(chan playwright.Route, 1)
	var holding atomic.Bool
	b.must(b.Route("**/clusters/new", func(route playwright.Route) {
		if holding.CompareAndSwap(false, true) {
			held <- route
		} else {
			_ = route.Continue() // fails only once the page has closed
		}
	}))

	b.fill("Name", "Sh")
	answer := <-held
	b.fill("Name", "Shop Two")
	b.must(b.labelled("Kubernetes version").Focus())
	b.must(answer.Continue())

	b.refuses(b.labelled("Name"), `Try "shop-two"`)
	b.must(expect.Locator(b.labelled("Name")).ToHaveValue("Shop Two"))
}

func TestAProtectedClusterIsDeletedOnlyAfterAnEdit(t *testing.T) {
	t.Parallel()
	b, _ := signedIn(t)
	b.createFromYAML("name: vault\naccount: sandbox\nprotect: true")
	b.sees("#phase", "Ready")
	b.sees("#head", "Simulated")
	b.audit("single-node")

	b.follow("Delete")
	b.sees("main", "This cluster is protected")
	b.audit("delete-protected")
	b.follow("Edit the spec")
	b.must(b.labelled("Protect from deletion").Uncheck())
	b.sees("#section-more > summary", "Not protected")
	b.audit("edit")
	b.press("Save changes")
	b.counts("#phase", 1)
	assert.NotContains(t, b.text("#head"), "Protected")

	b.follow("Delete")
	b.fill("Type vault to confirm", "vault")
	b.press("Delete cluster")
	b.sees("main", "vault has been deleted.")
}

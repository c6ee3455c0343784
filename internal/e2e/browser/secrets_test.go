package browser

import (
	"testing"

	"github.com/mxschmitt/playwright-go"
	"github.com/stretchr/testify/assert"
)

func TestAnOwnerAddsReplacesAndDeletesASecretAndNeverSeesItAgain(t *testing.T) {
	t.Parallel()
	const value = "auth:\n  password: tangerine\n"
	b, _ := signedIn(t)
	b.visit("/teams/default")
	b.follow("Secrets")

	b.fill("Name", "DB Values")
	b.fill("Value", value)
	b.press("Add secret")
	b.refuses(b.labelled("Name"), `Try "db-values"`)
	b.must(expect.Locator(b.labelled("Value")).ToHaveValue(value))
	b.fill("Name", "db-values")
	b.press("Add secret")
	b.sees("#secrets", "No cluster names it.")
	b.must(expect.Locator(b.labelled("Value")).ToBeEmpty())
	b.audit("secrets")

	b.follow("Replace db-values")
	b.press("Replace value")
	b.refuses(b.labelled("New value"), "A value is required")
	b.audit("secret-replace")
	b.fill("New value", "tangerine")
	b.press("Replace value")
	b.sees("main", "The secret db-values is saved.")
	assert.NotContains(t, b.evaluate(`() => document.documentElement.outerHTML`), "tangerine")

	b.OnDialog(func(dialog playwright.Dialog) { assert.NoError(t, dialog.Accept()) })
	b.press("Delete db-values")
	b.counts("#secrets", 0)
}

package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"testing"

	"github.com/mxschmitt/playwright-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	// patience, in milliseconds, is reached only by a test that is going to fail.
	patience = 90_000

	wide, phone, tall = 1360, 390, 900
)

var (
	expect = playwright.NewPlaywrightAssertions(patience)
	// Chromium logs every refusal, also of the bad input that the tests send on purpose.
	refusal = regexp.MustCompile(`^Failed to load resource: the server responded with a status of 4\d\d`)
)

// tab is one person's browser. Each step fails the test if it cannot be done.
type tab struct {
	playwright.Page
	t *testing.T

	mu       sync.Mutex
	errors   []string
	excusing *regexp.Regexp
}

func openTab(t *testing.T, baseURL string) *tab {
	t.Helper()
	context, err := chromium.NewContext(playwright.BrowserNewContextOptions{
		BaseURL: &baseURL, Viewport: &playwright.Size{Width: wide, Height: tall},
		Permissions: []string{"clipboard-read", "clipboard-write"},
		// Without a GPU, a spinner keeps a core busy for as long as a test waits.
		ReducedMotion: playwright.ReducedMotionReduce,
	})
	require.NoError(t, err)
	context.SetDefaultTimeout(patience)
	page, err := context.NewPage()
	require.NoError(t, err)

	b := &tab{Page: page, t: t}
	page.OnPageError(func(err error) { b.record(err.Error()) })
	page.OnConsole(func(message playwright.ConsoleMessage) {
		missingFile := regexp.MustCompile(`/static/`).MatchString(message.Location().URL)
		if (message.Type() == "error" || message.Type() == "warning") && (missingFile || !refusal.MatchString(message.Text())) {
			b.record(message.Text())
		}
	})
	t.Cleanup(func() {
		if t.Failed() {
			text, _ := page.Locator("body").InnerText()
			t.Logf("the page at %s reads:\n%s", page.URL(), text)
		}
		assert.NoError(t, context.Close())
		b.mu.Lock()
		defer b.mu.Unlock()
		assert.Empty(t, b.errors, "console errors")
	})
	return b
}

func (b *tab) record(message string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.excusing == nil || !b.excusing.MatchString(message) {
		b.errors = append(b.errors, message)
	}
}

// excuse lets pass the console errors that a test is about to cause.
func (b *tab) excuse(pattern string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.excusing = regexp.MustCompile(pattern)
}

func (b *tab) must(err error) {
	b.t.Helper()
	require.NoError(b.t, err)
}

func (b *tab) visit(url string) {
	b.t.Helper()
	_, err := b.Goto(url)
	b.must(err)
}

func (b *tab) named(role playwright.AriaRole, name string) playwright.Locator {
	return b.GetByRole(role, playwright.PageGetByRoleOptions{Name: name, Exact: new(true)})
}

func (b *tab) press(button string) {
	b.t.Helper()
	b.must(b.named("button", button).Click())
}

func (b *tab) follow(link string) {
	b.t.Helper()
	b.must(b.named("link", link).First().Click())
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.must(b.Locator(selector).Click())
}

func (b *tab) labelled(label string) playwright.Locator {
	return b.GetByLabel(label, playwright.PageGetByLabelOptions{Exact: new(true)})
}

func (b *tab) fill(label, text string) {
	b.t.Helper()
	b.must(b.labelled(label).Fill(text))
}

// sees waits for an element to hold a text, or a match of a regular expression.
func (b *tab) sees(selector string, text any) {
	b.t.Helper()
	b.must(expect.Locator(b.Locator(selector)).ToContainText(text))
}

func (b *tab) counts(selector string, count int) {
	b.t.Helper()
	b.must(expect.Locator(b.Locator(selector)).ToHaveCount(count))
}

func (b *tab) text(selector string) string {
	b.t.Helper()
	text, err := b.Locator(selector).TextContent()
	b.must(err)
	return text
}

// refuses waits for a field to be marked invalid, and described by its problem.
func (b *tab) refuses(field playwright.Locator, problem string) {
	b.t.Helper()
	b.must(expect.Locator(field).ToHaveAttribute("aria-invalid", "true"))
	b.must(expect.Locator(field).ToHaveAccessibleDescription(regexp.MustCompile(problem)))
}

// copies notes the announcement as it appears, since it is gone again before a busy machine may look.
func (b *tab) copies(act func()) {
	b.t.Helper()
	b.evaluate(`() => {
		const announcer = document.getElementById("announcer");
		new MutationObserver(() => { announcer.dataset.said ||= announcer.textContent; }).observe(announcer, {childList: true});
	}`)
	act()
	b.counts("#announcer[data-said='Copied.']", 1)
}

func (b *tab) evaluate(script string) any {
	b.t.Helper()
	result, err := b.Evaluate(script)
	b.must(err)
	return result
}

const (
	allRules = `{resultTypes: ["violations"]}`
	// The themes differ in nothing but colours, so the dark one needs only the rules that read those.
	colourRules    = `{resultTypes: ["violations"], runOnly: ["color-contrast", "link-in-text-block"]}`
	findViolations = `async () => (await axe.run(%s)).violations.flatMap((v) => v.nodes.map((n) => v.id + ": " + n.html + " " + n.failureSummary))`
	// A card that clips its content hides an overflow from the page's own width.
	findOverflow = `() => [document.documentElement, ...document.querySelectorAll(".card")]
		.filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.tagName + "#" + e.id + "." + e.className)`
)

// audit holds the page to axe's rules, and to its width, in both themes and on a phone.
func (b *tab) audit(name string) {
	b.t.Helper()
	if b.evaluate(`() => typeof axe`) == "undefined" {
		b.evaluate(axeSource)
	}
	for _, look := range []struct {
		name   string
		scheme *playwright.ColorScheme
		width  int
		rules  string
	}{
		{"dark", playwright.ColorSchemeDark, wide, colourRules},
		{"phone", playwright.ColorSchemeLight, phone, allRules},
		{"light", playwright.ColorSchemeLight, wide, allRules},
	} {
		b.must(b.EmulateMedia(playwright.PageEmulateMediaOptions{ColorScheme: look.scheme}))
		b.must(b.SetViewportSize(look.width, tall))
		assert.Empty(b.t, b.evaluate(fmt.Sprintf(findViolations, look.rules)), "axe on %s, %s", name, look.name)
		assert.Empty(b.t, b.evaluate(findOverflow), "overflow on %s, %s", name, look.name)
		if dir := os.Getenv("K3YARD_SCREENSHOTS"); dir != "" {
			b.evaluate(`() => scrollTo(0, 0)`)
			// Hiding the caret leaves a style attribute behind, which the content policy refuses at the next swap.
			_, err := b.Screenshot(playwright.PageScreenshotOptions{
				Path: new(filepath.Join(dir, name+"-"+look.name+".png")), FullPage: new(true), Caret: playwright.ScreenshotCaretInitial,
			})
			b.must(err)
		}
	}
}

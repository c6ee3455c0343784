package console

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/client"
)

const (
	named       = "name: shop\n"
	previewEdit = `PUT /clusters/shop?dryRun=true "3"`
	previewNew  = `PUT /clusters/shop?dryRun=true *`
	destroysWeb = `"changes":[{"action":"destroy","resource":"node","name":"web-1","destructive":true}],"confirm":"d1"`
)

var atThree = ok(getShop, shopAt(3, 3, "Ready"))

func TestNothingIsDestroyedWithoutConsentToThePreviewThatWasShown(t *testing.T) {
	const plain, withVolume = `{` + destroysWeb + `}`, `{` + destroysWeb + `,"loseVolumes":["db/data"]}`
	const confirmed, withLoss = `PUT /clusters/shop?confirm=d1 "3"`, `PUT /clusters/shop?confirm=d1&loseVolumes=db%2Fdata "3"`
	for name, c := range map[string]struct {
		preview, typed string
		consent        Consent
		sent, refusal  string
	}{
		"no terminal":             {preview: plain, refusal: "destroys node web-1. There is no terminal"},
		"yes typed":               {preview: plain, typed: "Y\r\n", sent: confirmed},
		"enter alone":             {preview: plain, typed: "\n", refusal: "Not confirmed"},
		"the input ends":          {preview: plain, typed: "y", refusal: "Not confirmed"},
		"the flag":                {preview: plain, consent: Consent{Yes: true}, sent: confirmed},
		"nothing to destroy":      {preview: `{"diff":"+a"}`, consent: Consent{Yes: true}, sent: `PUT /clusters/shop "3"`},
		"the flag and a volume":   {preview: withVolume, consent: Consent{Yes: true, Named: []string{"db/other"}}, refusal: "--lose-volumes db/data"},
		"the volume named":        {preview: withVolume, consent: Consent{Yes: true, Named: []string{"db/data"}}, sent: withLoss},
		"both questions answered": {preview: withVolume, typed: "y\nyes\n", sent: withLoss},
		"the volume refused":      {preview: withVolume, typed: "y\nn\n", refusal: "Not confirmed"},
	} {
		t.Run(name, func(t *testing.T) {
			script := []exchange{atThree, ok(previewEdit, c.preview)}
			if c.sent != "" {
				script = append(script, ok(c.sent, shopAt(4, 3, "Updating")))
			}
			err := scripted(t, c.typed, script...).Apply(t.Context(), ApplyOptions{File: specIn(t, named), Consent: c.consent})
			if c.sent != "" {
				require.NoError(t, err)
			} else {
				requireExit(t, Unconfirmed, c.refusal, err)
			}
		})
	}
}

func TestASpecOnStandardInputLeavesNobodyToAsk(t *testing.T) {
	s := scripted(t, named, atThree, ok(previewEdit, `{`+destroysWeb+`}`))
	requireExit(t, Unconfirmed, "add --yes", s.Apply(t.Context(), ApplyOptions{File: "-"}))
}

func TestASignalEndsAQuestionAndTheReadingOfASpec(t *testing.T) {
	silent, keyboard := io.Pipe()
	defer keyboard.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	asking, reading := scripted(t, "-"), scripted(t, "")
	asking.in, reading.in = bufio.NewReader(silent), bufio.NewReader(silent)
	require.ErrorIs(t, asking.confirm(ctx, Consent{}, "This destroys it."), context.Canceled)
	require.ErrorIs(t, reading.Apply(ctx, ApplyOptions{File: "-"}), context.Canceled)
}

func TestAPreviewThatNoLongerHoldsIsNotApplied(t *testing.T) {
	const sent = `PUT /clusters/shop?confirm=d1 "3"`
	for _, ending := range [][]exchange{
		{refusal(sent, http.StatusPreconditionFailed, "")},
		{refusal(sent, http.StatusConflict, ""), ok(previewEdit, `{"confirm":"d2"}`)},
	} {
		s := scripted(t, "y\n", append([]exchange{atThree, ok(previewEdit, `{`+destroysWeb+`}`)}, ending...)...)
		requireExit(t, Conflict, "has changed since this preview", s.Apply(t.Context(), ApplyOptions{File: specIn(t, named)}))
	}
}

func TestANewClusterNeverOverwritesOneThatAppearsMeanwhile(t *testing.T) {
	s := scripted(t, "", refusal(getShop, http.StatusNotFound, ""), ok(previewNew, `{}`), refusal("PUT /clusters/shop *", http.StatusPreconditionFailed, ""))
	requireExit(t, Conflict, "nothing was applied", s.Apply(t.Context(), ApplyOptions{File: specIn(t, named)}))
}

func TestProblemsGetTheirLinesAndOnlyK3yardsCount(t *testing.T) {
	file := specIn(t, "name: shop\nnewerKey: 1\npools:\n  - name: web\n    cuont: 2\n    serverTypes: [cx0]\n")
	s := scripted(t, "", refusal(previewNew, http.StatusUnprocessableEntity,
		`{"location":"pools[0].serverTypes[0]","message":"No such type."},{"location":"pools[0].cuont","message":"Unknown."},{"location":"account","message":"Missing."}`))
	require.EqualError(t, s.Apply(t.Context(), ApplyOptions{File: file, CreateOnly: true}), file+` has 3 problems:
  account: Missing.
  line 5: pools[0].cuont: Unknown.
  line 6: pools[0].serverTypes[0]: No such type.`)

	requireExit(t, Failed, "Give the cluster a name", scripted(t, "").Apply(t.Context(), ApplyOptions{File: specIn(t, "account: main\n")}))
}

func TestAnApprovalIsRequestedOnlyOnPurposeAndItsEndIsSaid(t *testing.T) {
	const pending, poll = `{"id":"r1","state":"pending","spec":{"name":"shop"},"requestedBy":"ci"}`, "GET /approvals/r1"
	over, requested := ok(previewNew, `{"needsApproval":true}`), ok("POST /clusters/shop/approvals *", pending)
	o := ApplyOptions{File: specIn(t, named), CreateOnly: true}
	requireExit(t, NeedsApproval, "--request-approval", scripted(t, "", over, ok("GET /approvals?state=pending", `{"items":[]}`)).Apply(t.Context(), o))
	requireExit(t, NeedsApproval, "r1 by ci for shop is pending", scripted(t, "", over, ok("GET /approvals?state=pending", `{"items":[`+pending+`]}`)).Apply(t.Context(), o))

	o.RequestApproval = true
	requireExit(t, NeedsApproval, "r1 is pending", scripted(t, "", over, requested).Apply(t.Context(), o))

	o.Waiting.Wait = true
	s := scripted(t, "", over, requested, ok(poll, pending), ok(poll, `{"state":"rejected","reason":"Too dear."}`))
	requireExit(t, NotAllowed, "rejected. Too dear.", s.Apply(t.Context(), o))
	s = scripted(t, "", over, requested, ok(poll, `{"state":"approved","spec":{"name":"shop"}}`), ok(getShop, shopAt(4, 3, "Ready")), ok(getShop, shopAt(4, 4, "Ready")))
	require.NoError(t, s.Apply(t.Context(), o))
}

func TestAPriceSaysWhatItLeavesOut(t *testing.T) {
	for want, cost := range map[string]client.Cost{
		"":                              {Monthly: "0.00"},
		"Net price a month: 9.00 EUR\n": {Currency: "EUR", Monthly: "9.00", MonthlyMax: "9.00", MonthlyBefore: "9.00"},
		"Net price a month: unknown\n":  {Currency: "USD", Monthly: "0.00", Unknown: true},
		"Net price a month: at least 10.00 USD\n":                                                  {Currency: "USD", Monthly: "10.00", MonthlyMax: "12.00", Unknown: true},
		"Net price a month: 9.00 EUR (now 5.00), and up to 30.00 with fallbacks and autoscaling\n": {Currency: "EUR", Monthly: "9.00", MonthlyMax: "30.00", MonthlyBefore: "5.00"},
	} {
		assert.Equal(t, want, priceLine(cost))
	}
}

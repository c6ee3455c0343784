package azure

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/sandbox/disturb"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

func TestVerifyTellsWhatIsWrongWithAnAccountAndMakesNothing(t *testing.T) {
	t.Parallel()
	const other = "00000000-0000-0000-0000-000000000000"
	for name, test := range map[string]struct {
		spoil func(*rig, *cloud.Account)
		want  error
		says  string
	}{
		"nothing":      {func(*rig, *cloud.Account) {}, nil, ""},
		"secret":       {func(r *rig, _ *cloud.Account) { r.secret = "wrong" }, cloud.ErrCredentials, "AADSTS7000215: Invalid client secret provided"},
		"tenant":       {func(_ *rig, a *cloud.Account) { a.Tenant = other }, cloud.ErrCredentials, "AADSTS90002"},
		"client":       {func(_ *rig, a *cloud.Account) { a.ClientID = other }, cloud.ErrCredentials, "AADSTS700016"},
		"subscription": {func(_ *rig, a *cloud.Account) { a.Subscription = other }, cloud.ErrCredentials, "could not be found"},
		"region":       {func(_ *rig, a *cloud.Account) { a.Regions = []string{"europe"} }, cloud.ErrRefused, "no region"},
		"role":         {func(r *rig, _ *cloud.Account) { r.inject(standin.Faults{ReadOnly: true}) }, cloud.ErrCredentials, "read-only"},
		"machine role": {func(r *rig, _ *cloud.Account) {
			r.disturb(disturb.Request{Effect: disturb.Refuse, Status: http.StatusForbidden, Path: "/virtualMachines/"})
		}, cloud.ErrCredentials, ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			account := r.account
			test.spoil(r, &account)
			r.connect(account)
			err := r.Verify(r.ctx)
			require.ErrorIs(t, err, test.want)
			if err != nil {
				assert.Contains(t, err.Error(), test.says)
				assert.NotContains(t, err.Error(), "\n")
			}
			assert.Empty(t, r.project.Resources())
		})
	}
}

func TestASubscriptionOutOfReachProvesNothingAbsent(t *testing.T) {
	r := newRig(t)
	account := r.account
	account.Subscription = "00000000-0000-0000-0000-000000000000"
	r.connect(account)
	_, err := r.Exists(r.ctx, cloud.Resource{Kind: cloud.Machine, ID: "shop:web"})
	require.ErrorIs(t, err, cloud.ErrCredentials)
}

func TestThrottledWritesAreNotSentAndReadsGoOn(t *testing.T) {
	r := newRig(t)
	order := r.base(shop)
	r.disturb(disturb.Request{Effect: disturb.Refuse, Status: http.StatusTooManyRequests, Method: http.MethodPut})
	var throttled *cloud.ThrottledError
	before := time.Now()
	require.ErrorAs(t, r.SetRules(r.ctx, order.Firewall, nil), &throttled)
	assert.WithinRange(t, throttled.Until, before.Add(time.Second), time.Now().Add(time.Second))
	r.recount()

	r.until(func() bool { return r.SetRules(r.ctx, order.Firewall, nil) == nil })
	assert.True(t, time.Now().After(throttled.Until))
}

func TestMoreClustersTakeNoMoreCallsToList(t *testing.T) {
	r := newRig(t)
	calls := func() int {
		before := len(r.project.Calls())
		r.recount()
		return len(r.project.Calls()) - before
	}
	r.order(r.base(shop))
	assert.Equal(t, 11, calls())
	r.order(r.base(cloud.Order{Name: "blog-ghjkm", Owner: "ghjkm"}))
	assert.Equal(t, 11, calls())

	whole := r.recount()
	r.inject(standin.Faults{PageSize: 1})
	r.connect(r.account)
	assert.ElementsMatch(t, whole, r.recount())
}

package cluster_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/cluster"
)

var born = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

func hour(n float64) time.Time { return born.Add(time.Duration(n * float64(time.Hour))) }

// weekOld ends at hour 168, and is warned at hour 144.
func weekOld() *cluster.Cluster {
	c := &cluster.Cluster{Spec: cluster.Spec{ExpiresAfter: "7d"}}
	c.FollowLifetime(nil, born)
	return c
}

func TestWhatAnExpiryCallsFor(t *testing.T) {
	for name, test := range map[string]struct {
		now, upSince                        float64
		warned, protected, paused, deleting bool
		want                                cluster.ExpiryStep
	}{
		"early":                          {now: 143.9, want: cluster.ExpiryWait},
		"a day before":                   {now: 144, want: cluster.ExpiryWarn},
		"warned":                         {now: 167.9, warned: true, want: cluster.ExpiryWait},
		"at the end":                     {now: 168, warned: true, want: cluster.ExpiryDelete},
		"overdue but never warned":       {now: 900, want: cluster.ExpiryWarn},
		"down over the end":              {now: 200, upSince: 200, warned: true, want: cluster.ExpiryWarn},
		"back just before the end":       {now: 167.5, upSince: 167.5, warned: true, want: cluster.ExpiryWarn},
		"back long before the end":       {now: 150, upSince: 150, warned: true, want: cluster.ExpiryWait},
		"at the end, after that restart": {now: 168, upSince: 150, warned: true, want: cluster.ExpiryDelete},
		"protected":                      {now: 900, protected: true, want: cluster.ExpiryWait},
		"protected after the warning":    {now: 900, protected: true, warned: true, want: cluster.ExpiryWithdraw},
		"paused":                         {now: 900, paused: true, want: cluster.ExpiryWait},
		"paused after the warning":       {now: 900, paused: true, warned: true, want: cluster.ExpiryWithdraw},
		"being deleted":                  {now: 900, deleting: true, warned: true, want: cluster.ExpiryWait},
	} {
		c := weekOld()
		if test.warned {
			c.WarnOfExpiry(hour(144))
		}
		if test.deleting {
			c.Deletion = &cluster.Deletion{}
		}
		c.Spec.Protect, c.Paused, c.PausedByOwner = &test.protected, test.paused, test.paused
		assert.Equal(t, test.want, c.NextExpiryStep(hour(test.now), hour(test.upSince)), name)
	}
	assert.Equal(t, cluster.ExpiryWait, new(cluster.Cluster).NextExpiryStep(hour(900), born), "no lifetime")
}

func TestALateWarningLeavesTheGrace(t *testing.T) {
	c := weekOld()
	c.WarnOfExpiry(hour(144))
	assert.Equal(t, hour(168), c.Expiry.At)
	c.WarnOfExpiry(hour(200))
	assert.Equal(t, cluster.ExpiryWait, c.NextExpiryStep(hour(200.9), hour(200)))
	assert.Equal(t, cluster.ExpiryDelete, c.NextExpiryStep(hour(201), hour(200)))
}

func TestHowAnEditMovesTheEnd(t *testing.T) {
	for lifetime, want := range map[string]cluster.Expiry{
		"7d":   {At: hour(168), WarnAt: hour(144), WarnedAt: hour(144)},
		"168h": {At: hour(168), WarnAt: hour(144), WarnedAt: hour(144)},
		"8h":   {At: hour(158), WarnAt: hour(156)},
		"1m":   {At: hour(151), WarnAt: hour(150)},
		"":     {},
	} {
		c := weekOld()
		c.WarnOfExpiry(hour(144))
		before := c.Spec
		c.Spec.ExpiresAfter = lifetime
		c.FollowLifetime(&before, hour(150))
		assert.Equal(t, want, c.Expiry, lifetime)
	}
}

func TestLiftingProtectionAfterTheEndStartsANewLifetime(t *testing.T) {
	c := weekOld()
	c.WarnOfExpiry(hour(144))
	c.FollowLifetime(&cluster.Spec{ExpiresAfter: "7d", Protect: new(true)}, hour(900))
	assert.Equal(t, cluster.Expiry{At: hour(1068), WarnAt: hour(1044)}, c.Expiry)
}

package schedule

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const here, key = "/backups/", "0a1b2c3d"

func TestWhenABackupIsDue(t *testing.T) {
	now := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	good := func(age time.Duration) Run { return Run{State: Done, StartedAt: now.Add(-age), Place: here, Key: key} }
	failures := func(count int) []Run {
		return slices.Repeat([]Run{{State: Failed, StartedAt: now, Place: here}}, count)
	}
	for name, c := range map[string]struct {
		runs []Run
		wait time.Duration
	}{
		"the first":             {nil, 0},
		"after a good one":      {[]Run{good(time.Hour)}, 23 * time.Hour},
		"overdue":               {[]Run{good(72 * time.Hour)}, 0},
		"the clock went back":   {[]Run{good(-time.Hour)}, 0},
		"a new place":           {[]Run{{State: Done, StartedAt: now, Place: "/old/", Key: key}}, 0},
		"a new key":             {[]Run{{State: Done, StartedAt: now, Place: here, Key: "old"}}, 0},
		"after an interruption": {[]Run{{State: Interrupted, StartedAt: now, Place: here, Key: key}}, 0},
		"one failure":           {append(failures(1), good(time.Hour)), time.Minute},
		"three failures":        {failures(3), 4 * time.Minute},
		"a hundred failures":    {failures(100), time.Hour},
		"failures that ended":   {append([]Run{good(0)}, failures(3)...), 24 * time.Hour},
	} {
		assert.Equal(t, c.wait, History{Runs: c.runs}.Due(24*time.Hour, here, key, now).Sub(now), name)
	}
}

func TestOnlyGoodBackupsInThePlaceDisplaceOlderOnes(t *testing.T) {
	history := History{Runs: []Run{
		{ID: "failed", State: Failed, Place: here},
		{ID: "cut off", State: Interrupted, Place: here, Kept: true},
		{ID: "elsewhere", State: Done, Place: "/old/", Kept: true},
		{ID: "newest", State: Done, Place: here, Kept: true},
		{ID: "older", State: Done, Place: here, Kept: true},
		{ID: "deleted", State: Done, Place: here},
		{ID: "oldest", State: Done, Place: here, Kept: true},
	}}
	for keep, want := range [][]string{{"oldest", "older"}, {"oldest", "older"}, {"oldest"}, nil} {
		var surplus []string
		for _, run := range history.Surplus(here, keep) {
			surplus = append(surplus, run.ID)
		}
		assert.Equal(t, want, surplus, "keep %d", keep)
	}
}

func TestFailuresDoNotPushAKeptBackupOutOfTheHistory(t *testing.T) {
	var history History
	good := Run{ID: "good", State: Done, StartedAt: time.Now(), Kept: true}
	history.Note(good)
	for i := range 100 {
		history.Note(Run{ID: strconv.Itoa(i), State: Failed})
	}
	assert.Len(t, history.Runs, recentRuns+1)
	assert.Equal(t, good.StartedAt, history.LastGood())
}

func TestSettingsAreTidiedOrRefused(t *testing.T) {
	tidied, problems := Settings{Folder: " /var//backups/ ", Every: "6H", Keep: MaxKeep}.Tidied()
	assert.Empty(t, problems)
	assert.Equal(t, Settings{Folder: "/var/backups", Every: "6h", Keep: MaxKeep}, tidied)
	assert.Zero(t, Settings{Folder: "/b", Every: Never}.Interval())
	assert.Zero(t, Defaults().Interval())
	for _, bad := range []Settings{{Folder: "backups", Every: "30s"}, {Folder: "/b", Storage: "s", Every: "91d", Keep: MaxKeep + 1}, {Folder: "/a\nb", Every: "soon", Keep: -1}} {
		_, problems := bad.Tidied()
		assert.Len(t, problems, 3, bad)
	}
}

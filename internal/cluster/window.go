package cluster

import (
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // A container image need not have the zones.
)

// Window is when k3yard may upgrade and reboot unasked.
type Window struct {
	// Days are those on which it opens, such as sat. None means every day.
	Days []string `json:"days,omitempty" yaml:"days,omitempty,flow"`
	// Start is a time of day, such as 02:00.
	Start    string `json:"start,omitempty" yaml:"start,omitempty"`
	Duration string `json:"duration,omitempty" yaml:"duration,omitempty"`
	TimeZone string `json:"timeZone,omitempty" yaml:"timeZone,omitempty"`
}

const (
	defaultWindowLength = 4 * time.Hour
	clockLayout         = "15:04"
)

// OpenSince says when the window opened, if it is open now.
func (w Window) OpenSince(now time.Time) (time.Time, bool) {
	zone, zoneErr := time.LoadLocation(w.TimeZone)
	start, startErr := time.Parse(clockLayout, w.Start)
	if zoneErr != nil || startErr != nil {
		return time.Time{}, false
	}
	year, month, today := now.In(zone).Date()
	for _, date := range []int{today, today - 1} {
		opens := time.Date(year, month, date, start.Hour(), start.Minute(), 0, 0, zone)
		onDay := len(w.Days) == 0 || slices.Contains(w.Days, strings.ToLower(opens.Format("Mon")))
		if onDay && !now.Before(opens) && now.Before(opens.Add(durationOr(w.Duration, defaultWindowLength))) {
			return opens, true
		}
	}
	return time.Time{}, false
}

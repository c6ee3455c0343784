package cluster

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
)

// NoStorage is the storage that sets aside the one that a template would fill in.
const NoStorage = "none"

// AllMetadata lists every kind, in the order in which a spec prints them.
func AllMetadata() MetadataKinds { return MetadataKinds{Labels, Taints, Annotations} }

// Weekdays lists the days as a window names them.
func Weekdays() []string { return []string{"mon", "tue", "wed", "thu", "fri", "sat", "sun"} }

func (s *Spec) defaultUpkeep() {
	if s.ManagedFields == nil {
		s.ManagedFields = AllMetadata()
	}
	for _, group := range s.Groups() {
		group.Repair = cmp.Or(group.Repair, new(!s.Can().Inventory)) // A host may not come back from a reboot unattended.
	}
	s.Drain.Timeout = cmp.Or(s.Drain.Timeout, FormatDuration(defaultDrainTimeout))
	s.Repair.After = cmp.Or(s.Repair.After, FormatDuration(defaultRepairAfter))
	s.Upgrades.Concurrency = new(s.Upgrades.AtOnce())
	s.Upgrades.Patches = new(s.Upgrades.AppliesPatches())
	s.Upgrades.Reboots = new(s.Upgrades.AppliesReboots())
	if window := &s.Upgrades.Window; window.Start != "" {
		window.Duration = cmp.Or(window.Duration, FormatDuration(defaultWindowLength))
		window.TimeZone = cmp.Or(window.TimeZone, "UTC")
	}
	s.Backups.Every = cmp.Or(s.Backups.Every, FormatDuration(defaultBackupEvery))
	s.Backups.Keep = new(s.Backups.Kept())
}

func (s *Spec) tidyUpkeep() {
	for _, place := range s.settingsPlaces() {
		*place.settings = place.settings.tidy()
	}
	s.ManagedFields = s.ManagedFields.tidy()
	for _, length := range []*string{&s.Drain.Timeout, &s.Repair.After, &s.Backups.Every, &s.Upgrades.Window.Duration} {
		*length = tidyDuration(*length)
	}
	if on, isSwitch := parseSwitch(s.Backups.Every); isSwitch && !on {
		s.Backups.Every = Never
	}
	if s.Backups.Storage = keyword(s.Backups.Storage); s.Backups.Storage == NoStorage {
		s.Backups.Storage = ""
	}
	s.Upgrades.Window.tidy()
}

func (kinds MetadataKinds) tidy() MetadataKinds {
	if kinds == nil {
		return nil
	}
	tidy := MetadataKinds{}
	for _, kind := range kinds {
		for _, word := range keywords([]string{string(kind)}) {
			if plural := MetadataKind(word + "s"); slices.Contains(AllMetadata(), plural) {
				word = string(plural)
			}
			tidy = append(tidy, MetadataKind(word))
		}
	}
	return inOrder(tidy, AllMetadata())
}

// inOrder sorts items and drops repeats. It leaves a list with an unknown item
// as it is, so that the problem is reported at the right line.
func inOrder[List ~[]Item, Item comparable](items, order List) List {
	if slices.ContainsFunc(items, func(item Item) bool { return !slices.Contains(order, item) }) {
		return items
	}
	return slices.DeleteFunc(order, func(item Item) bool { return !slices.Contains(items, item) })
}

var spelledUnit = regexp.MustCompile(`(d)ays?|(h)(?:ou)?rs?|(m)in(?:ute)?s?|(s)ec(?:ond)?s?`)

// tidyDuration keeps the unit that was chosen: 90m does not become 1h30m.
func tidyDuration(text string) string {
	text = keyword(text)
	short := spelledUnit.ReplaceAllString(strings.ReplaceAll(text, " ", ""), "$1$2$3$4")
	if _, err := ParseDuration(short); err == nil {
		return short
	}
	return text
}

func (w *Window) tidy() {
	if keyword(w.Start) == Never {
		*w = Window{}
		return
	}
	days := keywords(w.Days)
	for i, word := range days {
		days[i] = tidyDay(word)
	}
	if w.Days = inOrder(days, Weekdays()); len(w.Days) == 0 {
		w.Days = nil
	}
	w.Start = tidyTimeOfDay(strings.TrimSpace(w.Start))
	w.TimeZone = tidyZone(strings.TrimSpace(w.TimeZone))
}

func tidyDay(word string) string {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if name := strings.ToLower(day.String()); len(word) > 1 && strings.HasPrefix(name+"s", word) {
			return name[:3]
		}
	}
	return word
}

func tidyTimeOfDay(text string) string {
	for _, layout := range []string{clockLayout, "15.04", "15:04:00", "3:04pm", "3pm"} {
		if at, err := time.Parse(layout, strings.ReplaceAll(keyword(text), " ", "")); err == nil {
			return at.Format(clockLayout)
		}
	}
	return text
}

var zoneWord = regexp.MustCompile(`[a-z]+`)

// tidyZone mends the letter case of names such as utc and europe/berlin.
func tidyZone(text string) string {
	name := strings.ReplaceAll(text, " ", "_")
	capitalised := zoneWord.ReplaceAllStringFunc(strings.ToLower(name), func(word string) string { return strings.ToUpper(word[:1]) + word[1:] })
	for _, spelling := range []string{name, capitalised, strings.ToUpper(name)} {
		if knownZone(spelling) {
			return spelling
		}
	}
	return text
}

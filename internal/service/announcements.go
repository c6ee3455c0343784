package service

import (
	"maps"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/notify"
	"github.com/k3yard/k3yard/internal/store"
)

// bulletin collects what is new since the last announcements.
type bulletin struct {
	before, after store.Announcements
	news          []notify.Event
}

func (s *Service) announcePhases(clusters []*cluster.Cluster) error {
	before, err := s.store.Announced()
	if err != nil {
		return err
	}
	b := bulletin{before: before, after: store.Announcements{}}
	for _, c := range clusters {
		b.addPhase(c)
		b.addWarnings(c)
	}
	if maps.Equal(before, b.after) {
		return nil
	}
	defer s.notifications.wake()
	return s.store.Announce(b.after, b.news)
}

func (b *bulletin) add(c *cluster.Cluster, kind notify.Kind, text string) {
	b.news = append(b.news, notify.Event{Kind: kind, Time: now(), Team: c.Spec.Team, Cluster: c.Name(), Text: cut(text, maxEventText)})
}

func (b *bulletin) addPhase(c *cluster.Cluster) {
	last, known := b.before[c.ID]
	state, kind := phaseNews(c)
	if kind == "" {
		if known {
			b.after[c.ID] = last
		}
		return
	}
	state.Version = last.Version
	text := c.Name() + " is " + string(state.Phase) + ". " + c.Status.Message
	upgraded := kind == notify.Ready && last.Version != "" && last.Version != c.Version
	if upgraded {
		text += " It has been upgraded to " + c.Version.Titled() + "."
	}
	if upgraded || state != last {
		b.add(c, kind, text)
	}
	if kind == notify.Ready {
		state.Version = c.Version
	}
	b.after[c.ID] = state
}

// phaseNews has no kind for the phases in between. A blocked cluster passes
// through one after each restart, so they cannot be what makes a state new:
// an edit, a retry or another decision to take does.
func phaseNews(c *cluster.Cluster) (store.Announcement, notify.Kind) {
	state := store.Announcement{Phase: c.Status.Phase, Generation: c.Generation}
	switch {
	case state.Phase == cluster.Ready:
		return state, notify.Ready
	case state.Phase == cluster.Degraded:
		return state, notify.Degraded
	case state.Phase == cluster.Blocked && !c.Paused && !c.Unreviewed:
		state.Retries = c.Retries
		if blocks := c.Status.Blocks; len(blocks) > 0 && blocks[0].Offer != "" {
			state.Decision = blocks[0].Node + " " + string(blocks[0].Offer)
		}
		return state, notify.Blocked
	}
	return state, ""
}

// addWarnings goes by topic, since a warning's text may count days.
func (b *bulletin) addWarnings(c *cluster.Cluster) {
	for _, warning := range c.Status.Warnings {
		key := c.ID + " " + string(warning.Topic)
		if _, told := b.before[key]; !told {
			b.add(c, notify.Warning, c.Name()+" needs attention. "+warning.Text)
		}
		b.after[key] = store.Announcement{}
	}
}

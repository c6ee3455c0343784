package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/notify"
	"github.com/k3yard/k3yard/internal/store"
)

const maxWebhookURL = 2000

// NewWebhook describes a receiver.
type NewWebhook struct {
	Name, URL string
	// Format is JSON if empty.
	Format notify.Format
	// Team is empty for all teams.
	Team string
	// Kinds is nil for all kinds.
	Kinds []notify.Kind
}

// WebhookInfo is a webhook with the number of messages that wait for it.
type WebhookInfo struct {
	*notify.Webhook
	Waiting int
}

// Webhooks lists the webhooks by name.
func (s *Service) Webhooks(_ context.Context, actor Actor) ([]WebhookInfo, error) {
	if err := s.requireAdmin(actor, "webhook.list", ""); err != nil {
		return nil, err
	}
	hooks, err := s.store.Webhooks()
	if err != nil {
		return nil, err
	}
	infos := make([]WebhookInfo, len(hooks))
	for i, hook := range hooks {
		waiting, err := s.store.Outbox(hook.ID)
		if err != nil {
			return nil, err
		}
		infos[i] = WebhookInfo{hook, len(waiting)}
	}
	return infos, nil
}

// AddWebhook returns the signing secret, which is never shown again.
func (s *Service) AddWebhook(_ context.Context, actor Actor, in NewWebhook) (info WebhookInfo, secret string, err error) {
	if err := s.requireAdmin(actor, "webhook.add", ""); err != nil {
		return info, "", err
	}
	in.URL = strings.TrimSpace(in.URL)
	hook, problems := s.checkWebhook(in)
	if len(problems) > 0 {
		return info, "", problems
	}
	target := notify.NewTarget(in.URL)
	if err := s.store.CreateWebhook(hook, &target); errors.Is(err, store.ErrExists) {
		return info, "", problem("name", "A webhook is already named %s.", hook.Name)
	} else if err != nil {
		return info, "", missing(err, "team", hook.Team)
	}
	s.notifications.wake()
	detail := fmt.Sprintf("format %s, for %s: %s", hook.Format, cmp.Or(hook.Team, "all teams"), cluster.All(kindWords(hook.Kinds)))
	s.record(actor, audit.Entry{Action: "webhook.add", Target: hook.Name, Detail: detail})
	return WebhookInfo{Webhook: hook}, target.Secret(), nil
}

func (s *Service) checkWebhook(in NewWebhook) (*notify.Webhook, cluster.Problems) {
	var ps cluster.Problems
	hook := &notify.Webhook{ID: cluster.RandomName(cluster.IDLength), Name: in.Name, Format: cmp.Or(in.Format, notify.JSON), Team: in.Team, CreatedAt: now()}
	if _, err := s.store.Webhook(in.Name); cluster.CheckName(&ps, "name", in.Name) && err == nil {
		ps.Addf("name", "A webhook is already named %s.", in.Name)
	}
	// The message must not quote the address.
	if address, err := url.Parse(in.URL); err != nil || address.Hostname() == "" || len(in.URL) > maxWebhookURL || address.Scheme != "https" && address.Scheme != "http" {
		ps.Addf("url", "Give an address that starts with https:// or http://, of at most %d characters.", maxWebhookURL)
	} else {
		hook.Host = address.Host
	}
	if hook.Format != notify.JSON && hook.Format != notify.Slack {
		ps.Addf("format", "Use json or slack, not %s.", cluster.Quote(string(in.Format)))
	}
	if _, err := s.store.Team(in.Team); in.Team != "" && err != nil {
		ps.Addf("team", "There is no team %s.", cluster.Quote(in.Team))
	}
	hook.Kinds = slices.DeleteFunc(notify.Kinds(), func(k notify.Kind) bool { return in.Kinds != nil && !slices.Contains(in.Kinds, k) })
	if len(hook.Kinds) == 0 || slices.ContainsFunc(in.Kinds, func(k notify.Kind) bool { return !slices.Contains(hook.Kinds, k) }) {
		ps.Addf("kinds", "Choose one or more of %s.", cluster.All(kindWords(notify.Kinds())))
	}
	return hook, ps
}

func kindWords(kinds []notify.Kind) []string {
	words := make([]string, len(kinds))
	for i, kind := range kinds {
		words[i] = string(kind)
	}
	return words
}

// RemoveWebhook also drops the messages that wait for it.
func (s *Service) RemoveWebhook(_ context.Context, actor Actor, name string) error {
	if err := s.requireAdmin(actor, "webhook.remove", name); err != nil {
		return err
	}
	if err := s.store.DeleteWebhook(name); err != nil {
		return missing(err, "webhook", name)
	}
	s.notifications.wake()
	s.record(actor, audit.Entry{Action: "webhook.remove", Target: name})
	return nil
}

// TestWebhook sends one message at once, and does not try it again.
func (s *Service) TestWebhook(ctx context.Context, actor Actor, name string) (notify.Outcome, error) {
	if err := s.requireAdmin(actor, "webhook.test", name); err != nil {
		return notify.Outcome{}, err
	}
	hook, err := s.store.Webhook(name)
	if err != nil {
		return notify.Outcome{}, missing(err, "webhook", name)
	}
	target, err := s.store.WebhookTarget(hook.ID)
	if err != nil {
		return notify.Outcome{}, missing(err, "webhook", name)
	}
	delivery := notify.NewDelivery(notify.Event{Kind: notify.Test, Time: now(), Team: hook.Team, Text: "This is a test of the webhook " + name + " from k3yard."})
	outcome := notify.Send(context.WithoutCancel(ctx), hook.Format, *target, s.linked(delivery))
	s.record(actor, audit.Entry{Action: "webhook.test", Target: name, Detail: outcome.Text})
	return outcome, s.store.SettleDelivery(hook, delivery, outcome, false)
}

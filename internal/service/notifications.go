package service

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/events"
	"github.com/k3yard/k3yard/internal/notify"
	"github.com/k3yard/k3yard/internal/store"
)

const maxEventText = 2000

type notifyState struct {
	// outbox signals that there is more to send, or that the webhooks have changed.
	outbox events.Broker
}

func (n *notifyState) wake() { n.outbox.Publish(events.AllClusters) }

func (n *notifyState) subscribe() (<-chan struct{}, func()) {
	return n.outbox.Subscribe(events.AllClusters)
}

func (s *Service) keepNotifying(ctx context.Context) {
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(func() { s.keepCouriers(ctx) })
	s.watchClusters(ctx, func(clusters []*cluster.Cluster) time.Duration {
		if err := s.announcePhases(clusters); err != nil {
			s.log.Error("cannot queue notifications", "error", err)
		}
		return watchIdle
	})
}

// notify queues an event for every webhook that wants it. It must not be called inside a store transaction.
func (s *Service) notify(actor Actor, event notify.Event) {
	event.Time, event.Text = now(), cut(event.Text, maxEventText)
	if err := s.store.Enqueue(event); err != nil {
		s.logFor(actor).Error("cannot queue a notification", "kind", event.Kind, "error", err)
	}
	s.notifications.wake()
}

// keepCouriers runs a goroutine for each webhook, so that a slow receiver holds up no other.
func (s *Service) keepCouriers(ctx context.Context) {
	changed, unsubscribe := s.notifications.subscribe()
	defer unsubscribe()
	var couriers sync.WaitGroup
	defer couriers.Wait()
	var running sync.Map
	for {
		hooks, err := s.store.Webhooks()
		if err != nil {
			s.log.Error("cannot read the webhooks", "error", err)
			hooks = nil
		}
		for _, hook := range hooks {
			if _, known := running.LoadOrStore(hook.ID, true); !known {
				couriers.Go(func() {
					defer running.Delete(hook.ID)
					s.courier(ctx, hook)
				})
			}
		}
		if !awaitSignal(ctx, changed, watchIdle) {
			return
		}
	}
}

// courier works off one webhook's outbox until the webhook is removed.
func (s *Service) courier(ctx context.Context, hook *notify.Webhook) {
	changed, unsubscribe := s.notifications.subscribe()
	defer unsubscribe()
	for {
		within, err := s.deliverNext(ctx, hook)
		if errors.Is(err, store.ErrNotFound) {
			return
		} else if err != nil {
			s.log.Error("cannot work off an outbox", "webhook", hook.Name, "error", err)
			within = watchIdle
		}
		if !awaitSignal(ctx, changed, within) {
			return
		}
	}
}

// deliverNext sends the oldest message that is due, and says when to look again.
func (s *Service) deliverNext(ctx context.Context, hook *notify.Webhook) (time.Duration, error) {
	target, err := s.store.WebhookTarget(hook.ID)
	if err != nil {
		return 0, err
	}
	waiting, err := s.store.Outbox(hook.ID)
	// On a full disk, a message would stay in the outbox and be sent again and again.
	if err != nil || len(waiting) == 0 || s.store.Room() != nil {
		return watchIdle, err
	}
	i := slices.IndexFunc(waiting, func(d notify.Delivery) bool { return !d.Due.After(now()) })
	if i < 0 {
		next := slices.MinFunc(waiting, func(a, b notify.Delivery) int { return a.Due.Compare(b.Due) })
		return min(time.Until(next.Due), watchIdle), nil
	}
	delivery := waiting[i]
	outcome := notify.Send(ctx, hook.Format, *target, s.linked(delivery))
	if stopping := ctx.Err() != nil; stopping && !outcome.Delivered {
		return 0, nil // That was no fault of the receiver's.
	}
	again := !outcome.Delivered && delivery.Postpone(now())
	if !outcome.Delivered && !again {
		outcome.Text += " That was the last attempt."
		s.log.Warn("gave up on a notification", "webhook", hook.Name, "kind", outcome.Kind, "outcome", outcome.Text)
	}
	return 0, s.store.SettleDelivery(hook, delivery, outcome, again)
}

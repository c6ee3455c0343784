package store

import (
	"errors"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/notify"
)

const (
	webhooks       table[notify.Webhook]      = "webhooks"       // by name
	webhookTargets sealedTable[notify.Target] = "webhookTargets" // by id
)

// CreateWebhook fails with ErrExists if the name is taken, and with ErrNotFound if its team is gone.
func (s *Store) CreateWebhook(hook *notify.Webhook, target *notify.Target) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		switch {
		case webhooks.has(tx, hook.Name):
			return ErrExists
		case hook.Team != "" && !teams.has(tx, hook.Team):
			return ErrNotFound
		}
		_, err := tx.Bucket(outboxBucket).CreateBucket([]byte(hook.ID))
		return errors.Join(err, webhooks.put(tx, hook.Name, hook), webhookTargets.put(s, tx, hook.ID, target))
	})
}

// Webhook finds a webhook by name.
func (s *Store) Webhook(name string) (*notify.Webhook, error) {
	return view(s, func(tx *bolt.Tx) (*notify.Webhook, error) { return webhooks.get(tx, name) })
}

// Webhooks lists the webhooks by name.
func (s *Store) Webhooks() ([]*notify.Webhook, error) { return view(s, webhooks.all) }

// WebhookTarget unseals a webhook's address and key.
func (s *Store) WebhookTarget(id string) (*notify.Target, error) {
	return view(s, func(tx *bolt.Tx) (*notify.Target, error) { return webhookTargets.get(s, tx, id) })
}

// DeleteWebhook also drops what was waiting for it.
func (s *Store) DeleteWebhook(name string) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		hook, err := webhooks.get(tx, name)
		if err != nil {
			return err
		}
		return deleteWebhook(tx, hook)
	})
}

func deleteWebhook(tx *bolt.Tx, hook *notify.Webhook) error {
	return errors.Join(tx.Bucket(outboxBucket).DeleteBucket([]byte(hook.ID)), webhookTargets.delete(tx, hook.ID), webhooks.delete(tx, hook.Name))
}

func deleteTeamWebhooks(tx *bolt.Tx, teamName string) error {
	hooks, err := webhooks.all(tx)
	if err != nil {
		return err
	}
	for _, hook := range hooks {
		if hook.Team == teamName {
			err = errors.Join(err, deleteWebhook(tx, hook))
		}
	}
	return err
}

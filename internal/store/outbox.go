package store

import (
	"encoding/json"
	"errors"
	"maps"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/notify"
)

// KeptDeliveries is how many of its latest events can wait for one webhook.
const KeptDeliveries = 200

// outboxBucket holds a bucket for each webhook id, keyed by sequence number.
var outboxBucket = []byte("outbox")

// Announcement is the state of a cluster that webhooks last heard of.
type Announcement struct {
	Phase      cluster.Phase `json:"phase"`
	Generation int64         `json:"generation"`
	Retries    int           `json:"retries,omitempty"`
	// Decision is the node and the offer of a block that asks for one.
	Decision string `json:"decision,omitempty"`
	// Version is the release that the cluster was last announced Ready with.
	Version cluster.Version `json:"version,omitempty"`
}

// Announcements is by cluster id, and for a warning by that id and its topic.
type Announcements map[string]Announcement

const announced table[Announcements] = "announced"

const announcedKey = "clusters"

// Announced returns what Announce stored last.
func (s *Store) Announced() (Announcements, error) {
	all := Announcements{}
	stored, err := view(s, func(tx *bolt.Tx) (*Announcements, error) { return announced.get(tx, announcedKey) })
	if err == nil {
		maps.Copy(all, *stored)
	} else if !errors.Is(err, ErrNotFound) {
		return nil, err
	}
	return all, nil
}

// Announce queues events together with the states that they tell of, so that a crash neither loses nor repeats one.
func (s *Store) Announce(states Announcements, events []notify.Event) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		return errors.Join(announced.put(tx, announcedKey, &states), enqueue(tx, events...))
	})
}

// Enqueue queues an event for every webhook that wants it.
func (s *Store) Enqueue(event notify.Event) error {
	return s.db.Update(func(tx *bolt.Tx) error { return enqueue(tx, event) })
}

func enqueue(tx *bolt.Tx, events ...notify.Event) error {
	hooks, err := webhooks.all(tx)
	if err != nil {
		return err
	}
	for _, event := range events {
		for _, hook := range hooks {
			if hook.Wants(event) {
				err = errors.Join(err, appendDelivery(tx.Bucket(outboxBucket).Bucket([]byte(hook.ID)), notify.NewDelivery(event)))
			}
		}
	}
	return err
}

func appendDelivery(queue *bolt.Bucket, d notify.Delivery) (err error) {
	if d.Seq, err = queue.NextSequence(); err != nil {
		return err
	}
	if d.Seq > KeptDeliveries {
		err = queue.Delete(sequenceKey(d.Seq - KeptDeliveries))
	}
	return errors.Join(err, putDelivery(queue, d))
}

func putDelivery(queue *bolt.Bucket, d notify.Delivery) error {
	data, err := json.Marshal(d)
	if err != nil {
		return err
	}
	return queue.Put(sequenceKey(d.Seq), data)
}

// Outbox lists what is waiting for a webhook, oldest first.
func (s *Store) Outbox(webhookID string) (waiting []notify.Delivery, err error) {
	err = s.db.View(func(tx *bolt.Tx) error {
		queue := tx.Bucket(outboxBucket).Bucket([]byte(webhookID))
		if queue == nil {
			return nil
		}
		return queue.ForEach(func(_, data []byte) error {
			waiting = append(waiting, notify.Delivery{})
			return json.Unmarshal(data, &waiting[len(waiting)-1])
		})
	})
	return waiting, err
}

// SettleDelivery notes an attempt's outcome, and keeps the delivery in the outbox only if it is to be tried again.
func (s *Store) SettleDelivery(hook *notify.Webhook, d notify.Delivery, outcome notify.Outcome, again bool) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		queue := tx.Bucket(outboxBucket).Bucket([]byte(hook.ID))
		if queue == nil {
			return nil // The webhook was removed meanwhile.
		}
		stored, err := webhooks.get(tx, hook.Name)
		if err != nil {
			return err
		}
		stored.Last = outcome
		if key := sequenceKey(d.Seq); again && queue.Get(key) != nil {
			err = putDelivery(queue, d)
		} else {
			err = queue.Delete(key)
		}
		return errors.Join(err, webhooks.put(tx, hook.Name, stored))
	})
}

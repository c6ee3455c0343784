package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/audit"
)

// auditLane is a part of the trail with a bound of its own, so that what comes
// in floods pushes out only its like. Keys are sequence numbers.
type auditLane struct {
	table[audit.Entry]
	kept uint64
}

var (
	auditDeeds    = auditLane{"audit", 200_000}
	auditRefusals = auditLane{"auditRefusals", 50_000}
	auditGateway  = auditLane{"auditGateway", 200_000}
	// auditSurplus takes what a source adds to another lane beyond its rate.
	auditSurplus = auditLane{"auditSurplus", 200_000}
	auditLanes   = []auditLane{auditDeeds, auditRefusals, auditGateway, auditSurplus}
)

// Each source may add a burst of entries to each lane, and then one for each interval.
const (
	auditBurst    = 2000
	auditInterval = time.Minute
)

// auditChunk is how many entries one transaction reads. A long one would keep the file from growing.
const auditChunk = 256

// AppendAudit numbers an entry and adds it to the trail, with its actor as the source.
func (s *Store) AppendAudit(entry audit.Entry) error { return s.AppendAuditFrom(entry.Actor, entry) }

// AppendAuditFrom is AppendAudit for actors who share the rate of one source.
func (s *Store) AppendAuditFrom(source string, entry audit.Entry) error {
	// A batch shares one write to the disk, at the price of a short wait.
	lane, commit := auditDeeds, s.db.Update
	if entry.Refused {
		lane, commit = auditRefusals, s.db.Batch
	} else if entry.Action.ThroughGateway() {
		// A person's kubectl waits for this, and a lone entry has nothing to share with.
		defer s.gatewayWrites.Add(-1)
		if lane = auditGateway; s.gatewayWrites.Add(1) > 1 {
			commit = s.db.Batch
		}
	}
	if s.auditRate.Attempt(string(lane.table)+" "+source) > 0 {
		lane = auditSurplus
	}
	return commit(func(tx *bolt.Tx) error { return lane.add(tx, entry) })
}

func (l auditLane) add(tx *bolt.Tx, entry audit.Entry) error {
	// Numbers follow the clock, since the gaps in a count would tell one team how busy the others are.
	entry.Seq = uint64(max(entry.Time.UnixMicro(), 1))
	for _, lane := range auditLanes {
		if last, _ := lane.bucket(tx).Cursor().Last(); last != nil {
			entry.Seq = max(entry.Seq, binary.BigEndian.Uint64(last)+1)
		}
	}
	bucket := l.bucket(tx)
	bucket.FillPercent = 1 // Keys only rise.
	added, err := bucket.NextSequence()
	if added > l.kept {
		oldest, _ := bucket.Cursor().First()
		err = errors.Join(err, bucket.Delete(oldest))
	}
	return errors.Join(err, l.put(tx, string(sequenceKey(entry.Seq)), &entry))
}

// WalkAudit visits the entries before a sequence number, newest first, until
// visit returns false. Zero starts at the newest. Visit runs outside any transaction.
func (s *Store) WalkAudit(before uint64, visit func(*audit.Entry) bool) error {
	if before == 0 {
		before = math.MaxUint64
	}
	for {
		chunk, err := view(s, func(tx *bolt.Tx) ([]*audit.Entry, error) { return readAuditChunk(tx, before) })
		if err != nil || len(chunk) == 0 {
			return err
		}
		for _, entry := range chunk {
			if !visit(entry) {
				return nil
			}
			before = entry.Seq
		}
	}
}

// readAuditChunk merges the lanes.
func readAuditChunk(tx *bolt.Tx, before uint64) ([]*audit.Entry, error) {
	type head struct {
		cursor    *bolt.Cursor
		key, data []byte
	}
	heads := make([]head, len(auditLanes))
	for i, lane := range auditLanes {
		h := &heads[i]
		h.cursor = lane.bucket(tx).Cursor()
		if later, _ := h.cursor.Seek(sequenceKey(before)); later == nil {
			h.key, h.data = h.cursor.Last()
		} else {
			h.key, h.data = h.cursor.Prev()
		}
	}
	var chunk []*audit.Entry
	for len(chunk) < auditChunk {
		newest := &heads[0]
		for i := range heads {
			if bytes.Compare(heads[i].key, newest.key) > 0 {
				newest = &heads[i]
			}
		}
		if newest.key == nil {
			break
		}
		entry, err := auditDeeds.decode(newest.data)
		if err != nil {
			return nil, err
		}
		chunk = append(chunk, entry)
		newest.key, newest.data = newest.cursor.Prev()
	}
	return chunk, nil
}

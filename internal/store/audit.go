package store

import (
	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/audit"
)

// KeptAuditEntries is how many entries the audit trail holds.
const KeptAuditEntries = 200_000

const auditTrail table[audit.Entry] = "audit" // by sequence number

// AppendAudit numbers an entry and adds it to the trail.
func (s *Store) AppendAudit(entry audit.Entry) error {
	return s.db.Update(func(tx *bolt.Tx) (err error) {
		if entry.Seq, err = auditTrail.bucket(tx).NextSequence(); err != nil {
			return err
		}
		if entry.Seq > KeptAuditEntries {
			if err := auditTrail.delete(tx, string(sequenceKey(entry.Seq-KeptAuditEntries))); err != nil {
				return err
			}
		}
		return auditTrail.put(tx, string(sequenceKey(entry.Seq)), &entry)
	})
}

// WalkAudit visits the entries before a sequence number, newest first, until
// visit returns false. Zero starts at the newest.
func (s *Store) WalkAudit(before uint64, visit func(*audit.Entry) bool) error {
	return s.db.View(func(tx *bolt.Tx) error {
		cursor := auditTrail.bucket(tx).Cursor()
		key, data := cursor.Last()
		if before != 0 && before <= auditTrail.bucket(tx).Sequence() {
			cursor.Seek(sequenceKey(before))
			key, data = cursor.Prev()
		}
		for ; key != nil; key, data = cursor.Prev() {
			entry, err := auditTrail.decode(data)
			if err != nil || !visit(entry) {
				return err
			}
		}
		return nil
	})
}

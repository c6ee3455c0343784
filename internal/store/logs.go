package store

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/cluster"
)

// KeptLogLines is how many of a cluster's log lines are kept.
const KeptLogLines = 2000

// maxLineBytes bounds a line, which may quote whatever a machine printed.
const maxLineBytes = 4 << 10

// logsBucket holds a bucket for each cluster id, keyed by sequence number.
var logsBucket = []byte("logs")

// AppendLog numbers the lines and adds them to a cluster's log.
func (s *Store) AppendLog(clusterID string, lines ...cluster.LogLine) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		log := tx.Bucket(logsBucket).Bucket([]byte(clusterID))
		if log == nil {
			return ErrNotFound
		}
		for _, line := range lines {
			if err := appendLine(log, line); err != nil {
				return fmt.Errorf("write a log line: %w", err)
			}
		}
		return nil
	})
}

func appendLine(log *bolt.Bucket, line cluster.LogLine) (err error) {
	if line.Seq, err = log.NextSequence(); err != nil {
		return err
	}
	if len(line.Text) > maxLineBytes {
		line.Text = strings.ToValidUTF8(line.Text[:maxLineBytes], "") + "…"
	}
	data, err := json.Marshal(line)
	if err != nil {
		return err
	}
	if line.Seq > KeptLogLines {
		if err := log.Delete(sequenceKey(line.Seq - KeptLogLines)); err != nil {
			return err
		}
	}
	return log.Put(sequenceKey(line.Seq), data)
}

// Log returns a cluster's lines that follow a sequence number.
func (s *Store) Log(clusterID string, after uint64) ([]cluster.LogLine, error) {
	return view(s, func(tx *bolt.Tx) ([]cluster.LogLine, error) {
		log := tx.Bucket(logsBucket).Bucket([]byte(clusterID))
		if log == nil {
			return nil, ErrNotFound
		}
		var lines []cluster.LogLine
		cursor := log.Cursor()
		for key, data := cursor.Seek(sequenceKey(min(after, log.Sequence()) + 1)); key != nil; key, data = cursor.Next() {
			var line cluster.LogLine
			if err := json.Unmarshal(data, &line); err != nil {
				return nil, fmt.Errorf("read a log line: %w", err)
			}
			lines = append(lines, line)
		}
		return lines, nil
	})
}

func sequenceKey(seq uint64) []byte { return binary.BigEndian.AppendUint64(nil, seq) }

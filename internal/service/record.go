package service

import (
	"strings"

	"github.com/k3yard/k3yard/internal/audit"
)

const (
	maxAuditText = 500
	maxAuditDiff = 32 << 10
	// accessTopic is no cluster's name, since it has a space.
	accessTopic = "access changed"
)

// record adds a deed to the audit trail. It must not be called inside a store
// transaction. The deed is done by then, so a failure can only be logged.
func (s *Service) record(actor Actor, entry audit.Entry) {
	entry = stamped(actor, entry)
	if err := s.store.AppendAuditFrom(auditSource(actor), entry); err != nil {
		s.logFor(actor).Error("cannot write the audit trail", "action", entry.Action, "by", entry.Actor, "from", entry.From,
			"target", entry.Target, "refused", entry.Refused, "detail", entry.Detail, "error", err)
	}
}

// mustRecord is record for a deed that is not to happen unaudited, and so comes before it.
func (s *Service) mustRecord(actor Actor, entry audit.Entry) error {
	return s.store.AppendAuditFrom(auditSource(actor), stamped(actor, entry))
}

func stamped(actor Actor, entry audit.Entry) audit.Entry {
	entry.Time, entry.Actor, entry.From = now(), cut(actor.Name, maxAuditText), actor.From
	entry.Target, entry.Detail, entry.Diff = cut(entry.Target, maxAuditText), cut(entry.Detail, maxAuditText), cut(entry.Diff, maxAuditDiff)
	return entry
}

// auditSource is whose rate an entry counts against. A person shares theirs with
// their tokens, and a team's tokens share one, so making tokens gains nothing.
func auditSource(actor Actor) string {
	if actor.Holder.UserID == "" {
		for name := range actor.Roles { // A team's token has one.
			return "team " + name
		}
	}
	return actor.ID
}

func cut(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// accessChanged follows every change to anyone's roles or credentials. Open
// streams check again who is behind them, and bindings in clusters are mended.
func (s *Service) accessChanged() { s.broker.Publish(accessTopic) }

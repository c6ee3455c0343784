package service

import (
	"context"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/importer"
	"github.com/k3yard/k3yard/internal/team"
)

// ImportHetznerK3s converts a cluster file for someone who can create clusters. It keeps nothing of the
// file, and looks at neither the account nor the team: those are checked when the spec is previewed or saved.
func (s *Service) ImportHetznerK3s(_ context.Context, actor Actor, file []byte, opts importer.Options) (importer.Result, error) {
	if !actor.Anywhere(team.Member) {
		return importer.Result{}, s.deny(actor, audit.Entry{Action: "cluster.create"}, "Importing a cluster file takes the role member in a team.")
	}
	return importer.HetznerK3s(file, opts)
}

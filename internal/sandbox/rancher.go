package sandbox

import (
	"github.com/k3yard/k3yard/internal/sandbox/machine/statefile"
	"github.com/k3yard/k3yard/internal/sandbox/rancher"
)

func (s *Sandbox) addRancher(cfg Config) (err error) {
	s.rancher, err = rancher.NewStanding(statefile.In(cfg.StateDir, "rancher.json"), s.SecureURL(), s.CA())
	if err != nil {
		return err
	}
	for _, pattern := range rancher.Paths {
		s.mux.Handle(pattern, s.rancher)
	}
	return nil
}

// Rancher returns the one that stands alone, at SecureURL, for faults and inspection.
func (s *Sandbox) Rancher() *rancher.Server { return s.rancher }

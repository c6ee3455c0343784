package plan

import "github.com/k3yard/k3yard/internal/addon"

// autoscaling is false until the autoscaler may be applied.
func (s situation) autoscaling() (addon.Autoscaling, bool) { return addon.Autoscaling{}, false }

// prepared reports whether every joined node has the host needs.
func (s situation) prepared() bool { return false }

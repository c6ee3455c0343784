package machine

import (
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/machine/k3s"
)

// Member is a member of etcd.
type Member = k3s.Member

// Incident is a moment that careful upkeep avoids.
type Incident = k3s.Incident

// The kinds of incident.
const (
	QuorumLost   = k3s.QuorumLost
	KubeletLed   = k3s.KubeletLed
	MinorSkipped = k3s.MinorSkipped
)

// Members lists the etcd members of the cluster that a machine was last part
// of, by node name. It needs no quorum.
func (f *Fleet) Members(name string) ([]Member, error) {
	i, err := f.named(name)
	if err != nil {
		return nil, err
	}
	return f.world.Members(i.id)
}

// Incidents lists those of all clusters, oldest first.
func (f *Fleet) Incidents() []Incident { return f.world.Incidents() }

// ClearIncidents forgets the incidents so far.
func (f *Fleet) ClearIncidents() error { return f.world.ClearIncidents() }

// TakeScheduledSnapshot has a running server do now what it does every 12
// hours, and returns the file's path.
func (f *Fleet) TakeScheduledSnapshot(name string) (string, error) {
	i, err := f.named(name)
	if err != nil {
		return "", err
	}
	return f.world.TakeScheduledSnapshot(i.id)
}

// RequireReboot has a machine's operating system ask for a reboot, until it gets one.
func (f *Fleet) RequireReboot(name string) error {
	i, err := f.named(name)
	if err != nil {
		return err
	}
	return i.disk.Write("/run/reboot-required", []byte("*** System restart required ***\n"), 0o644)
}

// AgeCertificates leaves k3s's leaf certificates on a machine so much real time
// to live. With none left, its kubelet is no longer heard.
func (f *Fleet) AgeCertificates(name string, remaining time.Duration) error {
	i, err := f.named(name)
	if err != nil {
		return err
	}
	return f.world.AgeCertificates(i.id, i.disk, time.Now().Add(remaining))
}

// Registry is a private registry or mirror.
type Registry = k3s.Registry

// SetRegistry puts a registry on the machines' internet, or replaces the one of its host.
func (f *Fleet) SetRegistry(registry Registry) error { return f.world.SetRegistry(registry) }

// Pull has a machine's k3s fetch an image, and returns the host or the node that served it.
func (f *Fleet) Pull(name, image string) (source string, err error) {
	i, err := f.named(name)
	if err != nil {
		return "", err
	}
	return f.world.Pull(i.id, image)
}

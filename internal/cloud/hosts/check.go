package hosts

import (
	"context"
	"errors"
	"strings"

	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/remote"
)

// checkTries bounds how often a check starts again because its host was edited.
const checkTries = 3

// ErrNotPresented refuses to trust a key that the host has not shown.
var ErrNotPresented = errors.New("the host has not presented a key with that fingerprint")

// Check runs a host's checks, stores the report and returns the host. What is wrong with the
// host is in the report, and is no error. It changes nothing on the host.
func (p *Provider) Check(ctx context.Context, name string) (h *inventory.Host, err error) {
	for range checkTries {
		if h, err = p.checkOnce(ctx, name); !errors.Is(err, ErrEdited) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	return h, nil
}

func (p *Provider) checkOnce(ctx context.Context, name string) (*inventory.Host, error) {
	if err := p.meetBastion(ctx, name); err != nil {
		return nil, err
	}
	h, err := p.store.Host(p.account, name)
	if err != nil {
		return nil, err
	}
	connect := remote.Connect
	if h.BastionOnly {
		connect = remote.SignIn
	}
	v, err := p.enter(ctx, h, connect)
	if err != nil {
		return nil, err
	}
	defer v.leave()
	if v.examine(ctx, h); v.examined != nil && h.Lease != nil {
		paths, err := p.pathsInCluster(ctx, v)
		if err != nil {
			return nil, err
		}
		v.examined.Findings = append(v.examined.Findings, paths...)
	}
	return p.record(ctx, v)
}

// meetBastion checks a host's bastion first if its key has never been seen, as when one list has added both.
func (p *Provider) meetBastion(ctx context.Context, name string) error {
	h, err := p.store.Host(p.account, name)
	if err != nil || h.Bastion == "" {
		return err
	}
	bastion, err := p.store.Host(p.account, h.Bastion)
	if err == nil && bastion.HostKey == "" && bastion.Presented == "" {
		_, err = p.Check(ctx, bastion.Name)
	}
	return err
}

// Confirm makes the key that a host has presented its trusted one, and leaves the host unchecked.
// It fails with ErrNotPresented unless that key has the fingerprint.
func (p *Provider) Confirm(name, fingerprint string) (*inventory.Host, error) {
	return p.store.UpdateHost(p.account, name, nil, func(h *inventory.Host) error {
		if h.Presented == "" || digest(h.PresentedFingerprint()) != digest(fingerprint) {
			return ErrNotPresented
		}
		h.HostKey, h.Fingerprint, h.Presented = h.Presented, "", ""
		h.Report = inventory.Report{Facts: h.Report.Facts}
		return nil
	})
}

// digest is a fingerprint without what tools differ in: its label and its padding.
func digest(fingerprint string) string {
	fingerprint = strings.TrimSpace(fingerprint)
	if label, rest, _ := strings.Cut(fingerprint, ":"); strings.EqualFold(label, "SHA256") {
		fingerprint = rest
	}
	return strings.TrimRight(fingerprint, "=")
}

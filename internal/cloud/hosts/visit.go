package hosts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cloud/hosts/checks"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/remote"
)

const surveyTimeout = 30 * time.Second

// visit is one look at a host, and all that it has found so far.
type visit struct {
	// host is the record from which the visit set out.
	host  *inventory.Host
	began time.Time
	checks.Entry
	// conn is nil if the entry failed.
	conn *remote.Conn
	// examined is nil until the host has answered the survey.
	examined *checks.Result
	further  []inventory.Finding
}

// connectFunc signs in, with or without sudo.
type connectFunc func(context.Context, remote.Route, remote.Target) (*remote.Conn, error)

// enter signs in as far as the host lets it. An error is k3yard's own: what the host does wrong is in the visit.
func (p *Provider) enter(ctx context.Context, h *inventory.Host, connect connectFunc) (*visit, error) {
	v := &visit{host: h, began: time.Now().UTC(), Entry: checks.Entry{Trusted: h.HostKey, Presented: h.Presented}}
	target, err := p.target(h)
	if _, untrusted := errors.AsType[*remote.BastionError](err); untrusted {
		v.Err = err
		return v, nil
	} else if err != nil {
		return nil, err
	}
	done, err := p.doors.pass(ctx, target)
	if err != nil {
		return nil, err
	}
	defer done()
	if v.Err = v.signIn(ctx, p.route, target, connect); v.Err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return v, nil
}

// signIn scans only where no trusted key will do, because OpenSSH turns away a client that often leaves without signing in.
func (v *visit) signIn(ctx context.Context, route remote.Route, target remote.Target, connect connectFunc) (err error) {
	if v.Trusted == "" && v.host.Fingerprint != "" {
		v.Trusted, err = scan(ctx, route, target, func(key ssh.PublicKey) bool { return ssh.FingerprintSHA256(key) == v.host.Fingerprint })
		if err != nil {
			return err
		}
	}
	refusal := errUntrusted
	if v.Trusted != "" {
		target.HostKeys = []string{v.Trusted}
		v.conn, refusal = connect(ctx, route, target)
	}
	switch stage := checks.StageOf(refusal); {
	case stage > checks.AtHostKey:
		v.Presented = ""
	case stage == checks.AtHostKey:
		presented, err := scan(ctx, route, target, func(key ssh.PublicKey) bool { return pki.AuthorizedKey(key) != v.Trusted })
		if err != nil {
			return err
		}
		v.Presented = presented
	}
	return refusal
}

func scan(ctx context.Context, route remote.Route, target remote.Target, wanted func(ssh.PublicKey) bool) (string, error) {
	key, err := remote.Scan(ctx, route, target, wanted)
	if key == nil {
		return "", err
	}
	return pki.AuthorizedKey(key), nil
}

func (v *visit) leave() {
	if v.conn != nil {
		v.conn.Close()
	}
}

// refusal says why the entry failed, in the errors that the engine acts on.
func (v *visit) refusal() error {
	if errors.Is(v.Err, remote.ErrHostKey) || errors.Is(v.Err, remote.ErrSignIn) || errors.Is(v.Err, remote.ErrSudo) {
		return v.Err
	}
	return fmt.Errorf("%w: %w", cloud.ErrUnreachable, v.Err)
}

// examine runs the checks that need to be inside, and judges the host as if its record were as.
func (v *visit) examine(ctx context.Context, as *inventory.Host) {
	if v.conn == nil || as.BastionOnly {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	v.further = []inventory.Finding{checks.Forwarding(probe(ctx, v.conn, checks.APIAddress))}
	seen := checks.Observation{ArrivedAt: v.conn.ArrivedAt(ctx), Asked: time.Now()}
	seen.Output, seen.Err = v.conn.Run(ctx, checks.Script(), nil)
	seen.Answered = time.Now()
	v.examined = new(checks.Examine(as, seen))
}

// writeTo puts the visit's outcome into a record. It reports false, and changes nothing, if the record
// has been edited, lent, given back or checked since the visit began.
func (v *visit) writeTo(h *inventory.Host, all []*inventory.Host) bool {
	if !sameRevision(v.host, h) || leaseID(h.Lease) != leaseID(v.host.Lease) || h.Report.At.After(v.began) && !h.Report.At.Equal(v.host.Report.At) {
		return false
	}
	// A host that cannot be entered is still the machine that it was.
	h.Report = inventory.Report{At: v.began, Findings: slices.Concat(v.Findings(v.host), v.further), Facts: h.Report.Facts}
	if h.HostKey, h.Presented = v.Trusted, v.Presented; v.Trusted != "" {
		h.Fingerprint = ""
	}
	if v.examined == nil {
		return true
	}
	h.Report.Facts = cmp.Or(v.examined.Facts, h.Report.Facts)
	h.Report.Findings = append(h.Report.Findings, v.examined.Findings...)
	if v.examined.Facts.Hostname != "" {
		h.Report.Findings = append(h.Report.Findings, checks.HostName(h, all))
	}
	if v.examined.Bare && leaseID(h.Unclean) == leaseID(v.host.Unclean) {
		h.Unclean = nil
	}
	return true
}

// record stores the visit's outcome. A visit that was cut short says nothing of the host.
func (p *Provider) record(ctx context.Context, v *visit) (*inventory.Host, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	p.records.Lock()
	defer p.records.Unlock()
	return p.update(v.host.Name, func(h *inventory.Host, all []*inventory.Host) error {
		// A later visit to the same record has found what there is to find.
		if !v.writeTo(h, all) && (!sameRevision(v.host, h) || leaseID(h.Lease) != leaseID(v.host.Lease)) {
			return ErrEdited
		}
		return nil
	})
}

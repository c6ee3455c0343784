package hetzner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/disturb"
)

// Faults are troubles for one project. They are not saved across a restart.
type Faults struct {
	SoldOut []SoldOut `json:"sold_out,omitempty"`
	// Limits caps how many of a kind may exist. Only IPv4 primary IPs count.
	Limits    map[Kind]int   `json:"limits,omitempty"`
	ReadOnly  bool           `json:"read_only,omitempty"`
	Revoked   bool           `json:"revoked,omitempty"`
	RateLimit *RateLimit     `json:"rate_limit,omitempty"`
	Requests  []RequestFault `json:"requests,omitempty"`
	// FailedCreates is how many of the next servers are accepted, then fail
	// their action and disappear.
	FailedCreates int `json:"failed_creates,omitempty"`
}

// SoldOut makes creating a server fail. An empty type or location means all.
type SoldOut struct {
	Type     string `json:"type,omitempty"`
	Location string `json:"location,omitempty"`
	// Unflagged leaves the catalogue saying that there is stock.
	Unflagged bool `json:"unflagged,omitempty"`
}

func (s SoldOut) covers(typeName, locationName string) bool {
	return cmp.Or(s.Type, typeName) == typeName && cmp.Or(s.Location, locationName) == locationName
}

// RateLimit sets what is left of the hourly allowance.
type RateLimit struct {
	Remaining int `json:"remaining"`
	// Frozen stops the refill until the faults are cleared.
	Frozen bool `json:"frozen,omitempty"`
}

// RequestFault disturbs the next requests that match it. It can refuse with 500, 502, 503, 504, 409, 423 or 429.
type RequestFault = disturb.Request

// The effects of a RequestFault.
const (
	Refuse      = disturb.Refuse
	LoseReply   = disturb.LoseReply
	HoldReply   = disturb.HoldReply
	HoldRequest = disturb.HoldRequest
)

func refusalCode(f RequestFault) (errorCode, bool) {
	for _, code := range []errorCode{
		codeServerError, codeBadGateway, codeUnavailable, codeUpstreamTimeout, codeConflict, codeLocked, codeRateLimit,
	} {
		if f.Status == 0 || f.Status == code.status {
			return code, true
		}
	}
	return errorCode{}, false
}

func refusal(f RequestFault) reply {
	code, _ := refusalCode(f)
	return errorReply(fail(code, "the request could not be served, try again later"))
}

func checkRequestFault(f RequestFault) error {
	if err := f.Check(); err != nil {
		return err
	}
	if _, ok := refusalCode(f); !ok {
		return fmt.Errorf("cannot refuse with status %d", f.Status)
	}
	if f.Path != "" && !strings.HasPrefix(f.Path, "/v1") {
		return fmt.Errorf("path %q does not start with /v1", f.Path)
	}
	return nil
}

// check refuses faults that could never strike, which would let a test pass
// without having tested anything.
func (f *Faults) check(cat *catalogue) error {
	for _, s := range f.SoldOut {
		if t := cat.serverType(idOrName(s.Type)); s.Type != "" && (t == nil || t.Name != s.Type) {
			return fmt.Errorf("unknown server type %q", s.Type)
		}
		if l := cat.location(idOrName(s.Location)); s.Location != "" && (l == nil || l.Name != s.Location) {
			return fmt.Errorf("unknown location %q", s.Location)
		}
	}
	for kind := range f.Limits {
		if !slices.Contains(allKinds(), kind) {
			return fmt.Errorf("unknown kind %q", kind)
		}
	}
	if f.RateLimit != nil && (f.RateLimit.Remaining < 0 || f.RateLimit.Remaining > requestsPerHour) {
		return fmt.Errorf("remaining must be between 0 and %d", requestsPerHour)
	}
	for _, request := range f.Requests {
		if err := checkRequestFault(request); err != nil {
			return err
		}
	}
	return nil
}

func (p *project) inject(added Faults) {
	f := &p.faults
	f.SoldOut = append(f.SoldOut, added.SoldOut...)
	f.Requests = append(f.Requests, added.Requests...)
	f.ReadOnly, f.Revoked = f.ReadOnly || added.ReadOnly, f.Revoked || added.Revoked
	f.FailedCreates += added.FailedCreates
	if f.Limits == nil {
		f.Limits = map[Kind]int{}
	}
	maps.Copy(f.Limits, added.Limits)
	if rate := added.RateLimit; rate != nil {
		p.budget = budget{used: float64(requestsPerHour - rate.Remaining), at: time.Now(), frozen: rate.Frozen}
	}
}

func (p *project) checkRoom(kind Kind) error {
	limit, limited := p.faults.Limits[kind]
	if !limited && kind == PlacementGroups {
		limit, limited = maxPlacementGroups, true
	}
	if !limited {
		return nil
	}
	count := len(p.resources(kind))
	if kind == PrimaryIPs {
		count = len(p.PrimaryIPs.ids(func(ip *primaryIP) bool { return ip.Addr.Is4() }))
	}
	if count >= limit {
		return limitExceeded(kind.singular() + "_limit")
	}
	return nil
}

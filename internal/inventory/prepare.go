package inventory

import (
	"cmp"
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/remote"
)

// Draft is a host that is ready to be stored, but for its Account and AddedAt.
type Draft struct {
	Host   Host
	Secret remote.Secret
	// Line is the entry's. A bastion that was added for an entry has that entry's.
	Line int
}

// candidate is a draft whose bastion is still as it was written.
type candidate struct {
	Draft
	via string
	// inherited is set if via is the default.
	inherited bool
}

type preparation struct {
	checker
	defaults   Entry
	candidates []*candidate
	// all holds the account's hosts, and then those of the candidates.
	all []*Host
}

// Prepare checks entries against each other and against the account's hosts. Of defaults it takes the user, port,
// bastion and credentials, and a problem with those has no line. It returns a draft for each entry, in their order,
// and then one for each bastion that is not yet a host. If there is any problem, it returns no draft.
func Prepare(entries []Entry, defaults Entry, existing []*Host) ([]Draft, cluster.Problems) {
	p := &preparation{defaults: defaults, all: slices.Clone(existing)}
	if !p.fits(len(existing), len(entries)) {
		return nil, p.problems
	}
	p.checkDefaults()
	if len(p.problems) > 0 && slices.ContainsFunc(entries, func(e Entry) bool { return e.Line > 0 }) {
		return nil, p.problems // Each line would repeat them.
	}
	for _, e := range entries {
		p.add(e)
	}
	for _, c := range p.candidates {
		if c.Host.Name == "" && c.Host.Address != "" {
			c.Host.Name = deriveName(&c.Host, p.all)
		}
	}
	p.linkBastions()
	p.refuseTwins(existing)
	if !p.fits(len(existing), len(p.candidates)) || len(p.problems) > 0 {
		return nil, p.inOrder()
	}
	drafts := make([]Draft, len(p.candidates))
	for i, c := range p.candidates {
		drafts[i] = c.Draft
	}
	return drafts, nil
}

func (p *preparation) fits(have, more int) bool {
	if have+more > MaxHosts {
		p.reportf(0, "", "An account holds at most %d hosts. It has %d, and this would add %d.", MaxHosts, have, more)
	}
	return have+more <= MaxHosts
}

func (p *preparation) checkDefaults() {
	_, wrong := readPort(trim(p.defaults.Port))
	p.report(0, fieldPort, wrong)
	_, wrong = readUser(trim(p.defaults.User))
	p.report(0, fieldUser, wrong)
	p.secret(0, p.defaults.Credentials, "")
}

func (p *preparation) add(e Entry) {
	c := &candidate{Draft: Draft{Line: e.Line}, via: cmp.Or(trim(e.Bastion), trim(p.defaults.Bastion)), inherited: trim(e.Bastion) == ""}
	name, wrong := readName(e.Name)
	p.report(e.Line, fieldName, wrong)
	if named(p.all, name) != nil {
		p.reportf(e.Line, fieldName, "Another host is already named %s.", cluster.Quote(name))
	}
	c.Host.Name = name
	p.place(&c.Host, e, p.defaults)
	switch given := e.over(p.defaults.Credentials); {
	case given.signsIn() || trim(given.Certificate) != "":
		c.Secret = p.secret(e.Line, given, c.Host.User)
	case e.Line > 0:
		p.report(0, fieldPrivateKey, "Give a private key or a password for the hosts that have none in the list.")
	default:
		p.report(0, fieldPrivateKey, "Give a private key or a password.")
	}
	c.Host.SignIn = methodOf(c.Secret)
	p.candidates, p.all = append(p.candidates, c), append(p.all, &c.Host)
}

func (p *preparation) linkBastions() {
	behind := map[*Host]bool{}
	for _, c := range p.candidates {
		behind[&c.Host] = c.via != ""
	}
	direct := func(h *Host) bool { return h.Bastion == "" && !behind[h] }
	bastions := map[*candidate]*Host{}
	for _, c := range p.candidates {
		if c.via == "" {
			continue
		}
		bastion := findBastion(&c.Host, c.via, p.all, direct)
		if bastion == nil {
			bastion = p.addBastion(c)
		}
		// A list may hold the bastion that is the default for the rest of it.
		if bastion != nil && (bastion != &c.Host || !c.inherited || c.Line == 0) {
			bastions[c], c.Host.Bastion = bastion, bastion.Name
		}
	}
	for _, c := range p.candidates {
		if bastion := bastions[c]; bastion != nil {
			p.report(c.bastionLine(), fieldBastion, chainFault(&c.Host, bastion))
		}
	}
}

func (c *candidate) bastionLine() int {
	if c.inherited {
		return 0
	}
	return c.Line
}

// addBastion does not give it the default port, since ssh -J would not either.
func (p *preparation) addBastion(of *candidate) *Host {
	if wrong := bastionFault(of.via); wrong != "" {
		p.report(of.bastionLine(), fieldBastion, wrong)
		return nil
	}
	if !p.defaults.signsIn() {
		p.report(of.bastionLine(), fieldBastion, "This bastion is not a host of the account, and there is no key or password for it. Add it as a host first.")
		return nil
	}
	c := &candidate{Draft: Draft{Line: of.Line}}
	p.place(&c.Host, Entry{Line: of.Line, Address: of.via, BastionOnly: true}, Entry{User: p.defaults.User})
	c.Secret = p.secret(of.bastionLine(), p.defaults.Credentials, c.Host.User)
	c.Host.SignIn, c.Host.Name = methodOf(c.Secret), deriveName(&c.Host, p.all)
	p.candidates, p.all = append(p.candidates, c), append(p.all, &c.Host)
	return &c.Host
}

func (p *preparation) refuseTwins(existing []*Host) {
	for i, c := range p.candidates {
		if twin := first(existing, func(h *Host) bool { return sameServer(h, &c.Host) }); twin != nil {
			p.reportTwin(c.Line, twin)
		} else if at := slices.IndexFunc(p.candidates[:i], func(o *candidate) bool { return sameServer(&o.Host, &c.Host) }); at >= 0 {
			p.reportf(c.Line, fieldAddress, "Line %d has the same address and port.", p.candidates[at].Line)
		}
	}
}

func (c *checker) reportTwin(line int, twin *Host) {
	c.reportf(line, fieldAddress, "The account already has this address and port, as %s.", cluster.Quote(twin.Name))
}

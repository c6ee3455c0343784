package inventory

import (
	"cmp"
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/remote"
)

// Revise applies an edit to a host. The entry replaces every field but the name; empty credentials and an empty host
// key keep what is there, so a new address gets the secret only from the machine that was trusted. The bastion must
// be one of others, which may include the host itself.
func Revise(current Host, secret remote.Secret, entry Entry, others []*Host) (Draft, cluster.Problems) {
	var c checker
	h := current
	others = slices.DeleteFunc(slices.Clone(others), func(o *Host) bool { return o.Name == h.Name })
	entry.Line = 0
	c.place(&h, entry, Entry{})
	c.relink(&h, entry.Bastion, others)
	if twin := first(others, func(o *Host) bool { return sameServer(o, &h) }); twin != nil {
		c.reportTwin(0, twin)
	}
	if current.Lease != nil {
		c.keepLeased(&h, &current)
	}
	revised := c.reviseSecret(secret, entry.Credentials, h.User, h.User != current.User)
	if len(c.problems) > 0 {
		return Draft{}, c.problems
	}
	h.SignIn = methodOf(revised)
	moved := !sameServer(&h, &current)
	if moved {
		h.Presented = ""
	}
	changed := moved || revised != secret || h.User != current.User || h.HostKey != current.HostKey || h.Fingerprint != current.Fingerprint ||
		h.BastionOnly != current.BastionOnly || !slices.Equal(h.Private, current.Private)
	if changed && h.Lease == nil {
		h.Report = Report{}
	}
	return Draft{Host: h, Secret: revised}, nil
}

func (c *checker) relink(h *Host, text string, others []*Host) {
	if h.Bastion = ""; trim(text) == "" {
		return
	}
	bastion := findBastion(h, text, append(slices.Clip(others), h), func(o *Host) bool { return o.Bastion == "" })
	if bastion == nil {
		c.report(0, fieldBastion, cmp.Or(bastionFault(text), "This bastion is not a host of the account. Add it as a host first."))
		return
	}
	c.report(0, fieldBastion, chainFault(h, bastion))
	if behind := first(others, func(o *Host) bool { return o.Bastion == h.Name }); behind != nil {
		c.reportf(0, fieldBastion, "This host is the bastion of %s. %s", cluster.Quote(behind.Name), oneLevel)
	}
	h.Bastion = bastion.Name
}

func (c *checker) keepLeased(h, current *Host) {
	if len(h.Private) > 0 && !slices.Equal(h.Private, current.Private) {
		c.report(0, fieldPrivate, "The private address cannot change while a cluster has this host. Release it first.")
	}
	if h.BastionOnly {
		c.report(0, fieldBastionOnly, "A cluster has this host, so it cannot be only a bastion. Release it first.")
	}
	h.Private = current.Private
}

func (c *checker) reviseSecret(old remote.Secret, given Credentials, user string, newUser bool) remote.Secret {
	if !given.signsIn() && trim(given.Certificate) == "" && !newUser {
		// A certificate that has expired must not hold up an edit of something else.
		c.report(0, fieldSudoPassword, passwordFault(given.SudoPassword))
		old.SudoPassword = cmp.Or(given.SudoPassword, old.SudoPassword)
		return old
	}
	if given.hasKey() && given.Password == "" {
		old.SudoPassword = cmp.Or(old.SudoPassword, old.Password) // sudo goes on asking for it.
	}
	return c.secret(0, given.over(Credentials{
		PrivateKey: old.PrivateKey, Certificate: old.Certificate, Password: old.Password, SudoPassword: old.SudoPassword,
	}), user)
}

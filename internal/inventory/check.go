package inventory

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
)

// The places of problems, which are the fields' names in the API.
const (
	fieldList         = "list"
	fieldName         = "name"
	fieldAddress      = "address"
	fieldPort         = "port"
	fieldUser         = "user"
	fieldPrivate      = "privateAddress"
	fieldBastion      = "bastion"
	fieldBastionOnly  = "bastionOnly"
	fieldHostKey      = "hostKey"
	fieldPrivateKey   = "privateKey"
	fieldPassphrase   = "passphrase"
	fieldCertificate  = "certificate"
	fieldPassword     = "password"
	fieldSudoPassword = "sudoPassword"
)

// maxProblems bounds the answer to a list that is wrong throughout.
const maxProblems = 50

// faults collects problems.
type faults struct{ problems cluster.Problems }

func (f *faults) report(line int, field string, wrong fault) {
	problem := cluster.Problem{Location: field, Message: string(wrong), Line: line}
	if wrong != "" && len(f.problems) < maxProblems && !slices.Contains(f.problems, problem) {
		f.problems = append(f.problems, problem)
	}
}

func (f *faults) reportf(line int, field, format string, args ...any) {
	f.report(line, field, fault(fmt.Sprintf(format, args...)))
}

func (f *faults) inOrder() cluster.Problems {
	slices.SortStableFunc(f.problems, func(a, b cluster.Problem) int { return cmp.Compare(a.Line, b.Line) })
	return f.problems
}

// checker checks the fields of entries, each by itself.
type checker struct {
	faults
	keys keyring
}

// place sets where the host is and who signs in. The address may bring a user and a port along.
func (c *checker) place(h *Host, e, defaults Entry) {
	d, port, user := splitDestination(e.Address), trim(e.Port), trim(e.User)
	var wrong fault
	h.Address, wrong = readAddress(d.address)
	c.report(e.Line, fieldAddress, wrong)
	h.Port, wrong = readPort(cmp.Or(port, d.port, trim(defaults.Port)))
	if inAddress, _ := readPort(d.port); wrong == "" && d.port != "" && inAddress != h.Port {
		wrong = "The address names another port. Give only one."
	}
	c.report(e.Line, fieldPort, wrong)
	h.User, wrong = readUser(cmp.Or(user, d.user, trim(defaults.User)))
	if inAddress, _ := readUser(d.user); wrong == "" && d.user != "" && inAddress != h.User {
		wrong = "The address names another user. Give only one."
	}
	c.report(e.Line, fieldUser, wrong)
	h.Private, wrong = readPrivate(e.Private)
	c.report(e.Line, fieldPrivate, wrong)
	key, wrong := readHostKey(e.HostKey, h)
	c.report(e.Line, fieldHostKey, wrong)
	key.trust(h)
	h.BastionOnly = e.BastionOnly
}

func sameServer(a, b *Host) bool {
	return a.Address != "" && a.Address == b.Address && a.Port == b.Port && a.Bastion == b.Bastion
}

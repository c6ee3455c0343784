package checks

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/remote"
)

// Stage is how far an attempt to sign in has come.
type Stage int

// The stages, in order.
const (
	AtBastion Stage = iota
	AtAddress
	AtHostKey
	AtSignIn
	AtSudo
	Inside
)

const (
	reachability check = "Reachability"
	hostKey      check = "Host key"
	signIn       check = "Sign-in"
	sudo         check = "Sudo"
)

// StageOf says where an attempt ended.
func StageOf(err error) Stage {
	switch _, bastion := errors.AsType[*remote.BastionError](err); {
	case err == nil:
		return Inside
	case bastion:
		return AtBastion
	case errors.Is(err, remote.ErrHostKey):
		return AtHostKey
	case errors.Is(err, remote.ErrSignIn):
		return AtSignIn
	case errors.Is(err, remote.ErrSudo):
		return AtSudo
	}
	return AtAddress
}

// Entry is the outcome of an attempt to sign in.
type Entry struct {
	Err error
	// Trusted is the key that the host had to present, and Presented one that it showed in its place.
	Trusted, Presented string
}

// Findings has one finding for each stage that was reached. Only the last can have failed.
func (e Entry) Findings(h *inventory.Host) []inventory.Finding {
	reached := reachability.passed("An SSH server answers at %s%s.", h.Endpoint(), through(h))
	trusted := hostKey.passed("It presents the trusted key, %s.", inventory.Fingerprint(e.Trusted))
	signedIn := signIn.passed("Signed in as %s, by %s.", h.User, cmp.Or(h.SignIn, inventory.ByKey))
	switch StageOf(e.Err) {
	case AtBastion:
		return []inventory.Finding{bastionFault(h, e.Err)}
	case AtAddress:
		return []inventory.Finding{unreachable(h, e.Err)}
	case AtHostKey:
		return []inventory.Finding{reached, e.keyFault(h)}
	case AtSignIn:
		return []inventory.Finding{reached, trusted, signIn.failed(signInFix(h), "%s.", capital(clause(e.Err)))}
	case AtSudo:
		fix := fmt.Sprintf("Install sudo, and put the line \"%s ALL=(ALL) ALL\" into a file in /etc/sudoers.d, without requiretty. "+
			"If sudo asks for a password, edit the host and give it.", h.User)
		return []inventory.Finding{reached, trusted, signedIn, sudo.failed(fix, "%s.", clause(e.Err))}
	}
	switch {
	case h.BastionOnly:
		return []inventory.Finding{reached, trusted, signedIn}
	case h.User == remote.Root:
		return []inventory.Finding{reached, trusted, signedIn, sudo.passed("root needs no sudo.")}
	}
	return []inventory.Finding{reached, trusted, signedIn, sudo.passed("%s may run commands as root.", h.User)}
}

func through(h *inventory.Host) string {
	if h.Bastion == "" {
		return ""
	}
	return ", through " + h.Bastion
}

func capital(text string) string {
	if rest, ok := strings.CutPrefix(text, "the "); ok {
		return "The " + rest
	}
	return text
}

func bastionFault(h *inventory.Host, err error) inventory.Finding {
	if errors.Is(err, remote.ErrHostKey) {
		return reachability.failed("Check "+h.Bastion+" and confirm its fingerprint, then check this host again.",
			"The host key of its bastion, %s, is not trusted.", h.Bastion)
	}
	return reachability.failed("Check "+h.Bastion+" and mend what fails there, then check this host again.",
		"Its bastion, %s, cannot be used: %s.", h.Bastion, clause(errors.Unwrap(err)))
}

func unreachable(h *inventory.Host, err error) inventory.Finding {
	if outcomeOf(err) == prohibited {
		return reachability.failed(fmt.Sprintf("On %s: %s", h.Bastion, forwardingFix), "Its bastion, %s, does not forward connections to %s.", h.Bastion, h.Endpoint())
	}
	return reachability.failed(
		fmt.Sprintf("See that the address and port are right, that the host is on and runs sshd, and that its firewall lets %s in.", cmp.Or(h.Bastion, "k3yard")),
		"No SSH connection can be made to %s%s: %s.", h.Endpoint(), through(h), clause(err))
}

func (e Entry) keyFault(h *inventory.Host) inventory.Finding {
	if e.Presented == "" {
		return hostKey.failed("Run \"ssh-keygen -A\" on the host and restart sshd. See that only one machine has this address.",
			"It presents no host key that k3yard can use.")
	}
	compare := fmt.Sprintf("run \"ssh-keygen -lf %s\" at the host's own console, and confirm the fingerprint if it is the same.", inventory.KeyFile(e.Presented))
	expected := cmp.Or(inventory.Fingerprint(e.Trusted), h.Fingerprint)
	if expected == "" {
		return hostKey.failed("To trust it, "+compare, "It presents the key %s, which nobody has confirmed yet. k3yard has sent it nothing.", inventory.Fingerprint(e.Presented))
	}
	return hostKey.failed("Find out why. If you expected it, "+compare,
		"It presents the key %s in place of %s. Either its system was installed anew, or the key was given wrongly, or another machine answers at this address. "+
			"k3yard has sent it nothing.", inventory.Fingerprint(e.Presented), expected)
}

func signInFix(h *inventory.Host) string {
	switch {
	case h.SignIn == inventory.ByCertificate:
		return "See that the certificate has not expired, that it names " + h.User + " as a principal, and that sshd's TrustedUserCAKeys has its authority."
	case h.SignIn == inventory.ByPassword && h.User == remote.Root:
		return "Edit the host and give the right password. sshd lets root in by password only with \"PermitRootLogin yes\"; a key needs no such setting."
	case h.SignIn == inventory.ByPassword:
		return "Edit the host and give the right user and password, or set \"PasswordAuthentication yes\" in /etc/ssh/sshd_config."
	}
	return "Add the key's public half to ~/.ssh/authorized_keys of " + h.User + ", or edit the host and give another user or key."
}

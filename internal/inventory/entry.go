package inventory

// Entry is a host as a person gives it: in the form, to the API, or as a line of a list.
type Entry struct {
	// Line is where a list has it.
	Line int

	Name, Address, Port, User string
	// Private is one address, or one of each family.
	Private string
	// Bastion is the name of a host, or [user@]address[:port].
	Bastion     string
	BastionOnly bool
	// HostKey is a public key, a line of known_hosts or a SHA256 fingerprint.
	HostKey string
	Credentials
}

// Credentials are a way of signing in, as a person gives it.
type Credentials struct {
	PrivateKey, Passphrase, Certificate string
	Password                            string
	// SudoPassword is needed only where sudo asks for one, and it is not Password.
	SudoPassword string
}

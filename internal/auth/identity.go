package auth

import "time"

// Identity is who a person is to the identity provider.
type Identity struct {
	Issuer  string `json:"issuer"`
	Subject string `json:"subject"`
	// VouchedUntil is when the provider's last word on the person runs out.
	VouchedUntil time.Time `json:"vouchedUntil"`
}

// Lapsed reports whether the provider has not vouched for the person lately.
func (i *Identity) Lapsed(now time.Time) bool { return !now.Before(i.VouchedUntil) }

package service

import (
	"regexp"
	"strings"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	// defaultAzureCurrency is the one in which Microsoft sets its prices.
	defaultAzureCurrency = "USD"
	maxAzureSecretLength = 512
)

var (
	guid         = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	tenantDomain = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}(\.[a-z0-9][a-z0-9-]{0,62}){1,3}$`)
	azureRegion  = regexp.MustCompile(`^[a-z][a-z0-9]{1,39}$`)
)

// checkAzureAccount never quotes an id, since a secret may have been pasted in its place.
func checkAzureAccount(ps *cluster.Problems, account *cloud.Account) {
	const shape = "It has the form 00000000-0000-0000-0000-000000000000."
	if !guid.MatchString(account.Tenant) && !tenantDomain.MatchString(account.Tenant) {
		ps.Addf("tenant", "Give the directory (tenant) ID from the app registration's overview. %s", shape)
	}
	if !guid.MatchString(account.Subscription) {
		ps.Addf("subscription", "Give the ID of the subscription to build in. %s", shape)
	}
	if !guid.MatchString(account.ClientID) {
		ps.Addf("clientID", "Give the application (client) ID from the app registration's overview. %s", shape)
	}
	checkRegions(ps, account.Regions, azureRegion, "westeurope")
	cluster.CheckCurrency(ps, "currency", account.Currency)
	checkTLSURL(ps, "endpoint", account.Endpoint)
	checkTLSURL(ps, "loginEndpoint", account.LoginEndpoint)
	checkURL(ps, "pricesEndpoint", account.PricesEndpoint)
}

func checkAzureSecret(ps *cluster.Problems, secret string) {
	switch {
	case secret == "":
		ps.Addf("token", "Give a client secret of the app registration, from its Certificates & secrets page.")
	case len(secret) > maxAzureSecretLength || !printable.MatchString(secret):
		ps.Addf("token", "A client secret is one word of up to %d characters. Copy it again.", maxAzureSecretLength)
	}
}

func azureSecretAdvice(account *cloud.Account, secret string) string {
	if guid.MatchString(strings.ToLower(secret)) {
		return "This looks like the secret's ID. Give its Value, which the portal shows only once."
	}
	return "It must be a current secret of the application " + account.ClientID + ", which needs the Contributor role on the subscription " + account.Subscription + "."
}

// checkTLSURL is for where Azure's SDK sends nothing without TLS.
func checkTLSURL(ps *cluster.Problems, field, address string) {
	if address != "" && !strings.HasPrefix(address, "https://") {
		ps.Addf(field, "Give a URL that starts with https://.")
		return
	}
	checkURL(ps, field, address)
}

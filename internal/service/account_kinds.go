package service

import (
	"regexp"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	hetznerTokenLength = 64
	// maxRegions bounds the calls that reading one catalogue takes.
	maxRegions = 10
)

// accountKind is what differs between the clouds' accounts.
type accountKind struct {
	// company checks the secret, which opens a scope.
	company, secret, scope string
	// settings are those that it takes of the ones that not every account has.
	settings    []string
	check       func(*cluster.Problems, *cloud.Account)
	checkSecret func(*cluster.Problems, string)
	// advice says what a refused secret lacks.
	advice func(account *cloud.Account, secret string) string
}

func accountKindOf(provider cluster.ProviderName) accountKind {
	switch provider {
	case cluster.Azure:
		return accountKind{
			company: "Azure", secret: "secret", scope: "subscription",
			settings: []string{"tenant", "subscription", "clientID", "regions", "currency", "loginEndpoint", "pricesEndpoint"},
			check:    checkAzureAccount, checkSecret: checkAzureSecret, advice: azureSecretAdvice,
		}
	case cluster.GCE:
		return accountKind{
			company: "Google", secret: "key", scope: "project", settings: []string{"project", "regions", "loginEndpoint"},
			check: checkGCEAccount, checkSecret: checkKeyFile, advice: keyFileAdvice,
		}
	default:
		return accountKind{
			company: "Hetzner", secret: "token", scope: "project", checkSecret: checkToken,
			check:  func(ps *cluster.Problems, a *cloud.Account) { checkURL(ps, "endpoint", a.Endpoint) },
			advice: func(*cloud.Account, string) string { return "It needs Read & Write permission." },
		}
	}
}

func checkToken(ps *cluster.Problems, token string) {
	switch {
	case token == "":
		ps.Addf("token", "Give an API token with Read & Write permission, from the project's Security page in the Hetzner Console.")
	case len(token) != hetznerTokenLength || !printable.MatchString(token):
		ps.Addf("token", "A Hetzner token has %d letters and digits, and this has %d characters. Copy it again.", hetznerTokenLength, len([]rune(token)))
	}
}

// refuseForeignSettings sees that nothing is stored and then ignored.
func refuseForeignSettings(ps *cluster.Problems, a *cloud.Account) {
	for _, setting := range []struct{ field, value string }{
		{"tenant", a.Tenant}, {"subscription", a.Subscription}, {"clientID", a.ClientID}, {"project", a.Project}, {"regions", strings.Join(a.Regions, ",")},
		{"currency", a.Currency}, {"loginEndpoint", a.LoginEndpoint}, {"pricesEndpoint", a.PricesEndpoint},
	} {
		if setting.value != "" && !slices.Contains(accountKindOf(a.Provider).settings, setting.field) {
			ps.Addf(setting.field, "Leave it out: an account of the provider %s has no such setting.", a.Provider)
		}
	}
}

// regionList keeps the order, since new clusters start in the first region.
func regionList(given []string) []string {
	var regions []string
	for _, region := range given {
		if region = lowered(region); region != "" && !slices.Contains(regions, region) && len(regions) <= maxRegions {
			regions = append(regions, region)
		}
	}
	return regions
}

func lowered(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

func checkRegions(ps *cluster.Problems, regions []string, shape *regexp.Regexp, example string) {
	if len(regions) == 0 || len(regions) > maxRegions {
		ps.Addf("regions", "Name 1 to %d regions to build in, such as %s.", maxRegions, example)
		return
	}
	for _, region := range regions {
		if !shape.MatchString(region) {
			ps.Addf("regions", "%s is not written as a region's name is, such as %s.", cluster.Quote(region), example)
		}
	}
}

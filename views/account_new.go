package views

import (
	"slices"

	"github.com/a-h/templ"

	"github.com/k3yard/k3yard/internal/cluster"
)

// AccountForm is the state of the form that adds an account.
type AccountForm struct {
	Name, Endpoint, CA, Proxy, Mirror string
	Provider                          cluster.ProviderName
	Upload                            bool
	AccountScope
	// Teams are ticked, of those that are Known.
	Teams, Known []string
	Problems     cluster.Problems
}

// AccountScope says where on Azure or Google Cloud an account builds.
type AccountScope struct {
	Tenant, Subscription, ClientID, Project string
	Regions, Currency                       string
	LoginEndpoint, PricesEndpoint           string
}

// secret is for a token. No page ever holds one: across a refusal, the browser keeps what was typed.
var secret = templ.Attributes{"type": "password", "autocomplete": "off", "class": "mono", "data-keep": true}

// providerWords are what the pages call the parts of an account.
type providerWords struct {
	company, scope, exampleName string
	// secret is its short name in a sentence. The labels are those of a first one and of its successor.
	secret, label, nextLabel, hint string
	// inFile says that the secret comes as a file.
	inFile bool
}

func wordsOf(provider cluster.ProviderName) providerWords {
	switch provider {
	case cluster.Azure:
		return providerWords{
			company: "Azure", scope: "subscription", exampleName: "azure-main", secret: "secret", label: "Client secret", nextLabel: "New client secret",
			hint: "The Value of a secret under Certificates & secrets. The application needs the Contributor role on the subscription.",
		}
	case cluster.GCE:
		return providerWords{
			company: "Google", scope: "project", exampleName: "gce-main", secret: "key", label: "Service account key", nextLabel: "New service account key", inFile: true,
			hint: "Paste the JSON key of a service account that has the Compute Admin role, or choose its file.",
		}
	case cluster.Hosts:
		return providerWords{exampleName: "home-lab"}
	default:
		return providerWords{
			company: "Hetzner", scope: "project", exampleName: "hetzner-main", secret: "token", label: "API token", nextLabel: "New API token",
			hint: "In the Hetzner Console, open the project, then Security and API tokens, and generate a Read & Write token.",
		}
	}
}

func (w providerWords) secretField(label string, problems cluster.Problems) field {
	return field{name: "token", label: label, problems: messagesAt(problems, "token"), hint: w.hint + " It is checked, stored encrypted and never shown again."}
}

// SavedNotice says that the account's secret has been accepted.
func (a Account) SavedNotice() string {
	return "The " + wordsOf(a.Provider).secret + " of " + a.Name + " works, and has been stored."
}

func (a AccountForm) field(name, label, value, hint string) field {
	return field{name: name, label: label, value: value, hint: hint, problems: messagesAt(a.Problems, name)}
}

// accountFields stand before the secret, after it, and among the advanced settings.
type accountFields struct{ identity, place, endpoints []field }

func (a AccountForm) providerFields() accountFields {
	if a.Provider.Can().Inventory {
		return accountFields{}
	}
	own := ", if it is not " + wordsOf(a.Provider).company + "'s own."
	endpoint := a.field("endpoint", "API endpoint", a.Endpoint, "The base URL of the API"+own)
	login := a.field("loginEndpoint", "Sign-in endpoint", a.LoginEndpoint, "The base URL at which tokens are had"+own)
	regions := func(examples string) field {
		return a.field("regions", "Regions", a.Regions, "Up to 10, such as "+examples+". Each cluster stays in one.")
	}
	switch a.Provider {
	case cluster.Azure:
		currency := a.field("currency", "Currency", a.Currency, "That of prices and costs, such as EUR.")
		currency.placeholder = "USD"
		return accountFields{
			identity: []field{
				a.field("tenant", "Tenant ID", a.Tenant, "The directory's, from the app registration's overview."),
				a.field("subscription", "Subscription ID", a.Subscription, ""),
				a.field("clientID", "Client ID", a.ClientID, "The application's, from the same overview."),
			},
			place:     []field{regions("westeurope, northeurope"), currency},
			endpoints: []field{endpoint, login, a.field("pricesEndpoint", "Price list endpoint", a.PricesEndpoint, "The base URL of the retail price list"+own)},
		}
	case cluster.GCE:
		return accountFields{
			place:     []field{a.field("project", "Project ID", a.Project, "Left empty, it is the key's own."), regions("europe-west3, us-central1")},
			endpoints: []field{endpoint, login},
		}
	default:
		return accountFields{endpoints: []field{endpoint}}
	}
}

func anyFilled(fields []field) bool {
	return slices.ContainsFunc(fields, func(f field) bool { return f.value != "" })
}

func (a Account) settings() []option {
	return slices.DeleteFunc([]option{
		{a.Tenant, "Tenant"}, {a.Subscription, "Subscription"}, {a.ClientID, "Client ID"}, {a.Project, "Project"}, {a.Regions, "Regions"}, {a.Currency, "Currency"},
		{a.Endpoint, "API endpoint"}, {a.LoginEndpoint, "Sign-in endpoint"}, {a.PricesEndpoint, "Price list"}, {a.Proxy, "Proxy"}, {either(a.hasHosts(), "", a.Mirror), "Mirror"},
	}, func(o option) bool { return o.value == "" })
}

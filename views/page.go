// Package views renders the dashboard: a file for each page, with a typed input.
// It knows nothing of HTTP or of the service.
package views

import (
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// CSRFField names the form field that carries Page.CSRF.
const CSRFField = "csrf"

// Page is what every page needs to know of its request.
type Page struct {
	// User is empty until someone has signed in.
	User string
	CSRF string
	// Builder is a member of some team at least, and Owner an owner of one. These only choose what is shown.
	Admin, Builder, Owner bool
	DiskFull              bool
	// BackupFailing tells an admin that the last backup of k3yard failed.
	BackupFailing bool
}

type section struct {
	title, path string
	icon        iconPath
}

var (
	clustersSection  = section{"Clusters", "/clusters", iconCluster}
	accountsSection  = section{"Cloud accounts", "/accounts", iconCloud}
	templatesSection = section{"Templates", "/templates", iconTemplate}
	costsSection     = section{"Costs", "/costs", iconCosts}
	approvalsSection = section{"Approvals", "/approvals", iconCheck}
	teamsSection     = section{"Teams", "/teams", iconTeam}
	peopleSection    = section{"People", "/people", iconPerson}
	auditSection     = section{"Audit log", "/audit", iconForm}
	settingsSection  = section{"Settings", "/settings/sign-in", iconSettings}
	profileSection   = section{"Your profile", "/profile", iconPerson}
)

func (p Page) sections() []section {
	shown := []section{clustersSection, templatesSection, costsSection}
	if p.Builder {
		shown = append(shown, approvalsSection)
	}
	shown = append(shown, teamsSection)
	if p.Admin {
		shown = append(shown, peopleSection, accountsSection)
	}
	if p.Owner {
		shown = append(shown, backupsSection, auditSection)
	}
	if p.Admin {
		shown = append(shown, settingsSection)
	}
	return append(shown, profileSection)
}

// link is one of a row of tabs.
type link struct{ title, path string }

var (
	settingsTabs = []link{{"Sign-in", "/settings/sign-in"}, {"API tokens", "/settings/tokens"}, {"Notifications", "/settings/notifications"}, {"Backups of k3yard", OwnBackupsURL}}
	profileTabs  = []link{{"Password and sign-ins", "/profile"}, {"API tokens", "/profile/tokens"}, {"Kubeconfigs", "/profile/kubeconfigs"}, {"Single sign-on", "/profile/sso"}}
)

// teamTabs leaves out the tokens and secrets for those who may not manage them.
func teamTabs(name string, owner bool) []link {
	tabs := []link{{"Overview", "/teams/" + name}}
	if owner {
		tabs = append(tabs, link{"API tokens", "/teams/" + name + "/tokens"}, link{"Secrets", SecretsURL(name)})
	}
	return tabs
}

// htmxConfig keeps folds open across a morph, and retries a lost stream soon.
const htmxConfig = `{"morphIgnore":["data-htmx-powered","data-copied","open"],"includeIndicatorCSS":false,"sse":{"reconnectMaxDelay":5000}}`

// ClusterURL is the address of a cluster's page, or of something below it.
func ClusterURL(name string, below ...string) string {
	return strings.Join(slices.Concat([]string{"/clusters", name}, below), "/")
}

// field describes one control and what stands around it.
type field struct {
	name, label, value string
	hint, placeholder  string
	problems           []string
}

func (f field) id() string { return fieldID(f.name) }

var idSpelling = strings.NewReplacer("[", "-", "]", "", ".", "-")

func fieldID(name string) string { return "field-" + idSpelling.Replace(name) }

// describedBy lists the ids of the field's problems and hint.
func (f field) describedBy() string {
	var ids []string
	if len(f.problems) > 0 {
		ids = append(ids, f.id()+"-problems")
	}
	if f.hint != "" {
		ids = append(ids, f.id()+"-hint")
	}
	return strings.Join(ids, " ")
}

// within reports whether a location is the path or lies below it.
func within(location, path string) bool {
	rest, found := strings.CutPrefix(location, path)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

func messagesAt(problems cluster.Problems, paths ...string) []string {
	var messages []string
	for _, problem := range problems {
		if slices.ContainsFunc(paths, func(path string) bool { return within(problem.Location, path) }) {
			messages = append(messages, problem.Message)
		}
	}
	return messages
}

// finding is one line of a form's summary of problems. It links to a field if it has one.
type finding struct {
	fieldID, label, message string
}

// findings lists the problems in the order of the fields, then those that have no field.
func findings(problems cluster.Problems, fields ...field) []finding {
	var found []finding
	for _, f := range fields {
		for _, message := range f.problems {
			found = append(found, finding{f.id(), f.label, message})
		}
	}
	for _, problem := range problems {
		if !slices.ContainsFunc(fields, func(f field) bool { return within(problem.Location, f.name) }) {
			found = append(found, finding{message: problem.String()})
		}
	}
	return found
}

package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/idp"
	"github.com/k3yard/k3yard/internal/notify"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

const reviewAccess audit.Action = "review.access"

// SuspendedAccess is what gave access when the backup was made.
type SuspendedAccess struct {
	People   []SuspendedPerson
	Tokens   []TokenInfo
	Webhooks []*notify.Webhook
	// Issuer is that of single sign-on, if it was set up, and Admits says whom that lets in, as what.
	Issuer string
	Admits []string
}

// SuspendedPerson is someone who was not disabled.
type SuspendedPerson struct {
	ID, Email  string
	Admin, SSO bool
	Roles      team.Memberships
}

// AccessChoice names what works again: people and tokens by id, and webhooks by name. All else ends.
type AccessChoice struct {
	People, Tokens, Webhooks []string
	SingleSignOn             bool
	// Admin is the address of someone, new or not, who gets a link that makes them an admin with a new password.
	Admin string
}

func (s *Service) suspendedAccess() (*SuspendedAccess, error) {
	everyone, usersErr := s.store.Users()
	tokens, tokensErr := s.store.APITokens()
	hooks, hooksErr := s.store.Webhooks()
	settings, ssoErr := s.store.SSO()
	if err := errors.Join(usersErr, tokensErr, hooksErr, ssoErr); err != nil {
		return nil, err
	}
	access, emails := &SuspendedAccess{Webhooks: hooks}, map[string]string{}
	if settings != nil {
		access.Issuer, access.Admits = settings.Issuer, admittedBy(settings)
	}
	for _, user := range everyone {
		if emails[user.ID] = user.Email; !user.Disabled {
			access.People = append(access.People, SuspendedPerson{ID: user.ID, Email: user.Email, Admin: user.Admin, SSO: user.SSO != nil, Roles: user.Roles})
		}
	}
	for _, token := range tokens {
		if !token.Expired(now()) {
			access.Tokens = append(access.Tokens, TokenInfo{APIToken: *token, Person: emails[token.UserID]})
		}
	}
	slices.SortFunc(access.People, func(a, b SuspendedPerson) int { return strings.Compare(a.Email, b.Email) })
	slices.SortFunc(access.Tokens, func(a, b TokenInfo) int { return strings.Compare(a.SortKey(), b.SortKey()) })
	return access, nil
}

func admittedBy(settings *idp.Settings) (rules []string) {
	for _, domain := range settings.Domains {
		rules = append(rules, "domain "+domain)
	}
	for _, m := range settings.Mappings {
		role := "admin"
		if !m.Admin {
			role = fmt.Sprintf("%s of %s", m.Role, m.Team)
		}
		rules = append(rules, "group "+m.Group+" as "+role)
	}
	return rules
}

// ReopenAccess ends the suspension, and with it the review's link and token. The link is zero unless the choice names an admin.
func (s *Service) ReopenAccess(ctx context.Context, actor Actor, choice AccessChoice) (link IssuedLink, err error) {
	if err := s.requireReviewer(actor, reviewAccess, ""); err != nil {
		return link, err
	}
	s.review.deciding.Lock()
	defer s.review.deciding.Unlock()
	if restoration, err := s.store.Restoration(); err != nil {
		return link, err
	} else if !restoration.Suspended {
		return link, refuse(Conflict, "Access is not suspended.")
	}
	access, err := s.suspendedAccess()
	if err != nil {
		return link, err
	}
	unclaimed, err := s.NeedsSetup(ctx)
	if choice.Admin = tidyEmail(choice.Admin); err == nil {
		err = access.check(choice, unclaimed).Err()
	}
	// The suspension ends last, so that a crash before then opens nothing.
	if err == nil {
		err = s.dropUnchosen(access, choice)
	}
	if err == nil && choice.Admin != "" {
		link, err = s.adminLink(choice.Admin)
	}
	if err == nil {
		err = s.store.EndSuspension(choice.People, choice.Tokens)
	}
	if err != nil {
		return IssuedLink{}, err
	}
	s.recordChoice(actor, access, choice)
	s.accessChanged()
	return link, nil
}

func (a *SuspendedAccess) check(choice AccessChoice, unclaimed bool) (ps cluster.Problems) {
	var people, tokens, hooks []string
	// The set-up link still makes the first admin of an installation that has no people.
	wayIn := unclaimed || choice.Admin != ""
	for _, person := range a.People {
		people = append(people, person.ID)
		wayIn = wayIn || person.Admin && slices.Contains(choice.People, person.ID) && (!person.SSO || choice.SingleSignOn)
	}
	for _, token := range a.Tokens {
		tokens = append(tokens, token.ID)
	}
	for _, hook := range a.Webhooks {
		hooks = append(hooks, hook.Name)
	}
	checkAmong(&ps, "people", "person with the id", choice.People, people)
	checkAmong(&ps, "tokens", "token with the id", choice.Tokens, tokens)
	checkAmong(&ps, "webhooks", "webhook", choice.Webhooks, hooks)
	if !wayIn {
		ps.Addf("admin", "No admin could sign in. Choose one among the people, or give an address here.")
	} else if choice.Admin != "" && len(checkEmail(choice.Admin)) > 0 {
		ps.Addf("admin", "Give an email address, such as name@example.com.")
	}
	return ps
}

func checkAmong(ps *cluster.Problems, location, what string, chosen, known []string) {
	if i := slices.IndexFunc(chosen, func(one string) bool { return !slices.Contains(known, one) }); i >= 0 {
		ps.Addf(location, "The review lists no %s %s.", what, cluster.Quote(chosen[i]))
	}
}

func (s *Service) dropUnchosen(access *SuspendedAccess, choice AccessChoice) (err error) {
	for _, hook := range access.Webhooks {
		if !slices.Contains(choice.Webhooks, hook.Name) {
			err = errors.Join(err, s.store.DeleteWebhook(hook.Name))
		}
	}
	if !choice.SingleSignOn {
		err = errors.Join(err, s.store.SetSSO(nil))
	}
	return err
}

// adminLink adds a new person disabled. Only using the link enables them.
func (s *Service) adminLink(email string) (IssuedLink, error) {
	user, err := s.store.UserByEmail(email)
	if errors.Is(err, store.ErrNotFound) {
		user = &auth.User{ID: cluster.RandomName(cluster.IDLength), Email: email, Disabled: true, CreatedAt: now()}
		err = s.store.CreateUser(user)
	}
	if err != nil {
		return IssuedLink{}, err
	}
	return storeLink(s.store, auth.Link{Purpose: auth.Recover, Email: email, UserID: user.ID}, recoveryLifetime)
}

// recordChoice puts the names into the entry's diff, where many fit.
func (s *Service) recordChoice(actor Actor, access *SuspendedAccess, choice AccessChoice) {
	var names strings.Builder
	tell := func(kept bool, what string) {
		if kept {
			names.WriteString("+" + what + "\n")
		} else {
			names.WriteString("-" + what + "\n")
		}
	}
	for _, person := range access.People {
		tell(slices.Contains(choice.People, person.ID), "person "+person.Email)
	}
	for _, token := range access.Tokens {
		tell(slices.Contains(choice.Tokens, token.ID), "token "+strings.TrimSpace(token.Team+token.Person+" "+token.Name))
	}
	for _, hook := range access.Webhooks {
		tell(slices.Contains(choice.Webhooks, hook.Name), "webhook "+hook.Name)
	}
	if access.Issuer != "" {
		tell(choice.SingleSignOn, "single sign-on "+access.Issuer)
	}
	detail := fmt.Sprintf("reopened access for %d of %d people and %d of %d tokens", len(choice.People), len(access.People), len(choice.Tokens), len(access.Tokens))
	s.record(actor, audit.Entry{Action: reviewAccess, Detail: detail, Diff: names.String()})
	if choice.Admin != "" {
		s.record(actor, audit.Entry{Action: "person.recovery-link", Target: choice.Admin})
	}
}

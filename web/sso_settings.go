package web

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/k3yard/k3yard/internal/idp"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/team"
	"github.com/k3yard/k3yard/views"
)

const ssoSettingsPath = "/settings/sign-in"

// storedSSOForm is the form as the stored settings fill it in.
func (s *Server) storedSSOForm(r *request) (views.SSOForm, error) {
	settings, err := s.service.SSOSettings(r.ctx(), r.actor)
	if err != nil {
		return views.SSOForm{}, err
	}
	stored := settings != nil
	if !stored {
		settings = &idp.Settings{PublicURL: s.address(r), GroupsClaim: idp.DefaultGroupsClaim, VouchFor: idp.DefaultVouchFor}
	}
	teams, err := s.service.Teams(r.ctx(), r.actor)
	return views.SSOForm{
		Issuer: settings.Issuer, ClientID: settings.ClientID, PublicURL: settings.PublicURL, GroupsClaim: settings.GroupsClaim,
		Domains: strings.Join(settings.Domains, " "), Scopes: strings.Join(settings.Scopes, " "), VouchFor: settings.VouchForText(),
		Mappings: each(settings.Mappings, mappingRow), PasswordSignIn: !settings.PasswordsOff,
		Teams:       each(teams, func(t service.TeamInfo) string { return t.Name }),
		RedirectURL: settings.RedirectURL(), Stored: stored, Proven: settings.Proven, FixedURL: s.service.PublicURL() != "",
	}, err
}

func mappingRow(m idp.Mapping) views.GroupMapping {
	if m.Admin {
		return views.GroupMapping{Group: m.Group, Gives: views.GivesAdmin}
	}
	return views.GroupMapping{Group: m.Group, Gives: m.Team + "/" + string(m.Role)}
}

func rowMapping(row views.GroupMapping) idp.Mapping {
	if row.Gives == views.GivesAdmin {
		return idp.Mapping{Group: row.Group, Admin: true}
	}
	name, role, _ := strings.Cut(row.Gives, "/")
	return idp.Mapping{Group: row.Group, Team: name, Role: team.Role(role)}
}

// postedMappings leaves out the rows that name no group.
func postedMappings(r *request) []views.GroupMapping {
	var rows []views.GroupMapping
	for i := 0; ; i++ {
		at := fmt.Sprintf("mappings[%d]", i)
		if !r.Request().PostForm.Has(at + ".group") {
			return rows
		}
		if group := strings.TrimSpace(r.field(at + ".group")); group != "" {
			rows = append(rows, views.GroupMapping{Group: group, Gives: r.field(at + ".role")})
		}
	}
}

func (s *Server) showSSOSettings(r *request) error {
	form, err := s.storedSSOForm(r)
	if err != nil {
		return err
	}
	form.Saved = form.Stored && r.QueryParams().Has("saved")
	return render(r, http.StatusOK, views.SSOSettings(r.page, form))
}

func (s *Server) saveSSOSettings(r *request) error {
	words := func(name string) []string { return strings.Fields(strings.ReplaceAll(r.field(name), ",", " ")) }
	rows := postedMappings(r)
	wanted := service.SSORequest{
		Issuer: r.field("issuer"), ClientID: r.field("clientID"), ClientSecret: r.field("clientSecret"), PublicURL: r.field("publicURL"),
		Domains: words("domains"), Scopes: words("scopes"), GroupsClaim: r.field("groupsClaim"), VouchFor: r.field("vouchFor"),
		Mappings: each(rows, rowMapping), PasswordsOff: r.field("passwordSignIn") == "",
	}
	_, refusal := s.service.SetSSO(r.ctx(), r.actor, wanted)
	switch statusOf(refusal) {
	case http.StatusOK:
		return redirect(r, ssoSettingsPath+"?saved")
	case http.StatusUnprocessableEntity, http.StatusConflict:
	default:
		return refusal
	}
	form, err := s.storedSSOForm(r)
	if err != nil {
		return err
	}
	form.Issuer, form.ClientID, form.GroupsClaim = wanted.Issuer, wanted.ClientID, wanted.GroupsClaim
	form.PublicURL = cmp.Or(s.service.PublicURL(), wanted.PublicURL)
	form.Domains, form.Scopes, form.VouchFor = r.field("domains"), r.field("scopes"), wanted.VouchFor
	form.Mappings, form.PasswordSignIn, form.Problems = rows, !wanted.PasswordsOff, formProblems(refusal)
	return render(r, http.StatusUnprocessableEntity, views.SSOSettings(r.page, form))
}

func (s *Server) removeSSO(r *request) error {
	if err := s.service.RemoveSSO(r.ctx(), r.actor); err != nil {
		return err
	}
	return redirect(r, ssoSettingsPath)
}

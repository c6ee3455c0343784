package service

import (
	"context"
	"errors"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/store"
)

// findProvider gives a spec the provider of its account, which its defaults depend on.
// An account that the actor cannot use changes nothing, so that it reads like one that does not exist.
func (s *Service) findProvider(actor Actor, p *Preview, written *cluster.Spec) error {
	name, can := p.current.Spec.Account, p.current.Spec.Can()
	if !p.IsEdit() {
		account, err := s.store.Account(p.Spec.Account)
		if errors.Is(err, store.ErrNotFound) || err == nil && !mayUse(actor, account) {
			written.Provider = p.Spec.Provider
			return nil
		} else if err != nil {
			return err
		}
		name, can = account.Name, account.Provider.Can()
	}
	p.misplaced = providerFault(&p.Spec, strings.TrimSpace(string(written.Provider)) != "", name, can)
	written.Provider = can.Name.InSpec()
	return nil
}

// providerFault finds the one thing to say of a spec that was written for another provider than its account's.
func providerFault(spec *cluster.Spec, spelledOut bool, account string, can cluster.Capabilities) (ps cluster.Problems) {
	if spelledOut && spec.Provider != can.Name {
		ps.Addf("provider", "The provider of account %s is %s, not %s. Leave this out, or name another account.", account, can.Name, cluster.Quote(string(spec.Provider)))
		return ps
	}
	for _, group := range spec.Groups() {
		if len(group.Hosts) > 0 && !can.Inventory {
			ps.Addf(group.SizePath(), "Account %s is on %s, and has no hosts to name. Give a count, or name an account of existing hosts.", account, can.Title)
			break
		}
	}
	return ps
}

// fitTemplate narrows the spec's template to what its provider can take.
func (s *Service) fitTemplate(ctx context.Context, actor Actor, p *Preview) {
	t, provider := p.Rules.Template, p.Provider
	if t == nil {
		return
	}
	if taken := t.Name == p.current.Spec.Template; !taken && p.misplaced == nil && !t.Suits(provider) {
		p.misplaced.Addf("template", "Template %s is only for accounts whose provider is %s. Choose another template, or another account.", t.Name, t.Spec.Provider)
	}
	if allow := t.Spec.Network.Allow; !p.IsEdit() && !provider.Can().Network && len(allow.SSH)+len(allow.API) > 0 {
		p.Warnings = append(p.Warnings, "The allow-lists of template "+t.Name+" do not apply: k3yard makes no firewall for existing hosts.")
	}
	p.Rules.Template = t.For(provider)
	if can := provider.Can(); !p.IsEdit() && can.Network && !can.Routes && t.Spec.Network.NAT.On() {
		p.Warnings = append(p.Warnings, "Template "+t.Name+" asks for private nodes. On "+can.Title+", every node has a public address, behind the cluster's firewall.")
	}
	// A template that names no provider has Hetzner's names, as a spec does.
	if provider.InSpec() != "" && !provider.Can().Inventory && t.Spec.Provider == "" && !t.BuiltIn {
		s.fitTemplateToCatalogue(ctx, actor, p)
	}
}

func (s *Service) fitTemplateToCatalogue(ctx context.Context, actor Actor, p *Preview) {
	catalogue, err := s.Catalogue(ctx, actor, p.Spec.Account)
	if err != nil {
		return // The checks with the account report it.
	}
	var lacking []string
	if p.Rules.Template, lacking = p.Rules.Template.Within(catalogue); len(lacking) > 0 && !p.IsEdit() {
		p.Warnings = append(p.Warnings, "Template "+p.Rules.Template.Name+" names "+cluster.All(lacking)+", which this account does not have. The account's defaults stand in.")
	}
}

// requireHosts returns the problems of a spec whose hosts cannot be had just now. An inventory
// is read without a call to anyone, so this may run under the lock on limits.
func (s *Service) requireHosts(ctx context.Context, c *cluster.Cluster, spec *cluster.Spec, version cluster.Version) error {
	if !spec.Can().Inventory {
		return nil
	}
	project, err := s.engine.Project(spec.Account)
	if err != nil {
		return missing(err, "cloud account", spec.Account)
	}
	catalogue, err := readCatalogue(ctx, project)
	if err != nil {
		return err
	}
	return plan.CheckHosts(c, spec, catalogue, version).Err()
}

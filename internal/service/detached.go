package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
)

// detachedListingWait is short, since the account's page is also where a broken token is replaced.
const detachedListingWait = 5 * time.Second

// DetachedCluster is a cluster that runs on in an account without k3yard.
type DetachedCluster struct {
	ID, Name, Team string
	// Listed is false if the project could not be listed. The cluster may then be gone, and the rest is empty.
	Listed bool
	// Resources counts all that carries its id, and Machines the servers or hosts among that.
	Resources, Machines int
	// Bill has its servers, load balancers and volumes. It is empty on existing hosts.
	Bill cluster.Bill
}

// Key is its place in a list. Several may have had one name.
func (d DetachedCluster) Key() string { return d.Name + "/" + d.ID }

// DetachedClusters lists, by Key, those of which something is or may be left in the account.
func (s *Service) DetachedClusters(ctx context.Context, actor Actor, account string) ([]DetachedCluster, error) {
	if err := s.requireAdmin(actor, "account.list-detached", account); err != nil {
		return nil, err
	}
	project, err := s.project(actor, account)
	if err != nil {
		return nil, err
	}
	detachments, err := s.store.Detachments()
	detachments = slices.DeleteFunc(detachments, func(d *cluster.Detachment) bool { return d.Account != account })
	if err != nil || len(detachments) == 0 {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(ctx, detachedListingWait)
	defer cancel()
	listing, listErr := project.Recount(ctx)
	billed := !project.Account().Provider.Can().Inventory
	if billed {
		_, _ = project.Catalogue(ctx) // Without it, the prices are unknown.
	}
	var all []DetachedCluster
	for _, d := range detachments {
		detached := DetachedCluster{ID: d.ID, Name: d.Name, Team: d.Team, Listed: listErr == nil && listing.Known}
		if detached.Listed {
			left := listing.Resources.Where(func(r cloud.Resource) bool { return r.Owner == d.ID })
			if len(left) == 0 {
				continue
			}
			detached.Resources = len(left)
			detached.Machines = len(left.Where(func(r cloud.Resource) bool { return r.Kind == cloud.Machine }))
			if billed {
				detached.Bill = billOf(left, project.LastCatalogue())
			}
		}
		all = append(all, detached)
	}
	slices.SortFunc(all, func(a, b DetachedCluster) int { return cmp.Compare(a.Key(), b.Key()) })
	return all, nil
}

// billOf has no lines for disks and addresses, which a machine's price includes.
func billOf(resources cloud.Resources, catalogue *cluster.Catalogue) cluster.Bill {
	var bill cluster.Bill
	for _, r := range resources {
		if !slices.Contains([]cloud.Kind{cloud.Machine, cloud.Balancer, cloud.Volume}, r.Kind) {
			continue
		}
		price := cluster.Price{Unknown: true}
		if catalogue != nil {
			price, bill.Currency = plan.ListPrice(r, catalogue), catalogue.Currency
		}
		bill.Add(string(r.Kind), price)
	}
	return bill
}

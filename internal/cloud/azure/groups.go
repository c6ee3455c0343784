package azure

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"github.com/k3yard/k3yard/internal/cloud"
)

// listGroups gives each of k3yard's groups, as users, what it holds of types that are not listed otherwise.
func (p *Provider) listGroups(ctx context.Context) (cloud.Resources, error) {
	all, err := gather(ctx, p.api.groups.NewListPager(nil),
		func(page armresources.ResourceGroupsClientListResponse) []*armresources.ResourceGroup {
			return page.Value
		})
	groups := convertAll(all, fromGroup)
	if err != nil || !slices.ContainsFunc(groups, func(g cloud.Resource) bool { return g.Owner != "" && g.State != cloud.Deleting }) {
		return groups, err
	}
	everything, err := gather(ctx, p.api.everything.NewListPager(nil),
		func(page armresources.ClientListResponse) []*armresources.GenericResourceExpanded { return page.Value })
	foreign := map[string][]cloud.Ref{}
	for _, r := range everything {
		if ref := refTo(r.ID); ref.ID == "" {
			_, at := parsePath(r.ID)
			foreign[strings.ToLower(at.group)] = append(foreign[strings.ToLower(at.group)], ref)
		}
	}
	for i, group := range groups {
		groups[i].Users = foreign[placeOf(group).group]
	}
	return groups, err
}

// fillGroups counts among a group's users whatever in it is not its owner's, and whatever else uses something in it.
func fillGroups(resources cloud.Resources) {
	groups, owners := map[string]*cloud.Resource{}, map[cloud.Ref]string{}
	for i, r := range resources {
		owners[r.Ref()] = r.Owner
		if r.Kind == cloud.Group && r.Owner != "" {
			groups[placeOf(r).group] = &resources[i]
		}
	}
	for _, r := range resources {
		group := groups[placeOf(r).group]
		if group == nil || r.Kind == cloud.Group {
			continue
		}
		for _, user := range append([]cloud.Ref{r.Ref()}, r.Users...) {
			if owner, listed := owners[user]; user.ID == "" || listed && owner != group.Owner {
				group.Users = append(slices.Clip(group.Users), user)
			}
		}
	}
}

// checkVacant looks into a group just before it is deleted, because Azure takes along all that it holds.
func (p *Provider) checkVacant(ctx context.Context, group cloud.Resource) error {
	held, err := gather(ctx, p.api.everything.NewListByResourceGroupPager(placeOf(group).group, nil),
		func(page armresources.ClientListByResourceGroupResponse) []*armresources.GenericResourceExpanded {
			return page.Value
		})
	if err != nil {
		return err
	}
	for _, r := range held {
		if ref := refTo(r.ID); ref.ID != "" {
			// This listing lags behind deletions, and shows a machine's extensions apart from it.
			current, err := p.get(ctx, ref.Kind, placeOf(cloud.Resource{ID: ref.ID}))
			if absent(err) || err == nil && current.Owner == group.Owner {
				continue
			}
			if err != nil {
				return err
			}
			p.Doubt(ref.Kind)
		}
		return &cloud.StuckError{
			Message: fmt.Sprintf("The resource group %s holds %s (%s), which k3yard did not make.", group.Name, value(r.Name), value(r.Type)),
			Advice:  "Move that to another group or delete it, then retry.",
		}
	}
	return nil
}

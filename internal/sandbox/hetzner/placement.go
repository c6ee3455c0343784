package hetzner

import "net/http"

const (
	maxPlacementGroups = 50
	maxGroupMembers    = 10
	placementSpread    = "spread"
)

type placementGroup struct{ meta }

type placementGroupView struct {
	meta
	Type    string  `json:"type"`
	Servers []int64 `json:"servers"`
}

var placementGroups = collection[*placementGroup, *placementGroupView]{
	kind:      PlacementGroups,
	table:     func(p *project) table[*placementGroup] { return p.PlacementGroups },
	view:      viewPlacementGroup,
	checkName: checkPlainName,
	filter:    func(r *request, _ *placementGroup) bool { return r.wants("type", placementSpread) },
}

func addPlacementGroupRoutes(t routeTable) {
	placementGroups.addRoutes(t)
	t.add("POST /placement_groups", createPlacementGroup)
	t.add("DELETE /placement_groups/{id}", placementGroups.with(deletePlacementGroup))
}

func viewPlacementGroup(r *request, g *placementGroup) *placementGroupView {
	if g == nil {
		return nil
	}
	return &placementGroupView{g.meta, placementSpread, r.p.groupMembers(g.ID)}
}

func (p *project) groupMembers(id int64) []int64 {
	return p.Servers.ids(func(s *server) bool { return s.PlacementGroup == id })
}

func createPlacementGroup(r *request) (reply, error) {
	var in struct {
		naming
		Type string `json:"type"`
	}
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	if in.Type != placementSpread {
		return reply{}, invalid("type", "must be spread")
	}
	if err := placementGroups.checkNew(r, in.naming); err != nil {
		return reply{}, err
	}
	g := &placementGroup{r.newMeta(in.naming)}
	r.p.PlacementGroups[g.ID] = g
	return respond(http.StatusCreated, envelope{"placement_group": viewPlacementGroup(r, g)}), nil
}

// deletePlacementGroup takes the stricter guess at what the real cloud does
// with a group that has members.
func deletePlacementGroup(r *request, g *placementGroup) (reply, error) {
	if len(r.p.groupMembers(g.ID)) > 0 {
		return reply{}, fail(codeInUse, "placement group %d still has servers", g.ID)
	}
	delete(r.p.PlacementGroups, g.ID)
	return noContent()
}

func (p *project) checkPlacement(id int64) error {
	if id == 0 {
		return nil
	}
	if _, err := p.PlacementGroups.find(PlacementGroups, id); err != nil {
		return err
	}
	if len(p.groupMembers(id)) >= maxGroupMembers {
		return fail(unprocessable("placement_group_member_limit_reached"), "placement group %d already has %d servers", id, maxGroupMembers)
	}
	return nil
}

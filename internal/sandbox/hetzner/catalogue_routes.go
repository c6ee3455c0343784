package hetzner

import (
	"net/http"
	"slices"
)

func addCatalogueRoutes(t routeTable) {
	addListing(t, "location",
		func(r *request) []*location { return r.catalogue.locations },
		func(l *location) (int64, string) { return l.ID, l.Name })
	addListing(t, "server_type", serverTypesInStock,
		func(st *serverType) (int64, string) { return st.ID, st.Name })
	addListing(t, "image", wantedImages,
		func(i *image) (int64, string) { return i.ID, i.Name })
	addListing(t, "load_balancer_type",
		func(r *request) []*balancerType { return r.catalogue.balancerTypes },
		func(bt *balancerType) (int64, string) { return bt.ID, bt.Name })
	t.add("GET /pricing", showPricing)

	// Nothing here can make these, so a search for leftovers rightly finds none.
	for _, kind := range []string{"floating_ips", "certificates", "isos"} {
		t.add("GET /"+kind, func(r *request) (reply, error) { return page(r, kind, []idRef{}, itself) })
	}

	gone := func(*request) (reply, error) {
		return reply{}, fail(codeGone, "datacenters have been removed, use locations")
	}
	t.add("GET /datacenters", gone)
	t.add("GET /datacenters/{id}", gone)
}

func addListing[T any](t routeTable, noun string, rows func(*request) []*T, identify func(*T) (int64, string)) {
	t.add("GET /"+noun+"s", func(r *request) (reply, error) {
		return page(r, noun+"s", keep(rows(r), func(row *T) bool {
			_, name := identify(row)
			return r.wants("name", name)
		}), itself)
	})
	t.add("GET /"+noun+"s/{id}", func(r *request) (reply, error) {
		for _, row := range rows(r) {
			if id, _ := identify(row); id == r.id {
				return respond(http.StatusOK, envelope{noun: row}), nil
			}
		}
		return reply{}, fail(codeNotFound, "%s with ID %d not found", noun, r.id)
	})
}

func wantedImages(r *request) []*image {
	sel, err := r.selector()
	return keep(r.catalogue.images, func(i *image) bool {
		return err == nil && sel.matches(i.Labels) &&
			r.wants("architecture", i.Architecture) && r.wants("type", i.Type) && r.wants("status", i.Status)
	})
}

func serverTypesInStock(r *request) []*serverType {
	var types []*serverType
	for _, t := range r.catalogue.serverTypes {
		types = append(types, r.p.withStock(t))
	}
	return types
}

// withStock copies a type with this project's flagged shortages applied.
func (p *project) withStock(t *serverType) *serverType {
	out := *t
	out.Locations = slices.Clone(t.Locations)
	for i, at := range out.Locations {
		for _, shortage := range p.faults.SoldOut {
			if !shortage.Unflagged && shortage.covers(t.Name, at.Name) {
				out.Locations[i].Available, out.Locations[i].Recommended = false, false
			}
		}
	}
	return &out
}

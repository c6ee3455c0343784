// Package gce simulates Google Compute Engine: its token service, and the part of its API that
// instances, networks and firewall rules take. It refuses every field and parameter that it does not know.
//
// It does not use Google's SDK, so that it is an independent check of code that does.
package gce

import (
	"net/http"

	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

// Where the API and the token service are, below the base URL.
const (
	APIPath   = "/gce/compute/v1"
	LoginPath = "/gce/oauth2"
)

// Cloud serves all that is below /gce.
type Cloud struct {
	*standin.Base
	baseURL string
	delays  delays
	state   *state
	mux     *http.ServeMux
}

// New makes a cloud and loads its saved state. Call Resume once the backend is ready.
func New(cfg standin.Config) (*Cloud, error) {
	c := &Cloud{baseURL: cfg.BaseURL, delays: usualDelays, state: &state{Projects: map[string]*project{}}, mux: http.NewServeMux()}
	var err error
	if c.Base, err = standin.New(cfg, standin.GCE, c.state); err != nil {
		return nil, err
	}
	c.addRoutes()
	return c, nil
}

// Resume powers on the instances that were running when the state was saved, and carries on with unfinished operations.
func (c *Cloud) Resume() error {
	c.View(func() {
		for _, p := range c.state.Projects {
			for _, op := range p.Operations {
				if op.Status != done {
					c.launch(p, op, c.delays.other)
				}
			}
		}
	})
	return c.Power()
}

func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) { c.mux.ServeHTTP(w, r) }

func (c *Cloud) addRoutes() {
	c.mux.HandleFunc("POST "+LoginPath+"/token", c.exchange)
	c.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		refuse(http.StatusNotImplemented, "notImplemented", "The sandbox does not serve %s on %s.", r.Method, r.URL.Path).write(w)
	})
	const instances, networks, firewalls = "zones/{zone}/instances", "global/networks", "global/firewalls"
	const subnetworks, one = "regions/{region}/subnetworks", "/{name}"

	c.reads("zones", (*request).listZones)
	c.reads("zones/{zone}/machineTypes", (*request).listMachineTypes)
	c.route("GET "+APIPath+"/projects/"+imageProject+"/global/images/family/{name}", c.viewing((*request).getImage))

	c.reads("aggregated/instances", (*request).listInstances)
	c.reads(instances+one, (*request).getInstance)
	c.changes(http.MethodPost, instances, "instances.create", (*request).insertInstance)
	c.changes(http.MethodDelete, instances+one, "instances.delete", (*request).deleteInstance)
	for _, verb := range []string{verbStart, verbStop, verbReset, verbSuspend, verbResume} {
		c.changes(http.MethodPost, instances+one+"/"+verb, "instances."+verb, func(r *request) (*operation, *refusal) { return r.switchInstance(verb) })
	}
	c.changes(http.MethodPost, instances+one+"/setTags", "instances.setTags", (*request).setTags)
	c.changes(http.MethodPost, instances+one+"/setDeletionProtection", "instances.setDeletionProtection", (*request).setDeletionProtection)

	c.reads(networks, (*request).listNetworks)
	c.reads(networks+one, (*request).getNetwork)
	c.changes(http.MethodPost, networks, "networks.create", (*request).insertNetwork)
	c.changes(http.MethodDelete, networks+one, "networks.delete", (*request).deleteNetwork)

	c.reads("aggregated/subnetworks", (*request).listSubnetworks)
	c.reads(subnetworks+one, (*request).getSubnetwork)
	c.changes(http.MethodPost, subnetworks, "subnetworks.create", (*request).insertSubnetwork)
	c.changes(http.MethodDelete, subnetworks+one, "subnetworks.delete", (*request).deleteSubnetwork)

	c.reads(firewalls, (*request).listFirewalls)
	c.reads(firewalls+one, (*request).getFirewall)
	c.changes(http.MethodPost, firewalls, "firewalls.create", (*request).insertFirewall)
	c.changes(http.MethodPut, firewalls+one, "firewalls.update", (*request).updateFirewall)
	c.changes(http.MethodDelete, firewalls+one, "firewalls.delete", (*request).deleteFirewall)

	for _, scope := range []string{"global", "regions/{region}", "zones/{zone}"} {
		c.reads(scope+"/operations"+one, (*request).getOperation)
		c.route(projectPattern(http.MethodPost, scope+"/operations"+one+"/wait"), (*request).waitForOperation)
	}
}

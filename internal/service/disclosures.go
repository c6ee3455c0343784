package service

import (
	"cmp"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cluster"
)

// noteDisclosure stores who is about to get a cluster's secrets, and the export if it is one.
// What a team's token gets counts for whoever made the token.
func (s *Service) noteDisclosure(actor Actor, checked *cluster.Cluster, export *cluster.Export, disclosed ...cluster.Disclosed) error {
	person := actor.Holder.UserID
	if person == "" {
		if token, err := s.store.APITokenByID(actor.Holder.TokenID); err == nil {
			person = token.CreatorID
		}
	}
	_, _, err := s.store.UpdateCluster(checked.Name(), func(c *cluster.Cluster) error {
		if c.ID != checked.ID || c.Spec.Team != checked.Spec.Team {
			return errRaced
		}
		for _, what := range disclosed {
			c.Disclose(what, person, now())
		}
		c.Export = cmp.Or(export, c.Export)
		return nil
	})
	return missing(err, "cluster", checked.Name())
}

// exposedByDisclosure covers what the person was handed, of detached clusters too.
func (s *Service) exposedByDisclosure(user *auth.User, d *Departure, clusters []*cluster.Cluster) ([]auth.Exposure, error) {
	var found []auth.Exposure
	add := func(name, teamName, since string, disclosures []cluster.Disclosure) {
		for _, disclosure := range disclosures {
			kind, deed := auth.ClusterKeys, "They exported them"
			if disclosure.What == cluster.DisclosedPasswords {
				kind, deed = auth.ClusterPasswords, "They were shown them"
			}
			if disclosure.UserID == user.ID && leaves(d, teamName) {
				found = append(found, auth.Exposure{Kind: kind, Name: name, Team: teamName, Why: deed + " on " + disclosure.At.Format("2006-01-02") + "." + since})
			}
		}
	}
	for _, c := range clusters {
		add(c.Name(), c.Spec.Team, "", c.Disclosures)
	}
	detached, err := s.store.Detachments()
	if err != nil {
		return found, err
	}
	for _, c := range detached {
		add(c.Name, c.Team, " The cluster has since been detached.", c.Disclosures)
	}
	return found, nil
}

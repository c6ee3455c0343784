package template

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/cluster"
)

func TestOnlyAnOwnerJoinsAnExternalControlPlane(t *testing.T) {
	written := cluster.Spec{ControlPlane: cluster.ControlPlane{External: &cluster.External{Endpoint: "k8s.example.com", TokenSecret: "join"}}}
	check := func(rules Rules) cluster.Problems {
		filled := rules.Fill(&written)
		return rules.Check(new(filled.WithDefaults()), new(new(rules.Permitted(&filled)).WithDefaults()))
	}
	assert.Empty(t, check(Rules{}))
	assert.Equal(t, cluster.Problems{{Location: cluster.ExternalPath, Message: "Only an owner of the team may change this."}}, check(Rules{Member: true}))
}

func TestATemplateGivesWorkersOnlyItsPoolsAndNotItsServers(t *testing.T) {
	stored := &Template{Definition: Definition{Name: "shop", Spec: cluster.Spec{
		ControlPlane: cluster.ControlPlane{Machines: cluster.Machines{Count: new(3)}}, Backups: cluster.Backups{Every: "1h"},
		Pools: []cluster.Pool{{Name: "web", Machines: cluster.Machines{Count: new(4)}}},
	}}}
	filled := Rules{Template: stored}.Fill(&cluster.Spec{Template: "shop", ControlPlane: cluster.ControlPlane{External: &cluster.External{}}})
	assert.Equal(t, 4, filled.NodeCount())
	assert.Zero(t, filled.Backups)
}

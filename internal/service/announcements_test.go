package service

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
)

func TestUpkeepIsAnnouncedOnlyWhereItIsNews(t *testing.T) {
	y := newYard(t)
	hook, _ := y.webhookTo(NewWebhook{Name: "ops"}, http.NotFound)
	c := &cluster.Cluster{ID: "id", Spec: cluster.Spec{Name: "shop"}, Generation: 1, Version: "v1.35.1+k3s1"}
	told := 0
	news := func(status cluster.Status) (texts []string) {
		c.Status = status
		require.NoError(t, y.announcePhases([]*cluster.Cluster{c}))
		waiting, err := y.store.Outbox(hook.ID)
		require.NoError(t, err)
		for _, d := range waiting[told:] {
			texts = append(texts, string(d.Event.Kind)+": "+d.Event.Text)
		}
		told = len(waiting)
		return texts
	}
	ready, updating := cluster.Status{Phase: cluster.Ready, Message: "Fine."}, cluster.Status{Phase: cluster.Updating}
	stuck := func(node string) cluster.Status {
		return cluster.Status{Phase: cluster.Blocked, Message: node + " is stuck.", Blocks: []cluster.Block{{Node: node, Offer: cluster.ForceDrain}}}
	}
	warned := func(text string) cluster.Status {
		return cluster.Status{Phase: cluster.Ready, Warnings: []cluster.Warning{{Topic: cluster.AboutCertificates, Text: text}}}
	}

	assert.Equal(t, []string{"ready: shop is Ready. Fine."}, news(ready))
	assert.Empty(t, append(news(updating), news(ready)...), "a reboot that goes well")

	c.Version = "v1.35.2+k3s1"
	assert.Equal(t, []string{"blocked: shop is Blocked. a is stuck."}, news(stuck("a")))
	assert.Empty(t, append(news(updating), news(stuck("a"))...), "a restart")
	assert.Equal(t, []string{"blocked: shop is Blocked. b is stuck."}, news(stuck("b")))
	assert.Equal(t, []string{"ready: shop is Ready. Fine. It has been upgraded to k3s v1.35.2+k3s1."}, news(ready))

	assert.Equal(t, []string{"warning: shop needs attention. 20 days."}, news(warned("20 days.")))
	assert.Empty(t, append(news(warned("19 days.")), news(ready)...))
	assert.Len(t, news(warned("A year later.")), 1)
}

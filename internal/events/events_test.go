package events

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestChangesReachTheirSubscribersMerged(t *testing.T) {
	var b Broker
	shop, _ := b.Subscribe("shop")
	other, _ := b.Subscribe("other")
	all, _ := b.Subscribe(AllClusters)
	for range 3 {
		b.Publish("shop")
	}
	assert.Len(t, shop, 1)
	assert.Len(t, all, 1)
	assert.Empty(t, other)
}

func TestCancellingEndsOneSubscriptionAndLeavesNothing(t *testing.T) {
	var b Broker
	ended, cancel := b.Subscribe("shop")
	kept, cancelKept := b.Subscribe("shop")
	cancel()
	cancel()
	b.Publish("shop")
	assert.Empty(t, ended)
	assert.Len(t, kept, 1)
	cancelKept()
	assert.Empty(t, b.topics)
}

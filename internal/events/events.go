// Package events tells open pages that a cluster has changed. An event carries
// no data: whoever gets one reads the current state, so events can be merged
// and a slow reader holds nobody up.
package events

import "sync"

// AllClusters subscribes to every cluster.
const AllClusters = ""

// Broker passes changes on to subscribers. The zero value is ready to use.
type Broker struct {
	mu     sync.Mutex
	topics map[string]map[chan struct{}]struct{}
}

// Subscribe returns a channel that has a value whenever the cluster has
// changed since the last receive, and the function that ends the subscription.
func (b *Broker) Subscribe(cluster string) (changed <-chan struct{}, cancel func()) {
	signal := make(chan struct{}, 1)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.topics == nil {
		b.topics = map[string]map[chan struct{}]struct{}{}
	}
	if b.topics[cluster] == nil {
		b.topics[cluster] = map[chan struct{}]struct{}{}
	}
	b.topics[cluster][signal] = struct{}{}
	return signal, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.topics[cluster], signal)
		if len(b.topics[cluster]) == 0 {
			delete(b.topics, cluster)
		}
	}
}

// Publish says that a cluster has changed. It never blocks.
func (b *Broker) Publish(cluster string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, topic := range []string{cluster, AllClusters} {
		for signal := range b.topics[topic] {
			Signal(signal)
		}
	}
}

// Signal puts a value into a channel of capacity one, unless one is waiting there.
func Signal(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

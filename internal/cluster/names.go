package cluster

import (
	"crypto/rand"
	"math/big"
	"strings"
)

const (
	// IDLength is the length of a cluster's random id.
	IDLength = 20
	// NodeSuffixLength is the length of the random end of a node's name.
	NodeSuffixLength = 4

	idInName = 5
)

// alphabet has no vowels, so that a random name spells nothing.
const alphabet = "bcdfghjkmnpqrstvwxz23456789"

// RandomName returns random characters that are safe in any name or label.
func RandomName(length int) string {
	name := make([]byte, length)
	for i := range name {
		index, _ := rand.Int(rand.Reader, big.NewInt(int64(len(alphabet)))) // rand.Reader does not fail.
		name[i] = alphabet[index.Int64()]
	}
	return string(name)
}

// NodeName is both a machine's host name and its Kubernetes node name.
func NodeName(cluster, id, pool, suffix string) string {
	return namePrefix(cluster, id) + "-" + pool + "-" + suffix
}

// Prefix starts the name of each of the cluster's cloud resources. It holds
// part of the id, so that it cannot collide with an earlier cluster's.
func (c *Cluster) Prefix() string { return namePrefix(c.Name(), c.ID) }

// ShortName is a resource's or node's name without the cluster's prefix.
func (c *Cluster) ShortName(name string) string { return strings.TrimPrefix(name, c.Prefix()+"-") }

func namePrefix(cluster, id string) string { return cluster + "-" + id[:min(idInName, len(id))] }

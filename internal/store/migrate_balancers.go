package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"
)

// rawObject passes on what a migration does not know, byte for byte.
type rawObject map[string]json.RawMessage

// take moves a field out of the object. One that is absent leaves value as it is.
func (o rawObject) take(key string, value any) error {
	data, ok := o[key]
	if !ok {
		return nil
	}
	delete(o, key)
	return json.Unmarshal(data, value)
}

func (o rawObject) set(key string, value any) (err error) {
	o[key], err = json.Marshal(value)
	return err
}

// soleBalancer is the balancer of formats 1 to 3, which had no name.
type soleBalancer struct {
	Name       string `json:"name"`
	PublicIP   string `json:"publicIP,omitempty"`
	PublicIPv6 string `json:"publicIPv6,omitempty"`
	PrivateIP  string `json:"privateIP,omitempty"`
}

// addresses is the text by which the planner sees that a server's certificate names the balancer, and needs no restart.
func (b soleBalancer) addresses() string {
	return strings.Join(slices.DeleteFunc([]string{b.PublicIP, b.PublicIPv6, b.PrivateIP}, func(a string) bool { return a == "" }), ",")
}

// listBalancers turns each cluster's one balancer into a list. It works on the JSON, since the record's type has moved on.
func listBalancers(tx *bolt.Tx) error {
	const records table[rawObject] = "clusters"
	var names []string
	err := records.bucket(tx).ForEach(func(name, _ []byte) error {
		names = append(names, string(name))
		return nil
	})
	for _, name := range names {
		record, recordErr := records.get(tx, name)
		if recordErr == nil {
			recordErr = errors.Join(listOwnBalancer(name, *record), listNodesBalancers(*record), records.put(tx, name, record))
		}
		if recordErr != nil {
			return fmt.Errorf("cluster %s: %w", name, recordErr)
		}
	}
	return err
}

func listOwnBalancer(clusterName string, record rawObject) error {
	const idInName = 5
	var id string
	var balancer soleBalancer
	if err := errors.Join(json.Unmarshal(record["id"], &id), record.take("balancer", &balancer)); err != nil || balancer.addresses() == "" {
		return err
	}
	balancer.Name = clusterName + "-" + id[:min(idInName, len(id))] + "-api"
	return record.set("balancers", []soleBalancer{balancer})
}

func listNodesBalancers(record rawObject) error {
	var nodes []rawObject
	err := record.take("nodes", &nodes)
	for _, node := range nodes {
		var setup rawObject
		var balancer soleBalancer
		err = errors.Join(err, node.take("setup", &setup))
		err = errors.Join(err, setup.take("balancer", &balancer))
		if balancer.addresses() != "" {
			err = errors.Join(err, setup.set("balancers", balancer.addresses()))
		}
		err = errors.Join(err, node.set("setup", setup))
	}
	return errors.Join(err, record.set("nodes", nodes))
}

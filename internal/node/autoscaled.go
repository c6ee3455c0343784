package node

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/pki"
)

const (
	joinUnit  = "k3yard-join"
	givenPath = stateDir + "/given"
)

//go:embed scripts/join.sh
var joinScript string

// Given is what an autoscaled machine's user data has set it up with.
type Given struct {
	Release cluster.Version `json:"release"`
	Setup   cluster.Setup   `json:"setup"`
}

// AutoscaledUserData renders what makes any machine of a pool join by itself. Of the cluster's secrets it holds
// the agent token. The needs have to include the spec's own packages. The same arguments give the same text.
func AutoscaledUserData(c *cluster.Cluster, group cluster.Group, given Given, join netip.Addr, mirror string, needs cluster.HostNeeds, secrets *pki.Secrets) (string, error) {
	if !join.IsValid() {
		return "", errors.New("there is no address yet through which a machine could join")
	}
	agent, err := agentFiles(c, group, join, secrets)
	if err != nil {
		return "", err
	}
	record, err := json.Marshal(given)
	if err != nil {
		return "", fmt.Errorf("render what a machine is given: %w", err)
	}
	d := Of(c.Spec.Distribution())
	var boot firstBoot
	boot.add(addressFiles(&c.Spec)...)
	if c.Spec.Network.NAT.On() {
		boot.routeThroughNAT(d)
	}
	boot.add(Supply{Mirror: mirror}.Files(&cluster.Node{Role: cluster.RoleWorker}, given.Release)...)
	boot.add(agent...)
	boot.add(preparationFiles(c.Spec.PreparationOf(group), needs)...)
	boot.add(
		textFile(givenPath, string(record)+"\n"),
		textFile(stateDir+"/join.sh", d.adapt(joinScript)),
		bootUnit(joinUnit, "Join the cluster", whenOnline+" "+routeUnit+".service", "ExecStart=/bin/sh "+stateDir+"/join.sh", 30*time.Second),
	)
	// A user's command may wait for cloud-init or for the end of the boot, so neither waits for this unit.
	boot.run("systemctl", "enable", "--now", "--no-block", joinUnit)
	return boot.render(&c.Spec, secrets.FirstHostKey(c.NodeGroup(group.Name)), secrets)
}

// agentFiles are those of Files, less what join.sh finds out on the machine.
func agentFiles(c *cluster.Cluster, group cluster.Group, join netip.Addr, secrets *pki.Secrets) ([]File, error) {
	d := Of(c.Spec.Distribution())
	config := groupConfig(&c.Spec, group, secrets)
	config.Server = joinURL(c, join)
	document, configErr := marshal(config)
	labels, labelsErr := labelsDocument(group.Labels)
	settings, settingsErr := settingsFile(&c.Spec, group)
	registries, registriesErr := d.registryFiles(c.Spec.Registries, nil)
	return append(registries,
		textFile(privateLinkPath, d.privateLinkScript()),
		d.dropIn(cluster.RoleWorker, privateLinkPath),
		settings,
		File{Path: stateDir + "/agent-config", Content: document},
		File{Path: stateDir + "/agent-labels", Content: labels},
	), errors.Join(configErr, labelsErr, settingsErr, registriesErr)
}

type labelsConfig struct {
	Labels []string `yaml:"node-label"`
}

// labelsDocument is empty if there is no label that a kubelet may set.
func labelsDocument(labels map[string]string) ([]byte, error) {
	var config labelsConfig
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if KubeletMaySet(key) {
			config.Labels = append(config.Labels, key+"="+labels[key])
		}
	}
	if len(config.Labels) == 0 {
		return nil, nil
	}
	return marshal(config)
}

// KubeletMaySet reports whether a node can give itself a label. With any other in its configuration, k3s does not start.
func KubeletMaySet(label string) bool {
	prefix, _, prefixed := strings.Cut(label, "/")
	under := func(domain string) bool { return prefixed && strings.HasSuffix("."+prefix, "."+domain) }
	return !under("kubernetes.io") && !under("k8s.io") || under("node.kubernetes.io") || under("kubelet.kubernetes.io") ||
		label == "topology.kubernetes.io/zone" || label == "topology.kubernetes.io/region"
}

// preparationFiles are the scripts of Provide and Scripts, and their inputs.
func preparationFiles(preparation cluster.Preparation, needs cluster.HostNeeds) []File {
	files := []File{
		textFile(providePath, provideScript),
		{Path: stateDir + "/needs", Content: Provide(needs).Input},
		textFile(stateDir+"/run-once.sh", runOnceScript),
	}
	add := func(stage string, scripts []string) {
		for i, command := range Scripts(stage, scripts) {
			files = append(files, File{Path: fmt.Sprintf("%s/%s-%04d.input", stateDir, stage, i), Content: command.Input})
		}
	}
	add("before", preparation.Before)
	add("after", preparation.After)
	return files
}

// ReadGiven prints what ParseGiven reads. Until the machine has started its unit, it fails with the end of the machine's log.
func (d Distribution) ReadGiven() Command {
	return Command{Script: `set -eu
if [ ! -e ` + stateDir + `/started ]; then
	journalctl -u ` + joinUnit + ` -n ` + fmt.Sprint(logLines) + ` --no-pager -o cat
	echo "The machine has not started ` + d.Name.Title() + ` yet"
	exit 1
fi
cat ` + givenPath}
}

// ParseGiven reads what an autoscaled machine has stored.
func ParseGiven(output string) (Given, error) {
	var given Given
	if err := json.Unmarshal([]byte(output), &given); err != nil {
		return Given{}, fmt.Errorf("read what the machine was given: %w", err)
	}
	if _, ok := cluster.ParseVersion(string(given.Release)); !ok {
		return Given{}, errors.New("the machine does not say which release it was given")
	}
	return given, nil
}

package k3s

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

const manifestsDir = serverDir + "/manifests"

// pluginValues are the simulated values of the charts rke2-canal, rke2-flannel and rke2-calico.
type pluginValues struct {
	Flannel struct {
		Backend     string
		RegexIface  string `yaml:"regexIface"`
		Args        []string
		Tolerations []struct{ Key, Operator, Effect string }
	}
	Calico struct {
		VethuMTU int `yaml:"vethuMTU"`
	}
	Installation struct {
		CalicoNetwork struct {
			MTU int
			V4  autodetection `yaml:"nodeAddressAutodetectionV4"`
			V6  autodetection `yaml:"nodeAddressAutodetectionV6"`
		} `yaml:"calicoNetwork"`
	}
}

type autodetection struct {
	CIDRs      []string
	Kubernetes string
}

func decodeStrictly[T any](data []byte) (value T, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err = decoder.Decode(&value); errors.Is(err, io.EOF) {
		err = nil
	}
	return value, err
}

// checkManifests takes nothing but values for the network plugin that RKE2 installs.
func (d *daemon) checkManifests() error {
	entries, _ := d.process.Disk.ReadDir(d.at(manifestsDir)) // missing unless someone brought a manifest
	var values pluginValues
	for _, entry := range entries {
		data, readErr := d.process.Disk.Read(path.Join(d.at(manifestsDir), entry.Name()))
		config, err := decodeStrictly[struct {
			APIVersion string `yaml:"apiVersion"`
			Kind       string
			Metadata   struct{ Name, Namespace string }
			Spec       struct {
				Values string `yaml:"valuesContent"`
			}
		}](data)
		found := strings.Join([]string{config.APIVersion, config.Kind, config.Metadata.Namespace, config.Metadata.Name}, " ")
		if d.product != k3sconfig.RKE2 || found != "helm.cattle.io/v1 HelmChartConfig kube-system rke2-"+d.config.Critical.CNI {
			return errors.New("the manifests folder is not simulated")
		}
		var valuesErr error
		values, valuesErr = decodeStrictly[pluginValues]([]byte(config.Spec.Values))
		if err := errors.Join(readErr, err, valuesErr); err != nil {
			return fmt.Errorf("%s: %w", entry.Name(), err)
		}
	}
	return d.checkTunnel(values)
}

// checkTunnel fails where a real cluster would start, and then lose its pods' packets on a cloud's network.
func (d *daemon) checkTunnel(v pluginValues) error {
	plugin := d.config.Critical.CNI
	if plugin == "" || plugin == "none" || d.host.Hardware.Location == "" {
		return nil
	}
	if !d.tunnelsFromNodeIP(v) {
		return fmt.Errorf("%s would not tunnel from the node's address %s", plugin, d.ip)
	}
	overhead, podMTU := 50, v.Installation.CalicoNetwork.MTU
	if plugin == "canal" {
		podMTU = cmp.Or(v.Calico.VethuMTU, 1450)
	}
	if v.Flannel.Backend == "wireguard" {
		overhead = 80
	}
	if link, _ := d.host.Network.Holding(d.ip); podMTU+overhead > link.MTU {
		return fmt.Errorf("%s would put packets of %d bytes on %s, whose MTU is %d", plugin, podMTU+overhead, link.Name, link.MTU)
	}
	return nil
}

func (d *daemon) tunnelsFromNodeIP(v pluginValues) bool {
	pattern, detection := "", v.Installation.CalicoNetwork.V4
	switch d.config.Critical.CNI {
	case "canal":
		pattern = v.Flannel.RegexIface
	case "flannel":
		for _, arg := range v.Flannel.Args {
			if value, ok := strings.CutPrefix(arg, "--iface-regex="); ok {
				pattern = value
			}
		}
	default:
		if detection.Kubernetes == "NodeInternalIP" || slices.ContainsFunc(detection.CIDRs, func(text string) bool {
			prefix, err := netip.ParsePrefix(text)
			return err == nil && prefix.Contains(d.ip)
		}) {
			return true
		}
	}
	if pattern == "" {
		return slices.Contains(d.host.Network.DefaultAddresses(), d.ip)
	}
	matches, err := regexp.MatchString(pattern, d.ip.String())
	return err == nil && matches
}

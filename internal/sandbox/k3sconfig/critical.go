package k3sconfig

import (
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"
)

// Critical holds the settings that k3s compares when a server joins. It
// survives JSON, under the names of the keys.
type Critical struct {
	ClusterCIDRs              []netip.Prefix `json:"cluster-cidr"`
	ServiceCIDRs              []netip.Prefix `json:"service-cidr"`
	ClusterDNS                []netip.Addr   `json:"cluster-dns"`
	ClusterDomain             string         `json:"cluster-domain"`
	FlannelBackend            string         `json:"flannel-backend"`
	FlannelIPv6Masq           bool           `json:"flannel-ipv6-masq"`
	FlannelExternalIP         bool           `json:"flannel-external-ip"`
	EgressSelectorMode        string         `json:"egress-selector-mode"`
	DisableServiceLB          bool           `json:"disable-servicelb"`
	DisableCloudController    bool           `json:"disable-cloud-controller"`
	DisableNetworkPolicy      bool           `json:"disable-network-policy"`
	DisableHelmController     bool           `json:"disable-helm-controller"`
	EmbeddedRegistry          bool           `json:"embedded-registry"`
	SupervisorMetrics         bool           `json:"supervisor-metrics"`
	SecretsEncryption         bool           `json:"secrets-encryption"`
	SecretsEncryptionProvider string         `json:"secrets-encryption-provider"`
	// CNI is empty on k3s.
	CNI string `json:"cni"`
}

// Match returns an error naming the keys in which a joining server differs
// from the cluster.
func (c Critical) Match(cluster Critical) error {
	var differing []string
	ours, theirs := reflect.ValueOf(c), reflect.ValueOf(cluster)
	for i := range ours.NumField() {
		if !reflect.DeepEqual(ours.Field(i).Interface(), theirs.Field(i).Interface()) {
			differing = append(differing, ours.Type().Field(i).Tag.Get("json"))
		}
	}
	if differing == nil {
		return nil
	}
	return fmt.Errorf("critical configuration value mismatch between servers: %s", strings.Join(differing, ", "))
}

func (c *Config) readCritical() error {
	s := c.settings
	defaultPods, defaultServices := c.defaultRanges()
	pods, podErr := parseEach(s, "cluster-cidr", netip.ParsePrefix, defaultPods)
	services, serviceErr := parseEach(s, "service-cidr", netip.ParsePrefix, defaultServices)
	dns, dnsErr := parseEach(s, "cluster-dns", netip.ParseAddr)
	if err := errors.Join(podErr, serviceErr, dnsErr); err != nil {
		return err
	}
	if dns == nil {
		for _, r := range services {
			dns = append(dns, tenth(r))
		}
	}
	var invalid []error
	oneOf := func(key string, allowed ...string) string {
		value := s.text(key, allowed[0])
		if !slices.Contains(allowed, value) {
			invalid = append(invalid, fmt.Errorf("invalid %s %q", key, value))
		}
		return value
	}
	c.Critical = Critical{
		ClusterCIDRs:              pods,
		ServiceCIDRs:              services,
		ClusterDNS:                dns,
		ClusterDomain:             s.text("cluster-domain", "cluster.local"),
		FlannelBackend:            oneOf("flannel-backend", "vxlan", "host-gw", "wireguard-native", "none"),
		FlannelIPv6Masq:           s.flag("flannel-ipv6-masq"),
		FlannelExternalIP:         s.flag("flannel-external-ip"),
		EgressSelectorMode:        oneOf("egress-selector-mode", "agent", "cluster", "pod", "disabled"),
		DisableServiceLB:          slices.Contains(c.Disable, "servicelb"),
		DisableCloudController:    s.flag("disable-cloud-controller"),
		DisableNetworkPolicy:      s.flag("disable-network-policy"),
		DisableHelmController:     s.flag("disable-helm-controller"),
		EmbeddedRegistry:          s.flag("embedded-registry"),
		SupervisorMetrics:         s.flag("supervisor-metrics"),
		SecretsEncryption:         s.flag("secrets-encryption"),
		SecretsEncryptionProvider: oneOf("secrets-encryption-provider", "aescbc", "secretbox"),
	}
	return errors.Join(append(invalid, c.checkFamilies())...)
}

func tenth(p netip.Prefix) netip.Addr {
	addr := p.Masked().Addr()
	for range 10 {
		addr = addr.Next()
	}
	return addr
}

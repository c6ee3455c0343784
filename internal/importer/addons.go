package importer

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/cluster"
)

const ownVersion = "k3yard installs the version that it has pinned."

var autoscalerTimings = []string{"scan_interval", "scale_down_delay_after_add", "scale_down_delay_after_delete", "scale_down_delay_after_failure", "max_node_provision_time"}

// addonSwitch also takes "traefik: true" for the block's enabled.
func (c *converter) addonSwitch(name string) *entry {
	if block := c.file.get("addons." + name); block.shape == scalar {
		return block
	}
	return c.file.get("addons." + name + ".enabled")
}

func (c *converter) addonOn(name string, otherwise bool) bool {
	return c.flag(c.addonSwitch(name), otherwise)
}

func (c *converter) convertAddons() {
	c.file.get("addons").leave(ownVersion, "csi_driver", "cloud_controller_manager", "system_upgrade_controller",
		"cluster_autoscaler.manifest_url", "cluster_autoscaler.local_manifest_path", "cluster_autoscaler.container_image_tag")
	addons := &c.spec.Addons
	controller, volumes := c.addonOn("cloud_controller_manager", true), c.addonOn("csi_driver", true)
	addons.CloudController.Enabled, addons.CSI.Enabled = &controller, &volumes
	addons.MetricsServer.Enabled = new(c.addonOn("metrics_server", false))
	// hetzner-k3s installs it by default for its own upgrades, which k3yard does without.
	if c.addonOn("system_upgrade_controller", false) {
		addons.UpgradeController.Enabled = new(true)
	}
	if e := c.addonSwitch("traefik"); c.flag(e, false) && c.apply(e, func(s *cluster.Spec) { s.Ingress.Controller = cluster.Traefik }) {
		c.warn(e, "Traefik comes from k3yard's chart, not from k3s, and is open to everyone. With the cloud controller it gets a load balancer, which is billed.")
	}
	c.convertComponent("servicelb", "servicelb", false, controller, "ServiceLB does not run beside Hetzner's cloud controller, which makes the load balancers.")
	c.convertComponent("local_path_storage_class", "local-storage", c.release >= firstV2 && c.release < firstWithSwitches, volumes,
		"The cluster lacks the old one's local-path storage class: k3yard installs Hetzner's volumes in its place.")
}

// convertComponent handles a part of k3s that k3yard runs unless one of Hetzner's add-ons replaces it.
func (c *converter) convertComponent(name, inK3s string, usually, replaced bool, lack string) {
	e := c.addonSwitch(name)
	switch wanted := c.flag(e, usually); {
	case wanted && replaced:
		c.warn(e, "%s", lack)
	case !wanted && !replaced:
		if refusal := c.try(func(s *cluster.Spec) { addSetting(&s.ControlPlane.Settings, "disable", inK3s) }); refusal != "" {
			c.warn(e, "k3s's %s runs, though the file has it off. %s", inK3s, refusal)
		}
	}
}

type autoscalerValues struct {
	Args map[string]string `yaml:"extraArgs"`
}

// convertAutoscaler passes on only the timings that are written, since the defaults are the autoscaler's own.
func (c *converter) convertAutoscaler() {
	c.file.leave("No pool autoscales.", "addons.cluster_autoscaler", "cluster_autoscaler_args")
	if !c.autoscales() {
		return
	}
	block, arguments, args := c.file.get("addons.cluster_autoscaler"), c.file.get("cluster_autoscaler_args"), map[string]string{}
	for _, key := range autoscalerTimings {
		if value := c.text(block.get(key)); value != "" {
			args[strings.ReplaceAll(key, "_", "-")] = value
		}
	}
	for _, item := range arguments.items() {
		switch name, value, _ := strings.Cut(strings.TrimLeft(c.text(item), "-"), "="); name {
		case "":
		case "nodes":
			c.warn(item, "Left out: the pools decide which machines the autoscaler makes.")
		default:
			if args[name] != "" {
				c.warn(item, "This replaces an earlier value of the argument: the autoscaler's chart takes each once.")
			}
			args[name] = cmp.Or(value, "true")
		}
	}
	if len(args) > 0 {
		applyValues(c, arguments.or(block), autoscalerValues{args}, func(s *cluster.Spec) *cluster.Overrides { return &s.Addons.Autoscaler })
	}
}

func applyValues[T ciliumValues | autoscalerValues](c *converter, from *entry, values T, chart func(*cluster.Spec) *cluster.Overrides) {
	var tree yaml.Node
	var text []byte
	err := tree.Encode(values)
	if err == nil {
		text, err = cluster.EncodeYAML(&tree)
	}
	if err != nil {
		c.warn(from, "Left out: this cannot be written as a chart's values.")
		return
	}
	c.kept(from, c.tryAgainst(validateValues, func(s *cluster.Spec) { chart(s).Values = cluster.Values(text) }))
}

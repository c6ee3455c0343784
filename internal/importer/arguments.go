package importer

import (
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

var argumentLists = []struct {
	key, setting string
	everyNode    bool
}{
	{"kube_api_server_args", "kube-apiserver-arg", false},
	{"kube_scheduler_args", "kube-scheduler-arg", false},
	{"kube_controller_manager_args", "kube-controller-manager-arg", false},
	{"kube_cloud_controller_manager_args", "kube-cloud-controller-manager-arg", false},
	{"kubelet_args", "kubelet-arg", true},
	{"kube_proxy_args", "kube-proxy-arg", true},
}

func (c *converter) convertArguments() {
	var pieces []piece
	for _, arguments := range argumentLists {
		for _, item := range c.file.get(arguments.key).items() {
			argument := strings.TrimLeft(c.text(item), "-")
			if argument == "" {
				continue
			}
			pieces = append(pieces, piece{item, func(s *cluster.Spec) {
				settings := &s.ControlPlane.Settings
				if arguments.everyNode {
					settings = &s.Kubernetes.Settings
				}
				addSetting(settings, arguments.setting, argument)
			}})
		}
	}
	c.applyAll(pieces)
}

func addSetting(settings *cluster.Settings, key, value string) {
	if *settings == nil {
		*settings = cluster.Settings{}
	}
	(*settings)[key] = append((*settings)[key], value)
}

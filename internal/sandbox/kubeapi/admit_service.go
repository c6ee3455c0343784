package kubeapi

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (s *store) admitService(service, old *corev1.Service) field.ErrorList {
	spec := &service.Spec
	spec.Type = cmp.Or(spec.Type, corev1.ServiceTypeClusterIP)
	problems := oneOf(specPath.Child("type"), spec.Type, corev1.ServiceTypeClusterIP,
		corev1.ServiceTypeNodePort, corev1.ServiceTypeLoadBalancer, corev1.ServiceTypeExternalName)
	if spec.Type == corev1.ServiceTypeExternalName {
		return append(problems, required(specPath.Child("externalName"), spec.ExternalName != "")...)
	}
	if old != nil && old.Spec.ClusterIP != "" {
		spec.ClusterIP = cmp.Or(spec.ClusterIP, old.Spec.ClusterIP)
		problems = append(problems,
			apivalidation.ValidateImmutableField(spec.ClusterIP, old.Spec.ClusterIP, specPath.Child("clusterIP"))...)
	}
	spec.ClusterIP = cmp.Or(spec.ClusterIP, s.freeClusterIP())
	problems = append(problems,
		required(specPath.Child("ports"), len(spec.Ports) > 0 || spec.ClusterIP == corev1.ClusterIPNone)...)
	for i := range spec.Ports {
		problems = append(problems, admitPort(specPath.Child("ports").Index(i), &spec.Ports[i], len(spec.Ports) > 1)...)
		if spec.Type == corev1.ServiceTypeClusterIP {
			spec.Ports[i].NodePort = 0
		} else if spec.Ports[i].NodePort == 0 {
			spec.Ports[i].NodePort = s.nodePortFor(spec.Ports[i], service, old)
		}
	}
	return problems
}

func admitPort(path *field.Path, port *corev1.ServicePort, needsName bool) field.ErrorList {
	port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
	port.TargetPort = cmp.Or(port.TargetPort, intstr.FromInt32(port.Port))
	return slices.Concat(
		required(path.Child("name"), port.Name != "" || !needsName),
		invalid(path.Child("port"), strconv.Itoa(int(port.Port)), validation.IsValidPortNum(int(port.Port))),
		oneOf(path.Child("protocol"), port.Protocol, corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP))
}

func (s *store) freeClusterIP() string {
	taken := map[string]bool{}
	for _, service := range list[*corev1.Service](s, services) {
		taken[service.Spec.ClusterIP] = true
	}
	address := netip.AddrFrom4([4]byte{10, 43, 0, 1})
	for taken[address.String()] {
		address = address.Next()
	}
	return address.String()
}

// nodePortFor keeps the node port that a port already had, or finds a free one.
func (s *store) nodePortFor(port corev1.ServicePort, service, old *corev1.Service) int32 {
	if old != nil {
		for _, had := range old.Spec.Ports {
			if had.Name == port.Name && had.NodePort != 0 {
				return had.NodePort
			}
		}
	}
	taken := map[int32]bool{}
	for _, other := range append(list[*corev1.Service](s, services), service) {
		for _, p := range other.Spec.Ports {
			taken[p.NodePort] = true
		}
	}
	free := int32(30000)
	for taken[free] {
		free++
	}
	return free
}

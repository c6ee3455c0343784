package cluster

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	valueRule = "up to 63 letters, digits, '-', '_' or '.', starting and ending with a letter or digit"
	keyRule   = valueRule + ", after an optional prefix such as example.com/"

	// OwnPrefix starts the labels and annotations that k3yard keeps for itself.
	OwnPrefix = "k3yard/"

	maxChoices = 20
	// Kubernetes allows a node 256 KiB of annotations, its own included.
	maxAnnotationBytes = 128 << 10
)

var (
	catalogueWord = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,62}$`)
	// systemLabels are set by the kubelet, k3s or the cloud controller.
	systemLabels = []string{
		"kubernetes.io/hostname", "kubernetes.io/os", "kubernetes.io/arch", "node.kubernetes.io/instance-type",
		"topology.kubernetes.io/region", "topology.kubernetes.io/zone",
		"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/etcd", "node-role.kubernetes.io/master",
	}
	// systemTaintPrefixes belong to controllers, which would undo k3yard's work as it undoes theirs.
	systemTaintPrefixes = []string{"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/"}
)

func (g Group) validate(ps *Problems, spec *Spec) {
	validateChoices(ps, g.Path+".serverTypes", g.ServerTypes)
	validateChoices(ps, g.Path+".locations", g.Locations)
	if g.Image != "" && !catalogueWord.MatchString(g.Image) {
		ps.Addf(g.Path+".image", "%s is not an image name.", Quote(g.Image))
	}
	g.validateLabels(ps)
	g.validateAnnotations(ps)
	g.validateTaints(ps, spec.bootstrapped())
	g.Preparation.validate(ps, g.Path+".setup")
}

func validateChoices(ps *Problems, path string, choices []string) {
	if len(choices) > maxChoices {
		return // validateSizes reports it.
	}
	for i, choice := range choices {
		if !catalogueWord.MatchString(choice) {
			ps.Addf(item(path, i), "%s is not a name from a catalogue, which has only letters, digits, '-' and '.'.", Quote(choice))
		} else if slices.Contains(choices[:i], choice) {
			ps.Addf(item(path, i), "%s is listed twice.", choice)
		}
	}
}

func (g Group) validateLabels(ps *Problems) {
	for _, key := range slices.Sorted(maps.Keys(g.Labels)) {
		switch location := g.Path + ".labels." + clip(key); {
		case !validKey(ps, location, key):
		case slices.Contains(systemLabels, key):
			ps.Addf(location, "Kubernetes sets %s itself.", key)
		case len(validation.IsValidLabelValue(g.Labels[key])) > 0:
			ps.Addf(location, "The value %s must be %s.", Quote(g.Labels[key]), valueRule)
		}
	}
}

func (g Group) validateAnnotations(ps *Problems) {
	size := 0
	for _, key := range slices.Sorted(maps.Keys(g.Annotations)) {
		validKey(ps, g.Path+".annotations."+clip(key), key)
		size += len(key) + len(g.Annotations[key])
	}
	if size > maxAnnotationBytes {
		ps.Addf(g.Path+".annotations", "The annotations take %d KiB; the most is %d KiB.", size>>10, maxAnnotationBytes>>10)
	}
}

func validKey(ps *Problems, location, key string) bool {
	switch {
	case len(validation.IsQualifiedName(key)) > 0:
		ps.Addf(location, "The key %s must be %s.", Quote(key), keyRule)
	case strings.HasPrefix(key, OwnPrefix):
		ps.Addf(location, "Keys under %s are k3yard's own.", OwnPrefix)
	default:
		return true
	}
	return false
}

// bootstrapped names what has to be installed from a server, before any node is Ready. It is empty if nothing has.
func (s *Spec) bootstrapped() string {
	switch {
	case s.Can().Controllers:
		return "The cloud controller"
	case s.AwaitsPlugin():
		return "The network plugin"
	}
	return ""
}

func (g Group) validateTaints(ps *Problems, bootstrapped string) {
	if len(g.Taints) > maxChoices {
		ps.Addf(g.Path+".taints", "There are %d taints; the most is %d.", len(g.Taints), maxChoices)
		return
	}
	var seen []Taint
	for i, text := range g.Taints {
		taint, err := ParseTaint(text)
		switch location := item(g.Path+".taints", i); {
		case err != nil:
			ps.Addf(location, "%s is not a taint: %v.", Quote(text), err)
		case slices.ContainsFunc(systemTaintPrefixes, func(prefix string) bool { return strings.HasPrefix(taint.Key, prefix) }):
			ps.Addf(location, "Kubernetes sets and removes %s itself.", taint.Key)
		case slices.ContainsFunc(seen, taint.SameSlot):
			ps.Addf(location, "Another taint already has the key %s and the effect %s.", taint.Key, taint.Effect)
		case bootstrapped != "" && g.Role == RoleControlPlane && taint.repels() && !toleratedAtBootstrap(taint):
			ps.Addf(location, "%s is installed from a server and does not tolerate %s. Use PreferNoSchedule, or controlPlane.dedicated.", bootstrapped, taint.Key)
		}
		seen = append(seen, taint)
	}
}

// toleratedAtBootstrap lists what k3s's bootstrap Helm jobs tolerate of the taints people set.
func toleratedAtBootstrap(t Taint) bool {
	return t.Key == criticalAddonsOnly.Key ||
		t.SameSlot(Taint{Key: "node-role.kubernetes.io/control-plane", Effect: "NoSchedule"}) ||
		t.SameSlot(Taint{Key: "node-role.kubernetes.io/etcd", Effect: "NoExecute"})
}

// validateSomewhereToRun refuses a cluster whose every node turns add-ons away.
func (s *Spec) validateSomewhereToRun(ps *Problems) {
	switch {
	case s.ControlPlane.Size() == 0 || slices.ContainsFunc(s.Groups(), func(g Group) bool { return g.TakesAnyPod() }):
	case len(s.AutoscaledGroups()) > 0:
		ps.Addf("controlPlane.taints", "Every node that is always there is tainted, so the autoscaler and other add-ons would have nowhere to run. "+
			"Remove a taint, or add a pool with a count and without one.")
	default:
		ps.Addf("controlPlane.taints", "Every node is tainted, so add-ons would have nowhere to run. Remove a taint, or add a pool without one.")
	}
}

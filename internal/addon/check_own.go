package addon

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	// MaxOwn bounds a spec's charts and manifests together.
	MaxOwn          = 50
	maxAddressBytes = 500
)

var (
	namespacePattern = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)
	versionPattern   = regexp.MustCompile(`^v?\d{1,20}\.\d{1,20}\.\d{1,20}([-+][\w.+-]{1,80})?$`)
	chartPattern     = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,200}$`)
	ociPattern       = regexp.MustCompile(`^oci://[A-Za-z0-9][A-Za-z0-9.-]*(:\d+)?(/[a-z0-9][a-z0-9._-]*)+$`)
	// The job's script leaves the address unquoted, so it must hold nothing that a shell splits or expands.
	repoPattern = regexp.MustCompile(`^https?://[\w.~:/%+=,-]+$`)
	// takenNames are no entries, but mean something to k3s or to its job.
	takenNames = []string{cluster.MetricsServer, "traefik-crd", "stable"}
)

func place(list string, i int) string { return list + "[" + strconv.Itoa(i) + "]" }

// ownPaths has the place in the spec of each add-on that own lists.
func ownPaths(spec *cluster.Spec) []string {
	var paths []string
	for i := range spec.Addons.Charts {
		paths = append(paths, place("addons.charts", i))
	}
	for i := range spec.Addons.Manifests {
		paths = append(paths, place("addons.manifests", i))
	}
	return paths
}

// PathOf is an add-on's place in a spec.
func PathOf(spec *cluster.Spec, name string) string {
	if i := slices.IndexFunc(own(spec), func(a Addon) bool { return a.Name == name }); i >= 0 {
		return ownPaths(spec)[i]
	}
	return "addons." + name
}

func checkOwn(ps *cluster.Problems, spec *cluster.Spec) {
	addons, paths, entries := own(spec), ownPaths(spec), Entries()
	all := slices.Concat(entries, addons)
	for i, a := range addons {
		path := paths[i]
		_, isEntry := Named(entries, a.Name)
		_, isTwin := Named(addons[:i], a.Name)
		switch {
		case !cluster.CheckName(ps, path+".name", a.Name):
		case isEntry || slices.Contains(takenNames, a.Name):
			ps.Addf(path+".name", "k3yard or the distribution uses the name %s. Choose another, such as my-%[1]s.", a.Name)
		case isTwin:
			ps.Addf(path+".name", "Another chart or manifest is already named %s.", a.Name)
		}
		if a.manifest != nil {
			checkManifest(ps, path, a.manifest)
		} else {
			a.checkChart(ps, path, spec)
		}
		a.checkNeeds(ps, path+".needs", spec, all)
	}
}

func checkNamespace(ps *cluster.Problems, path, namespace string) {
	if !namespacePattern.MatchString(namespace) {
		ps.Addf(path+".namespace", "%s is not a namespace's name. Use up to 63 lower-case letters, digits and inner hyphens.", cluster.Quote(namespace))
	}
}

func checkManifest(ps *cluster.Problems, path string, m *cluster.OwnManifest) {
	checkNamespace(ps, path, m.Namespace)
	objects, err := objectsOf(m)
	if err == nil {
		err = checkObjects(objects)
	}
	if err != nil {
		ps.Addf(path+".content", "%s", err)
	}
}

func (a Addon) checkChart(ps *cluster.Problems, path string, spec *cluster.Spec) {
	// A namespace that is left out has the name, and that has its own problem.
	if a.Namespace != a.Name {
		checkNamespace(ps, path, a.Namespace)
	}
	if slices.Contains(spec.MemberNamespaces(), a.Namespace) {
		ps.Addf(path+".namespace", "The team's members can work in %s. They could read the chart's secret values there, "+
			"and change what Helm runs as cluster-admin. Choose another namespace.", a.Namespace)
	}
	if !versionPattern.MatchString(a.Version) {
		ps.Addf(path+".version", "Name one exact version of the chart, such as 1.2.3.")
	}
	switch inRegistry := strings.HasPrefix(a.Chart, cluster.OCI); {
	case inRegistry && a.Repo != "":
		ps.Addf(path+".repo", "A chart with an oci:// address has no repository. Leave this out.")
	case inRegistry && (len(a.Chart) > maxAddressBytes || !ociPattern.MatchString(a.Chart)):
		ps.Addf(path+".chart", "Write the address as oci://registry/path/chart, without a password, a tag or a digest.")
	case inRegistry:
	case !chartPattern.MatchString(a.Chart):
		ps.Addf(path+".chart", "Give the chart's name alone, such as podinfo, with its repo; or an oci:// address.")
	default:
		checkRepo(ps, path+".repo", a.Repo)
	}
}

// checkRepo quotes nothing, since the address may hold a password.
func checkRepo(ps *cluster.Problems, path, repo string) {
	switch address, err := url.Parse(repo); {
	case err == nil && address.User != nil:
		ps.Addf(path, "Take the user and the password out: a spec is not sealed, and the job's log shows this address.")
	case err != nil || address.Hostname() == "" || len(repo) > maxAddressBytes || !repoPattern.MatchString(repo):
		ps.Addf(path, "Give the repository's address, such as https://charts.example.com, with no query.")
	}
}

func (a Addon) checkNeeds(ps *cluster.Problems, path string, spec *cluster.Spec, all []Addon) {
	if len(a.Needs) > len(all) {
		ps.Addf(path, "This names more add-ons than there are.")
		return
	}
	for i, name := range a.Needs {
		switch need, known := Named(all, name); {
		case !known:
			var names []string
			for _, other := range all {
				names = append(names, other.Name)
			}
			ps.Addf(place(path, i), "There is no add-on %s. The nearest name is %s.", cluster.Quote(name), cluster.Quote(cluster.Nearest(name, names)))
		case !need.Wanted(spec):
			ps.Addf(place(path, i), "%s is not switched on.", name)
		default:
			if way := wayTo(a.Name, need, all, map[string]bool{}); way != nil {
				ps.Addf(place(path, i), "These wait for each other: %s needs %s.", a.Name, strings.Join(way, ", which needs "))
			}
		}
	}
}

// wayTo lists the needs that lead from an add-on to the goal, with both ends. It is nil if none do.
func wayTo(goal string, from Addon, all []Addon, met map[string]bool) []string {
	if from.Name == goal {
		return []string{goal}
	}
	met[from.Name] = true
	for _, name := range from.Needs[:min(len(from.Needs), len(all))] {
		if met[name] {
			continue
		}
		if next, known := Named(all, name); known {
			if way := wayTo(goal, next, all, met); way != nil {
				return append([]string{from.Name}, way...)
			}
		}
		met[name] = true
	}
	return nil
}

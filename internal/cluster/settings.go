package cluster

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Settings are extra keys of the distribution's configuration.
type Settings map[string]Setting

// Setting is one value, or several for a key that takes a list.
type Setting []string

const domainSetting = "cluster-domain"

// SettingsOf merges the cluster's, the role's and the group's own settings, in
// that order. A worker gets no key that only servers know.
func (s *Spec) SettingsOf(group Group) Settings {
	merged := Settings{}
	if s.embedsFlannel() && slices.ContainsFunc(s.Network.PodRanges(), func(p netip.Prefix) bool { return p.Addr().Is6() && p.Addr().IsPrivate() }) {
		merged["flannel-ipv6-masq"] = Setting{"true"} // Nothing outside could answer such an address.
	}
	merged.add(s.Kubernetes.Settings)
	if s.Network.Domain != "" {
		merged[domainSetting] = Setting{s.Network.Domain}
	}
	if group.Role == RoleWorker {
		merged.add(s.Kubernetes.WorkerSettings)
		maps.DeleteFunc(merged, func(key string, _ Setting) bool { return settingKeys[key].serversOnly })
	}
	merged.add(group.Settings)
	if group.Role == RoleControlPlane {
		for _, implied := range s.impliedSettings() {
			merged[implied.key] = Setting{implied.value}
		}
	}
	// A list that names it already stays as it is, since another order would restart the servers.
	if group.Role == RoleControlPlane && !s.RunsMetrics() && !slices.Contains(merged["disable"], s.metricsComponent()) {
		merged.add(Settings{"disable": {s.metricsComponent()}})
	}
	return merged
}

// add lets a later value replace an earlier one, and a later list extend it.
// Of two arguments with one name, only the later stays.
func (s Settings) add(later Settings) {
	for key, values := range later {
		rule := settingKeys[key]
		replaced := func(earlier string) bool {
			return rule.kind != ListSetting || slices.Contains(values, earlier) ||
				takesArguments(key) && slices.ContainsFunc(values, func(value string) bool { return overrides(value, earlier) })
		}
		s[key] = append(slices.DeleteFunc(s[key], replaced), values...)
	}
}

func takesArguments(key string) bool { return strings.HasSuffix(key, "-arg") }

// argumentName drops the + or - by which k3s adds to an argument's earlier values.
func argumentName(argument string) string {
	name, _, _ := strings.Cut(argument, "=")
	return strings.TrimRight(name, "+-")
}

func overrides(later, earlier string) bool {
	name, _, _ := strings.Cut(later, "=")
	return name == argumentName(earlier)
}

// Digest stands for the settings. It is empty if there are none.
func (s Settings) Digest() string {
	if len(s) == 0 {
		return ""
	}
	// Not the typed form: a change of how settings are printed must restart no node.
	encoded, _ := json.Marshal(map[string]Setting(s)) // Plain strings always encode.
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}

// settingsPlace is one of the places where a spec holds settings.
type settingsPlace struct {
	path        string
	settings    *Settings
	workersOnly bool
	// oneHost says that they are not for every server, even if they are for one.
	oneHost bool
}

func (s *Spec) settingsPlaces() []settingsPlace {
	places := []settingsPlace{
		{path: "kubernetes.settings", settings: &s.Kubernetes.Settings, workersOnly: s.External()},
		{path: "kubernetes.workerSettings", settings: &s.Kubernetes.WorkerSettings, workersOnly: true},
	}
	for _, group := range s.Groups() {
		places = append(places, settingsPlace{path: group.Path + ".settings", settings: &group.Settings, workersOnly: group.Role == RoleWorker})
		for i := range group.Hosts {
			places = append(places, settingsPlace{item(group.Path+".hosts", i) + ".settings", &group.Hosts[i].Settings, group.Role == RoleWorker, true})
		}
	}
	return places
}

// tidy reads keys and values as people copy them from command lines and from
// k3s's own files. A key without a value counts as left out.
func (s Settings) tidy() Settings {
	tidy := Settings{}
	for _, written := range slices.Sorted(maps.Keys(s)) {
		key := strings.TrimRightFunc(flagName(written), func(r rune) bool { return r == '+' || unicode.IsSpace(r) })
		if current, renamed := renamedSettings[key]; renamed {
			key = current
		}
		for _, value := range s[written] {
			tidy[key] = append(tidy[key], tidyValue(key, strings.TrimSpace(value))...)
		}
	}
	if maps.DeleteFunc(tidy, func(_ string, values Setting) bool { return len(values) == 0 }); len(tidy) == 0 {
		return nil
	}
	return tidy
}

func undashed(text string) string {
	return strings.TrimLeftFunc(text, func(r rune) bool { return r == '-' || r == '_' || unicode.IsSpace(r) })
}

func flagName(text string) string { return strings.ReplaceAll(keyword(undashed(text)), "_", "-") }

func tidyValue(key, value string) []string {
	switch rule := settingKeys[key]; {
	case takesArguments(key):
		value = tidyArgument(value)
	case rule.kind == ListSetting && !rule.verbatim:
		return keywords([]string{value})
	case rule.kind == SwitchSetting:
		if on, ok := parseSwitch(value); ok {
			value = strconv.FormatBool(on)
		}
	case rule.kind == NumberSetting:
		if number, err := parseWhole(value); err == nil {
			value = strconv.Itoa(number)
		}
	case rule.choices != nil:
		value = keyword(value)
	}
	return []string{value}
}

// tidyArgument turns "--max-pods 200" into "max-pods=200".
func tidyArgument(text string) string {
	text = undashed(text)
	end := strings.IndexAny(text, "= ")
	if end < 0 {
		return flagName(text)
	}
	return flagName(text[:end]) + "=" + strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(text[end:]), "="))
}

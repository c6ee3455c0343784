package gce

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	defaultUser      = "ubuntu"
	maxValueBytes    = 256 << 10
	maxMetadataBytes = 512 << 10
	agentConfig      = "/etc/default/instance_configs.cfg"
)

var (
	metadataKey  = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,128}$`)
	hostKeysKept = regexp.MustCompile(`(?m)^\[InstanceSetup\]\n[^\[]*^set_host_keys *= *false$`)
)

type metadata struct {
	Items []item `json:"items,omitempty"`
}

type item struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

func (m metadata) check() *refusal {
	total := 0
	for i, it := range m.Items {
		total += len(it.Key) + len(it.Value)
		if !metadataKey.MatchString(it.Key) || slices.ContainsFunc(m.Items[:i], func(earlier item) bool { return earlier.Key == it.Key }) {
			return invalid("resource.metadata.items", it.Key, "Keys must be unique, and consist of letters, digits, dashes and underscores.")
		}
		if len(it.Value) > maxValueBytes || total > maxMetadataBytes {
			return invalid("resource.metadata.items", it.Key, "The value is too large.")
		}
	}
	return nil
}

func (m metadata) value(key string) string {
	if i := slices.IndexFunc(m.Items, func(it item) bool { return it.Key == key }); i >= 0 {
		return m.Items[i].Value
	}
	return ""
}

// keys are those that the metadata gives the image's user.
func (m metadata) keys() []string {
	var keys []string
	for line := range strings.Lines(m.value("ssh-keys")) {
		if key, ok := strings.CutPrefix(strings.TrimSpace(line), defaultUser+":"); ok {
			keys = append(keys, key)
		}
	}
	return keys
}

// effectiveUserData stands in for the guest agent, which makes new host keys after cloud-init
// unless its configuration forbids that. It is as if the user data had held none.
func (m metadata) effectiveUserData() string {
	userData := m.value("user-data")
	var config struct {
		Files []struct{ Path, Content string } `yaml:"write_files"`
	}
	var whole map[string]yaml.Node
	if !strings.HasPrefix(userData, "#cloud-config") || yaml.Unmarshal([]byte(userData), &config) != nil || yaml.Unmarshal([]byte(userData), &whole) != nil {
		return userData
	}
	for _, file := range config.Files {
		if slices.Contains([]string{agentConfig, agentConfig + ".distro", agentConfig + ".template"}, file.Path) && hostKeysKept.MatchString(file.Content) {
			return userData
		}
	}
	delete(whole, "ssh_keys")
	text, _ := yaml.Marshal(whole) // It was read as YAML.
	return "#cloud-config\n" + string(text)
}

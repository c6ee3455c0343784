package specdoc

import (
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

const settingsDefinition = "settings"

func settingsSchema() *schema {
	settings := &schema{Properties: map[string]*schema{}, OtherKeys: &otherKeys{}}
	var names []string
	for _, setting := range cluster.SettingKeys() {
		property := settingSchema(setting)
		property.Description = describeSetting(setting)
		settings.Properties[setting.Name] = property
		names = append(append(names, setting.Name), setting.OldNames...)
	}
	// As on a command line, or in k3s's own files: --kubelet-arg, KUBELET_ARG, kubelet-arg+.
	spelt := func(name string) string { return strings.ReplaceAll(anyCase(name), "-", "[-_]") }
	settings.PatternProperties = map[string]*schema{`^[-_\s]*(` + alternatives(names, spelt) + `)[+\s]*$`: oneOrList(textSchema())}
	return settings
}

func settingSchema(setting cluster.SettingKey) *schema {
	switch {
	case setting.Kind == cluster.ListSetting:
		return listOrOne(textSchema())
	case setting.Kind == cluster.SwitchSetting:
		return oneOrList(switchSchema())
	case setting.Kind == cluster.NumberSetting:
		return oneOrList(numberSchema())
	case setting.Choices != nil:
		return oneOrList(oneOf(setting.Choices...).schema())
	}
	return oneOrList(textSchema())
}

func describeSetting(setting cluster.SettingKey) string {
	text := "A key of the configuration of k3s and RKE2."
	if setting.Only != "" {
		text = "A key of the configuration of " + setting.Only.Title() + " alone."
	}
	if setting.Shape != "" {
		text += " It takes " + setting.Shape + "."
	}
	return text + "\n\nFor: " + reachOf(setting) + "."
}

const (
	forAnyNode  = "Any node"
	forServers  = "Servers. They are refused in `workerSettings` and in a pool"
	forFounding = "Servers, and only when the cluster is created: k3s turns away a joining server that differs"
)

func reachOf(setting cluster.SettingKey) string {
	switch {
	case setting.Founding:
		return forFounding
	case setting.ServersOnly:
		return forServers
	}
	return forAnyNode
}

// settingsTable lists the keys that k3s knows.
func settingsTable() string {
	known := slices.DeleteFunc(cluster.SettingKeys(), func(s cluster.SettingKey) bool { return s.Only == cluster.RKE2 })
	text := heading("Keys", "For")
	for _, reach := range []string{forAnyNode, forServers, forFounding} {
		var names []string
		for _, setting := range known {
			if reachOf(setting) != reach {
				continue
			}
			name := code(setting.Name)
			if setting.Choices != nil {
				name += " (" + codes(setting.Choices) + ")"
			}
			names = append(names, name)
		}
		text += row(strings.Join(names, ", "), reach)
	}
	return text
}

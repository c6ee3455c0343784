package specform

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/cluster"
)

// afterKey are the signs that end a key, on a command line or in k3s's own file.
const afterKey = "=: \t"

// readSettings reads a value a line. A key that stands on several lines has a
// list, and so has one that items follow, as pasted from a config.yaml.
func readSettings(text string) cluster.Settings {
	lines := filledLines(text)
	if len(lines) == 0 {
		return nil
	}
	settings := cluster.Settings{}
	var key string
	for i, line := range lines {
		value, isItem := strings.CutPrefix(line, "- ")
		if !isItem || i == 0 {
			key, value = cutSetting(line)
		}
		if itemsFollow := i+1 < len(lines) && strings.HasPrefix(lines[i+1], "- "); value != "" || !itemsFollow {
			settings[key] = append(settings[key], readValues(value)...)
		}
	}
	return settings
}

func cutSetting(line string) (key, value string) {
	quotedKey, _ := strconv.QuotedPrefix(line) // empty unless the key is quoted
	end := strings.IndexAny(line[len(quotedKey):], afterKey)
	if end < 0 {
		if cluster.KindOfSetting(strings.TrimLeft(line, "-")) == cluster.SwitchSetting {
			value = "true"
		}
		return unquote(line), value
	}
	key, value = line[:len(quotedKey)+end], strings.TrimSpace(line[len(quotedKey)+end:])
	if strings.IndexAny(value, "=:") == 0 {
		value = value[1:]
	}
	return unquote(key), strings.TrimSpace(value)
}

// yamlValue reports whether a text starts as a list, or a text in single quotes, does in YAML.
func yamlValue(text string) bool { return strings.IndexAny(text, "['") == 0 }

func readValues(text string) []string {
	var values []string
	if yamlValue(text) && yaml.Unmarshal([]byte("["+strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")+"]"), &values) == nil {
		return values
	}
	return []string{unquote(text)}
}

func writeSettings(settings cluster.Settings) string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		for _, value := range settings[key] {
			lines = append(lines, quote(key, strings.ContainsAny(key, afterKey+"`'"))+"="+quote(value, yamlValue(value)))
		}
	}
	return strings.Join(lines, "\n")
}

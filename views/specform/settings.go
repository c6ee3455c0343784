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

// readSettings reads a value a line. A key that stands on several lines has a list.
func readSettings(text string) cluster.Settings {
	lines := filledLines(text)
	if len(lines) == 0 {
		return nil
	}
	settings := cluster.Settings{}
	for _, line := range lines {
		key, values := readSetting(line)
		settings[key] = append(settings[key], values...)
	}
	return settings
}

func readSetting(line string) (key string, values []string) {
	quotedKey, _ := strconv.QuotedPrefix(line) // empty unless the key is quoted
	end := strings.IndexAny(line[len(quotedKey):], afterKey)
	if end < 0 {
		key = unquote(line)
		if cluster.KindOfSetting(strings.TrimLeft(key, "-")) == cluster.SwitchSetting {
			return key, []string{"true"}
		}
		return key, []string{""}
	}
	key, value := line[:len(quotedKey)+end], strings.TrimSpace(line[len(quotedKey)+end:])
	if strings.IndexAny(value, "=:") == 0 {
		value = strings.TrimSpace(value[1:])
	}
	var list []string
	if strings.HasPrefix(value, "[") && yaml.Unmarshal([]byte(value), &list) == nil {
		return unquote(key), list
	}
	return unquote(key), []string{unquote(value)}
}

func writeSettings(settings cluster.Settings) string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		for _, value := range settings[key] {
			lines = append(lines, quote(key, strings.ContainsAny(key, afterKey+"`'"))+"="+quote(value, strings.HasPrefix(value, "[")))
		}
	}
	return strings.Join(lines, "\n")
}

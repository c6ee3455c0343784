package specform

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// A firewall rule is typed as "tcp 443 from 192.0.2.0/24, ::/0 # description". One that
// such a line cannot hold, which is never a valid one, stands as JSON.

var portLike = regexp.MustCompile(`^\d+([-:–]\d+)?(/[a-zA-Z]+)?$`)

// readRules takes whatever is neither a protocol nor a port for a source, where validation names it.
func readRules(text string) []cluster.FirewallRule {
	var rules []cluster.FirewallRule
	for _, line := range filledLines(text) {
		if rule := new(cluster.FirewallRule); strings.HasPrefix(line, "{") && json.Unmarshal([]byte(line), rule) == nil {
			rules = append(rules, *rule)
			continue
		}
		line, description, _ := strings.Cut(line, "#")
		words := words(line)
		rule := cluster.FirewallRule{Description: unquote(description)}
		sources := false
		for _, word := range words {
			switch {
			case strings.EqualFold(word, "from") && !sources:
				sources = true
			case !sources && rule.Port == "" && portLike.MatchString(word):
				rule.Port = word
			case !sources && rule.Protocol == "" && !strings.ContainsAny(word, ".:/"):
				rule.Protocol = word
			default:
				rule.From = append(rule.From, word)
			}
		}
		if len(words) > 0 {
			rules = append(rules, rule)
		}
	}
	return rules
}

func writeRules(rules []cluster.FirewallRule) string {
	lines := make([]string, len(rules))
	for i, rule := range rules {
		lines[i] = strings.Join(strings.Fields(strings.Join(slices.Concat([]string{rule.Protocol, rule.Port, "from"}, rule.From), " ")), " ")
		if rule.Description != "" {
			lines[i] += " # " + quote(rule.Description, false)
		}
		if !reflect.DeepEqual(readRules(lines[i]), []cluster.FirewallRule{rule}) {
			encoded, _ := json.Marshal(rule) // Plain strings always encode.
			lines[i] = string(encoded)
		}
	}
	return strings.Join(lines, "\n")
}

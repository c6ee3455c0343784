package specdoc

import (
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/k3yard/k3yard/internal/cluster"
)

// choice is the words that a key takes.
type choice struct {
	words []string
	// pattern matches every spelling that is read as one of them, or as none.
	pattern string
}

// choices is by field.
var choices = map[string]choice{
	"Spec.apiVersion":         {[]string{cluster.APIVersion}, `^\s*(` + regexp.QuoteMeta(cluster.APIVersion) + `)?\s*$`},
	"Spec.expiryVolumes":      asWritten(cluster.KeepVolumes, cluster.DeleteVolumes),
	"Spec.provider":           oneOf(cluster.ProviderNames()...),
	"Spec.managedFields":      someOf(cluster.AllMetadata(), singularOrPlural),
	"Kubernetes.distribution": oneOf(cluster.K3s, cluster.RKE2, cluster.Kubeadm),
	"Machines.os":             oneOf(cluster.Linux, cluster.Windows),
	"CNI.plugin":              oneOf(cluster.Flannel, cluster.Cilium, cluster.Calico, cluster.Canal, cluster.NoPlugin),
	"CNI.routing":             oneOf(cluster.Tunnel, cluster.Native),
	"Ingress.controller":      oneOf(cluster.Traefik, cluster.NoController),
	"FirewallRule.protocol":   oneOf(cluster.RuleProtocols()...),
	"Window.days":             someOf(cluster.Weekdays(), startOfDayName),
}

func asWritten[Word ~string](words ...Word) choice {
	return choice{texts(words), `^(` + alternatives(texts(words), regexp.QuoteMeta) + `)?$`}
}

func oneOf[Word ~string](words ...Word) choice {
	return choice{texts(words), `^\s*(` + alternatives(texts(words), anyCase) + `)?\s*$`}
}

// someOf is for the item of a list, which may hold several words itself.
func someOf[Word ~string](words []Word, spellings func(string) string) choice {
	return choice{texts(words), `^[\s,]*((` + alternatives(texts(words), spellings) + `)([\s,]+|$))*$`}
}

func texts[Word ~string](words []Word) []string {
	all := make([]string, len(words))
	for i, word := range words {
		all[i] = string(word)
	}
	return all
}

func alternatives(words []string, pattern func(string) string) string {
	patterns := make([]string, len(words))
	for i, word := range words {
		patterns[i] = pattern(word)
	}
	return strings.Join(patterns, "|")
}

// anyCase spells both cases out, since a JSON Schema's patterns take no flags.
func anyCase(word string) string {
	var pattern strings.Builder
	for _, r := range word {
		if unicode.IsLower(r) {
			pattern.WriteString("[" + string(r) + string(unicode.ToUpper(r)) + "]")
		} else {
			pattern.WriteString(regexp.QuoteMeta(string(r)))
		}
	}
	return pattern.String()
}

func singularOrPlural(plural string) string { return anyCase(plural) + "?" }

// startOfDayName matches from two letters on: sa, sat, and so on to saturdays.
func startOfDayName(short string) string {
	var starts []string
	for day := time.Sunday; day <= time.Saturday; day++ {
		name := strings.ToLower(day.String()) + "s"
		for end := 2; end <= len(name) && strings.HasPrefix(name, short); end++ {
			starts = append(starts, name[:end])
		}
	}
	return alternatives(starts, anyCase)
}

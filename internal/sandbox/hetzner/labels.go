package hetzner

import (
	"regexp"
	"slices"
	"strings"
)

type labels map[string]string

var (
	labelWord = regexp.MustCompile(`^[a-zA-Z0-9]([a-zA-Z0-9._-]{0,61}[a-zA-Z0-9])?$`)
	dnsName   = regexp.MustCompile(`^[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?(\.[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?)*$`)

	setTerm        = regexp.MustCompile(`^(\S+)\s+(in|notin)\s*\((.*)\)$`)
	comparisonTerm = regexp.MustCompile(`^([^\s=!]+)\s*(==|=|!=)\s*(.*)$`)
)

func validLabelKey(key string) bool {
	prefix, name, found := strings.Cut(key, "/")
	if !found {
		return labelWord.MatchString(key)
	}
	return len(prefix) <= 253 && dnsName.MatchString(prefix) && labelWord.MatchString(name)
}

func validLabelValue(value string) bool { return value == "" || labelWord.MatchString(value) }

func (l labels) check() error {
	for key, value := range l {
		switch {
		case !validLabelKey(key):
			return invalid("labels", "%q is not a valid label key", key)
		case strings.HasPrefix(key, "hetzner.cloud/"):
			return invalid("labels", "the prefix hetzner.cloud/ is reserved")
		case !validLabelValue(value):
			return invalid("labels", "%q is not a valid label value", value)
		}
	}
	return nil
}

// selector holds requirements that must all be met.
type selector []requirement

// requirement asks for a key, with one of the values if there are any.
type requirement struct {
	key     string
	values  []string
	negated bool
}

func parseSelector(text string) (selector, error) {
	var sel selector
	for _, term := range splitTerms(text) {
		req := parseRequirement(strings.TrimSpace(term))
		badValue := slices.ContainsFunc(req.values, func(v string) bool { return !validLabelValue(v) })
		if badValue || !validLabelKey(req.key) {
			return nil, invalid("label_selector", "%q is not a valid expression", term)
		}
		sel = append(sel, req)
	}
	return sel, nil
}

// splitTerms cuts at the commas outside parentheses.
func splitTerms(text string) []string {
	var terms []string
	start, inSet := 0, false
	for i, char := range text {
		switch {
		case char == '(' || char == ')':
			inSet = char == '('
		case char == ',' && !inSet:
			terms = append(terms, text[start:i])
			start = i + 1
		}
	}
	return append(terms, text[start:])
}

func parseRequirement(term string) requirement {
	if m := setTerm.FindStringSubmatch(term); m != nil {
		values := strings.Split(m[3], ",")
		for i := range values {
			values[i] = strings.TrimSpace(values[i])
		}
		return requirement{key: m[1], values: values, negated: m[2] == "notin"}
	}
	if m := comparisonTerm.FindStringSubmatch(term); m != nil {
		return requirement{key: m[1], values: []string{m[3]}, negated: m[2] == "!="}
	}
	key, negated := strings.CutPrefix(term, "!")
	return requirement{key: key, negated: negated}
}

func (sel selector) matches(l labels) bool {
	for _, req := range sel {
		value, found := l[req.key]
		met := found && (req.values == nil || slices.Contains(req.values, value))
		if met == req.negated {
			return false
		}
	}
	return true
}

// selectorRef is a selector that a firewall or a balancer keeps.
type selectorRef struct {
	Selector string `json:"selector"`
}

func (ref *selectorRef) check() error {
	if ref == nil {
		return invalid("label_selector", "is required")
	}
	_, err := parseSelector(ref.Selector)
	return err
}

// selected lists the servers that a stored selector has noticed so far.
func (p *project) selected(ref *selectorRef) []int64 {
	sel, err := parseSelector(ref.Selector)
	return p.Servers.ids(func(s *server) bool {
		return err == nil && s.NoticedLabels != nil && sel.matches(s.NoticedLabels)
	})
}

package gce

import (
	"regexp"
	"strconv"
	"unicode/utf8"
)

const (
	maxLabels      = 64
	maxTags        = 64
	maxDescription = 2048
)

var (
	resourceName = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)
	labelKey     = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,62}$`)
	labelValue   = regexp.MustCompile(`^[a-z0-9_-]{0,63}$`)
)

func checkName(field, name string) *refusal {
	if !resourceName.MatchString(name) {
		return invalid(field, name, "Must be a match of regex '"+resourceName.String()+"'")
	}
	return nil
}

func (m *meta) check() *refusal {
	if utf8.RuneCountInString(m.Description) > maxDescription {
		return invalid("resource.description", m.Description, "Must be at most 2048 characters.")
	}
	return checkName("resource.name", m.Name)
}

func checkTags(field string, tags []string) *refusal {
	if len(tags) > maxTags {
		return invalid(field, strconv.Itoa(len(tags)), "Too many tags.")
	}
	for _, tag := range tags {
		if refused := checkName(field, tag); refused != nil {
			return refused
		}
	}
	return nil
}

func checkLabels(labels map[string]string) *refusal {
	if len(labels) > maxLabels {
		return invalid("resource.labels", strconv.Itoa(len(labels)), "Too many labels.")
	}
	for key, value := range labels {
		if !labelKey.MatchString(key) || !labelValue.MatchString(value) {
			return invalid("resource.labels", key+"="+value, "A label can only contain lowercase letters, numeric characters, underscores and dashes.")
		}
	}
	return nil
}

package k3sconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// settings holds every key's values in the form of k3s's command line.
type settings struct {
	product Product
	role    Role
	values  map[string][]string
}

// rel turns an absolute path of the machine into a name for fs.FS.
func rel(name string) string {
	return strings.TrimPrefix(path.Clean("/"+name), "/")
}

func (s settings) readFiles(root fs.FS) error {
	names := []string{File}
	entries, err := fs.ReadDir(root, rel(File+".d"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, e := range entries {
		if ext := strings.ToLower(path.Ext(e.Name())); !e.IsDir() && (ext == ".yaml" || ext == ".yml") {
			names = append(names, path.Join(File+".d", e.Name()))
		}
	}
	for _, name := range names {
		data, err := fs.ReadFile(root, rel(name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = s.merge(data)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s.product.Path(name), err)
		}
	}
	return nil
}

func (s settings) merge(data []byte) error {
	var doc yaml.Node
	if err := yaml.Unmarshal(data, &doc); err != nil {
		return err
	}
	if len(doc.Content) == 0 {
		return nil
	}
	top := doc.Content[0]
	if top.Kind != yaml.MappingNode {
		return errors.New("the file is not a mapping of keys to values")
	}
	for i := 0; i < len(top.Content); i += 2 {
		name, appending := strings.CutSuffix(top.Content[i].Value, "+")
		values, err := scalars(top.Content[i+1])
		if err != nil {
			return fmt.Errorf("invalid value for flag -%s: %w", name, err)
		}
		if err := s.set(name, values, appending); err != nil {
			return err
		}
	}
	return nil
}

// scalars prints values as k3s does after decoding them, which is why an
// unquoted 0644 arrives as 420.
func scalars(n *yaml.Node) ([]string, error) {
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		items = n.Content
	}
	values := []string{}
	for _, item := range items {
		if item.Kind != yaml.ScalarNode || item.Tag == "!!null" {
			return nil, errors.New("expected a plain value or a list of them")
		}
		value := item.Value
		var number int64
		if item.Tag == "!!int" && item.Decode(&number) == nil {
			value = strconv.FormatInt(number, 10)
		}
		values = append(values, value)
	}
	return values, nil
}

func (s settings) readArgs(args []string) error {
	for i := 0; i < len(args); i++ {
		if !strings.HasPrefix(args[i], "-") {
			return fmt.Errorf("unexpected argument %q", args[i])
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		name, k, err := s.lookup(name)
		switch {
		case err != nil:
			return err
		case hasValue:
		case k.kind == boolean:
			value = "true"
		case i+1 == len(args):
			return fmt.Errorf("flag needs an argument: -%s", name)
		default:
			i++
			value = args[i]
		}
		if err := s.set(name, []string{value}, k.kind == list); err != nil {
			return err
		}
	}
	return nil
}

func (s settings) readEnv(getenv func(string) string) error {
	for name, variable := range environment {
		_, _, err := s.lookup(name)
		if value := getenv(strings.Replace(variable, "K3S", strings.ToUpper(s.product.String()), 1)); err == nil && value != "" {
			if err := s.set(name, []string{value}, false); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s settings) lookup(name string) (string, key, error) {
	if long, ok := aliases[name]; ok {
		name = long
	}
	k, known := s.product.keys()[name]
	if !known {
		return name, k, fmt.Errorf("flag provided but not defined: -%s", name)
	}
	if k.role != "" && k.role != s.role {
		return name, k, fmt.Errorf("flag provided but not defined: -%s (only %s %s has it)", name, s.product, k.role)
	}
	return name, k, nil
}

func (s settings) set(name string, values []string, appending bool) error {
	name, k, err := s.lookup(name)
	if err != nil {
		return err
	}
	if k.kind != list && (appending || len(values) != 1) {
		return fmt.Errorf("flag -%s takes one value, not a list", name)
	}
	for _, value := range values {
		if !k.kind.accepts(value) {
			return fmt.Errorf("invalid value %q for flag -%s: parse error", value, name)
		}
	}
	if appending {
		values = append(s.values[name], values...)
	}
	s.values[name] = values
	return nil
}

func (k kind) accepts(value string) bool {
	var err error
	switch k {
	case boolean:
		_, err = strconv.ParseBool(value)
	case integer:
		_, err = strconv.Atoi(value)
	case duration:
		_, err = time.ParseDuration(value)
	case text, list:
	}
	return err == nil
}

func (s settings) text(name, fallback string) string {
	if v := s.values[name]; len(v) > 0 && v[0] != "" {
		return v[0]
	}
	return fallback
}

func (s settings) flag(name string) bool {
	on, err := strconv.ParseBool(s.text(name, "false"))
	return err == nil && on
}

// split returns a list whose items may also be joined by commas.
func (s settings) split(name string, fallback ...string) []string {
	var items []string
	for _, value := range s.values[name] {
		for item := range strings.SplitSeq(value, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
	}
	if items == nil {
		return fallback
	}
	return items
}

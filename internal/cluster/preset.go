package cluster

import "slices"

// Preset is a built-in template. Its server types and
// locations come from the account's catalogue.
type Preset struct {
	Name    string
	Title   string
	Summary string
	Servers int
	Workers int
	// WorkerMemoryGB is the least memory that a default worker type has.
	WorkerMemoryGB float64
	Protect        bool
}

const (
	presetPool      = "workers"
	defaultMemoryGB = 4
)

// Presets lists the built-in templates, smallest first.
func Presets() []Preset {
	return []Preset{
		{Name: "single-node", Title: "Single node", Summary: "For a quick test", Servers: 1, WorkerMemoryGB: defaultMemoryGB},
		{Name: "development", Title: "Development", Summary: "1 server, 2 workers", Servers: 1, Workers: 2, WorkerMemoryGB: defaultMemoryGB},
		{Name: "production", Title: "Production", Summary: "3 servers, 3 workers", Servers: 3, Workers: 3, WorkerMemoryGB: 8, Protect: true},
	}
}

// IsPreset reports whether a template is built in.
func IsPreset(name string) bool {
	return slices.ContainsFunc(Presets(), func(p Preset) bool { return p.Name == name })
}

// NamesStoredTemplate reports whether the spec's template is one that only the server knows.
func (s *Spec) NamesStoredTemplate() bool {
	name := keyword(s.Template)
	return name != "" && !IsPreset(name)
}

// preset returns the spec's template, or the smallest one if it names none that is built in.
func (s *Spec) preset() Preset {
	presets := Presets()
	i := slices.IndexFunc(presets, func(p Preset) bool { return p.Name == s.Template })
	return presets[max(i, 0)]
}

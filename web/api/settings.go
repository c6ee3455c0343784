package api

import "github.com/danielgtaylor/huma/v2"

// setting stands for cluster.Setting in the description.
type setting struct{}

// Schema describes every form that a setting takes.
func (setting) Schema(huma.Registry) *huma.Schema {
	scalars := func() []*huma.Schema {
		return []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeNumber}, {Type: huma.TypeBoolean}}
	}
	return &huma.Schema{OneOf: append(scalars(), &huma.Schema{Type: huma.TypeArray, Items: &huma.Schema{OneOf: scalars()}})}
}

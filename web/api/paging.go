package api

import "slices"

// Paging asks for one page of a list that is sorted by name.
type Paging struct {
	Limit  int    `query:"limit" minimum:"1" maximum:"500" default:"100"`
	Cursor string `query:"cursor" doc:"The next of the page before"`
}

// Page is one page of a list.
type Page[T any] struct {
	Items []T    `json:"items" nullable:"false"`
	Next  string `json:"next,omitempty" doc:"The cursor of the next page, if there is one"`
}

type reply[T any] struct{ Body T }

// Named is a route's only parameter.
type Named struct {
	Name string `path:"name"`
}

// paginate takes names as cursors, so that no page skips an item when an earlier one goes.
func paginate[In, Out any](all []In, paging *Paging, name func(In) string, convert func(In) Out) *reply[Page[Out]] {
	rest := slices.DeleteFunc(all, func(item In) bool { return name(item) <= paging.Cursor })
	page := Page[Out]{Items: []Out{}}
	if len(rest) > paging.Limit {
		rest = rest[:paging.Limit]
		page.Next = name(rest[len(rest)-1])
	}
	for _, item := range rest {
		page.Items = append(page.Items, convert(item))
	}
	return &reply[Page[Out]]{Body: page}
}

// converted is never nil, so that an empty list is not written as null.
func converted[In, Out any](all []In, convert func(In) Out) []Out {
	out := make([]Out, len(all))
	for i, item := range all {
		out[i] = convert(item)
	}
	return out
}

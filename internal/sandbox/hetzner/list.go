package hetzner

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const (
	defaultPageSize = 25
	maxPageSize     = 50
)

type pagination struct {
	Page         int  `json:"page"`
	PerPage      int  `json:"per_page"`
	PreviousPage *int `json:"previous_page"`
	NextPage     *int `json:"next_page"`
	LastPage     int  `json:"last_page"`
	TotalEntries int  `json:"total_entries"`
}

// page answers with the wanted page of rows, each shown through view.
func page[T, V any](r *request, key string, rows []T, view func(T) V) (reply, error) {
	number, errNumber := r.positive("page", 1)
	size, errSize := r.positive("per_page", defaultPageSize)
	if err := cmp.Or(errNumber, errSize); err != nil {
		return reply{}, err
	}
	size = min(size, maxPageSize)
	at := pagination{
		Page: number, PerPage: size, PreviousPage: orNull(number - 1),
		LastPage: max(1, (len(rows)+size-1)/size), TotalEntries: len(rows),
	}
	if number < at.LastPage {
		at.NextPage = new(number + 1)
	}
	views := []V{}
	if number <= at.LastPage {
		for _, row := range rows[(number-1)*size : min(number*size, len(rows))] {
			views = append(views, view(row))
		}
	}
	return respond(http.StatusOK, envelope{key: views, "meta": envelope{"pagination": at}}), nil
}

func itself[T any](row T) T { return row }

func (r *request) positive(name string, fallback int) (int, error) {
	if !r.query.Has(name) {
		return fallback, nil
	}
	n, err := strconv.Atoi(r.query.Get(name))
	if err != nil || n < 1 {
		return 0, invalid(name, "must be a number above zero")
	}
	return n, nil
}

// wants applies a filter parameter, which may be absent or repeated.
func (r *request) wants(name, value string) bool {
	return !r.query.Has(name) || slices.Contains(r.query[name], value)
}

func (r *request) selector() (selector, error) {
	if text := r.query.Get("label_selector"); text != "" {
		return parseSelector(text)
	}
	return selector{}, nil
}

// ordering compares two rows by the field that a sort parameter names.
type ordering[T any] map[string]func(a, b T) int

func (o ordering[T]) sort(r *request, rows []T) error {
	for _, key := range slices.Backward(r.query["sort"]) {
		field, direction, _ := strings.Cut(key, ":")
		compare, ok := o[field]
		if !ok || !slices.Contains([]string{"", "asc", "desc"}, direction) {
			return invalid("sort", "cannot sort by %q", key)
		}
		slices.SortStableFunc(rows, func(a, b T) int {
			if direction == "desc" {
				a, b = b, a
			}
			return compare(a, b)
		})
	}
	return nil
}

func keep[T any](rows []T, match func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(rows), func(row T) bool { return !match(row) })
}

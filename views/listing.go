package views

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	rowsPerPage = 25
	// rowsAtAGlance is how many can be taken in without a search.
	rowsAtAGlance = 10
)

// Filter narrows a list. Page counts from one, and Phase is for clusters only.
type Filter struct {
	Search string
	Phase  cluster.Phase
	Page   int
}

// ReadFilter takes a filter from a query string.
func ReadFilter(query url.Values) Filter {
	page, _ := strconv.Atoi(query.Get("page"))
	return Filter{Search: query.Get("q"), Phase: cluster.Phase(query.Get("phase")), Page: max(page, 1)}
}

// url is an address, which may have a query already, with the filter added.
func (f Filter) url(address string) string {
	query := url.Values{}
	if f.Search != "" {
		query.Set("q", f.Search)
	}
	if f.Phase != "" {
		query.Set("phase", string(f.Phase))
	}
	if f.Page > 1 {
		query.Set("page", strconv.Itoa(f.Page))
	}
	if len(query) == 0 {
		return address
	}
	return address + either(strings.Contains(address, "?"), "&", "?") + query.Encode()
}

// finds reports whether the search is a part of one of the words, in any case.
func (f Filter) finds(words ...string) bool {
	search := strings.ToLower(strings.TrimSpace(f.Search))
	return search == "" || slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(word), search) })
}

// listing is where a page stands in its list.
type listing struct {
	path   string
	filter Filter
	// all counts the rows without the filter.
	all, pages int
}

// listPage is one page of the rows that match.
type listPage[Row any] struct {
	listing
	matching, rows []Row
}

// pageOf gives the last page for one beyond it, since rows go while a page is open.
func pageOf[Row any](all []Row, path string, f Filter, matches func(Row) bool) listPage[Row] {
	matching := slices.DeleteFunc(slices.Clone(all), func(row Row) bool { return !matches(row) })
	pages := max(1, (len(matching)+rowsPerPage-1)/rowsPerPage)
	f.Page = max(1, min(f.Page, pages))
	first := (f.Page - 1) * rowsPerPage
	return listPage[Row]{
		listing:  listing{path: path, filter: f, all: len(all), pages: pages},
		matching: matching, rows: matching[first:min(first+rowsPerPage, len(matching))],
	}
}

func (l listing) searchable() bool { return l.all > rowsAtAGlance || l.filter.Search != "" }

func (l listing) position() string { return fmt.Sprintf("Page %d of %d", l.filter.Page, l.pages) }

// turned is the address of the page that lies so many further on, or empty if there is none.
func (l listing) turned(by int) string {
	l.filter.Page += by
	return either(l.filter.Page >= 1 && l.filter.Page <= l.pages, l.filter.url(l.path), "")
}

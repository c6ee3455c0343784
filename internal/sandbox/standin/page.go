package standin

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"
)

// ErrPageToken means that a token is none that Page gave out.
var ErrPageToken = errors.New("the page token is not valid")

const tokenMark = "after:"

// Page sorts rows by their unique keys, and returns those after a token, which is empty for the first page, with the token of the next.
// It returns at most size, and fewer under the project's PageSize fault.
func Page[T any](p *Project, rows []T, key func(T) string, token string, size int) (page []T, next string, err error) {
	text, err := base64.RawURLEncoding.DecodeString(token)
	last, marked := strings.CutPrefix(string(text), tokenMark)
	if err != nil || token != "" && !marked {
		return nil, "", ErrPageToken
	}
	if forced := p.Faults().PageSize; forced > 0 {
		size = min(size, forced)
	}
	page = slices.DeleteFunc(append([]T{}, rows...), func(row T) bool { return marked && key(row) <= last })
	slices.SortFunc(page, func(a, b T) int { return strings.Compare(key(a), key(b)) })
	if len(page) <= size {
		return page, "", nil
	}
	return page[:size], base64.RawURLEncoding.EncodeToString([]byte(tokenMark + key(page[size-1]))), nil
}

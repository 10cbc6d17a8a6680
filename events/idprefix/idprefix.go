// Package idprefix finds an item by the start of its id, as users type it.
package idprefix

import (
	"errors"
	"fmt"
	"strings"
)

// ErrNoMatch occurs when no id has the prefix.
var ErrNoMatch = errors.New("no id has that prefix")

// Find returns the item whose id equals prefix, or else the only one whose id begins with it. The empty prefix
// matches nothing.
func Find[T any](items []T, prefix string, getID func(T) string) (T, error) {
	var none T
	if prefix == "" {
		return none, ErrNoMatch
	}
	var matches []T
	for _, item := range items {
		id := getID(item)
		if id == prefix {
			return item, nil
		}
		if strings.HasPrefix(id, prefix) {
			matches = append(matches, item)
		}
	}
	switch len(matches) {
	case 0:
		return none, ErrNoMatch
	case 1:
		return matches[0], nil
	}
	return none, fmt.Errorf("%q is ambiguous: it begins %d ids, such as %s and %s", prefix, len(matches), getID(matches[0]), getID(matches[1]))
}

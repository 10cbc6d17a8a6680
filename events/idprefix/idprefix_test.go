package idprefix

import (
	"errors"
	"testing"
)

func TestFind_PrefersExactMatchAndRejectsAmbiguity(t *testing.T) {
	ids := []string{"abc1", "abc", "abd2"}
	for _, test := range []struct {
		prefix, expected string
		noMatch          bool
	}{{"abc", "abc", false}, {"abd", "abd2", false}, {"ab", "", false}, {"x", "", true}, {"", "", true}} {
		actual, err := Find(ids, test.prefix, func(id string) string { return id })
		if actual != test.expected || (err != nil) != (test.expected == "") || errors.Is(err, ErrNoMatch) != test.noMatch {
			t.Errorf("Find(%q) = %q, %v", test.prefix, actual, err)
		}
	}
}

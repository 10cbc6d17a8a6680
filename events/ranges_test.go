package events

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestRanges_BehaveAsSets(t *testing.T) {
	members := rapid.SliceOf(rapid.Uint64Range(1, 30))
	rapid.Check(t, func(t *rapid.T) {
		left := members.Draw(t, "left")
		right := members.Draw(t, "right")
		union := NewRanges(left...).Union(NewRanges(right...)...)
		difference := NewRanges(left...).Subtract(NewRanges(right...))
		for seq := range uint64(32) {
			inLeft, inRight := slices.Contains(left, seq), slices.Contains(right, seq)
			if union.Contains(seq) != (inLeft || inRight) || difference.Contains(seq) != (inLeft && !inRight) {
				t.Fatalf("sequence %d: union %v, difference %v", seq, union, difference)
			}
		}
		if !slices.Equal(difference, difference.Union()) {
			t.Fatalf("difference %v is not normalized", difference)
		}
	})
}

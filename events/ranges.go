package events

import (
	"cmp"
	"slices"
	"sort"
)

// Range is a run of sequences, both ends included.
type Range struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
}

// Ranges is a set of sequences. Its methods expect and return ranges that are sorted and do not touch; Union
// establishes that.
type Ranges []Range

// NewRanges returns the set of the given sequences.
func NewRanges(seqs ...uint64) Ranges {
	ranges := make(Ranges, len(seqs))
	for i, seq := range seqs {
		ranges[i] = Range{First: seq, Last: seq}
	}
	return ranges.Union()
}

// Union returns the sequences that are in r or in others. Both may be unsorted and may overlap.
func (r Ranges) Union(others ...Range) Ranges {
	sorted := slices.Concat(r, others)
	slices.SortFunc(sorted, func(a, b Range) int { return cmp.Compare(a.First, b.First) })
	merged := Ranges{}
	for _, next := range sorted {
		last := len(merged) - 1
		if last >= 0 && next.First <= merged[last].Last+1 {
			merged[last].Last = max(merged[last].Last, next.Last)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

// Subtract returns the sequences of r that are not in others.
func (r Ranges) Subtract(others Ranges) Ranges {
	var remaining Ranges
	for _, current := range r {
		for _, other := range others[others.search(current.First):] {
			if other.First > current.Last {
				break
			}
			if other.First > current.First {
				remaining = append(remaining, Range{First: current.First, Last: other.First - 1})
			}
			current.First = other.Last + 1
		}
		if current.First <= current.Last {
			remaining = append(remaining, current)
		}
	}
	return remaining
}

// Contains reports whether seq is in the set.
func (r Ranges) Contains(seq uint64) bool {
	index := r.search(seq)
	return index < len(r) && r[index].First <= seq
}

// search returns the index of the first range that ends at or after seq.
func (r Ranges) search(seq uint64) int {
	return sort.Search(len(r), func(i int) bool { return r[i].Last >= seq })
}

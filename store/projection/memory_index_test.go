package projection

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
)

func newIndexedMemory(id, text string) *indexedMemory {
	return &indexedMemory{Memory: store.Memory{Memory: events.Memory{ID: id, Finding: events.Finding{Category: events.Decision, Text: text}}}}
}

func TestMemoryIndex_FindsWhatLinearScanFinds(t *testing.T) {
	words := rapid.SliceOfN(rapid.SampledFrom(strings.Fields("use tabs redis cache always never go lint")), 1, 8)
	rapid.Check(t, func(t *rapid.T) {
		index := newMemoryIndex()
		var all []*indexedMemory
		for i := range 30 {
			next := newIndexedMemory(fmt.Sprintf("%02d", i), strings.Join(words.Draw(t, "words"), " "))
			var expected *indexedMemory
			for _, other := range all {
				if expected == nil && extractWords(next.Text).isEquivalent(other.words) {
					expected = other
				}
			}
			if actual := index.findDuplicate(next.Memory.Memory); actual != expected {
				t.Fatalf("%q matches %+v, expected %+v", next.Text, actual, expected)
			}
			index.indexWords(next)
			all = append(all, next)
		}
	})
}

func TestMemoryIndex_KeepsCandidateListsShort(t *testing.T) {
	index := newMemoryIndex()
	for i := range 2000 {
		index.indexWords(newIndexedMemory(strconv.Itoa(i), fmt.Sprintf("From now on always use tool%d for the part%d module", i, i%50)))
	}
	for word, candidates := range index.byRarestWord {
		if len(candidates) > 2 {
			t.Errorf("every text with %q is compared with %d memories", word, len(candidates))
		}
	}
}

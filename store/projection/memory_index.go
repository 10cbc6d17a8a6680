package projection

import (
	"slices"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
)

// indexedMemory is a memory while events are being applied.
type indexedMemory struct {
	store.Memory
	words wordSet
}

// memoryIndex finds one project's memories by id and by similar text, without comparing each with all others.
type memoryIndex struct {
	byID map[string]*indexedMemory // merged ids included
	// byWord lists a memory under each of its words, and byRarestWord under one. Entries for a text that was since
	// replaced stay, and fail the comparison.
	byWord, byRarestWord map[string][]*indexedMemory
}

func newMemoryIndex() *memoryIndex {
	return &memoryIndex{byID: map[string]*indexedMemory{}, byWord: map[string][]*indexedMemory{}, byRarestWord: map[string][]*indexedMemory{}}
}

// indexWords makes a memory findable by its current text. Summaries are never merged, and so need no words.
func (x *memoryIndex) indexWords(memory *indexedMemory) {
	memory.words = nil
	if memory.Category != events.SessionSummary {
		memory.words = extractWords(memory.Text)
	}
	if len(memory.words) == 0 {
		return
	}
	rarest := x.findRarestWord(memory.words)
	x.byRarestWord[rarest] = append(x.byRarestWord[rarest], memory)
	for _, word := range memory.words {
		x.byWord[word] = append(x.byWord[word], memory)
	}
}

func (x *memoryIndex) findRarestWord(words wordSet) string {
	return slices.MinFunc(words, func(a, b string) int { return len(x.byWord[a]) - len(x.byWord[b]) })
}

// findDuplicate returns the memory with the same id, or else the near-duplicate with the lowest id, so that the
// result does not depend on the order in which the index was loaded.
func (x *memoryIndex) findDuplicate(noted events.Memory) *indexedMemory {
	if memory := x.byID[noted.ID]; memory != nil || noted.Category == events.SessionSummary {
		return memory
	}
	words := extractWords(noted.Text)
	if len(words) == 0 {
		return nil
	}
	var match *indexedMemory
	compare := func(candidates []*indexedMemory) {
		for _, candidate := range candidates {
			if candidate.Category == noted.Category && words.isEquivalent(candidate.words) && (match == nil || candidate.ID < match.ID) {
				match = candidate
			}
		}
	}
	// Of two near-duplicates, one's words are a subset of the other's. A superset has this text's rarest word, and
	// this text has a subset's.
	compare(x.byWord[x.findRarestWord(words)])
	for _, word := range words {
		compare(x.byRarestWord[word])
	}
	return match
}

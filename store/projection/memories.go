package projection

import (
	"bytes"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
)

const maxSessionsPerMemory = 20

func (b *Batch) loadMemoryIndex(project string) *memoryIndex {
	index := b.db.memories[project]
	if index != nil {
		return index
	}
	index = newMemoryIndex()
	for _, value := range b.scanPrefix(memoriesBucket, hashKey(project)) {
		memory := &indexedMemory{Memory: decodeJSON[store.Memory](value[keySize:])}
		index.indexWords(memory)
		for _, id := range memory.IDs() {
			index.byID[id] = memory
		}
	}
	b.db.memories[project] = index
	return index
}

func (b *Batch) applyMemory(e events.Event, noted events.Memory) {
	if noted.NeedsReevaluation() {
		noted.Confident = false // until the triage worker notes it again
	}
	index := b.loadMemoryIndex(noted.Project)
	m := index.findDuplicate(noted)
	isSummary := noted.Category == events.SessionSummary
	switch {
	case m == nil:
		m = &indexedMemory{Memory: store.Memory{Memory: noted, Session: e.Session}}
		index.indexWords(m)
	case isSummary && !e.Time.Before(m.Time), rankAuthority(noted) > rankAuthority(m.Memory.Memory), noted.Source == store.UserSource:
		m.Finding = noted.Finding
		m.Source = noted.Source
		m.TriageVersion = noted.TriageVersion
		m.Time = e.Time
		index.indexWords(m)
	}
	if index.byID[noted.ID] == nil && noted.ID != m.ID {
		m.Merged = append(m.Merged, noted.ID)
	}
	index.byID[noted.ID] = m
	if e.Session != "" && !slices.Contains(m.Sessions, e.Session) {
		m.Sessions = appendBounded(m.Sessions, e.Session, maxSessionsPerMemory)
	}
	// The time decides which rule replaces which, so a repetition by a script or an agent must not advance it.
	if rankAuthority(noted) >= rankAuthority(m.Memory.Memory) {
		m.Time = maxTime(m.Time, e.Time)
	}
	b.changedMemories[m] = true
	b.size += len(m.Text) + 500
	if noted.Source == store.UserSource {
		b.applyChoice(e, m.IDs(), store.Kept)
	}
}

// rankAuthority orders the notes of one memory: a candidate, an agent's confident note, and the user's own statement.
func rankAuthority(noted events.Memory) int {
	switch {
	case !noted.Confident:
		return 0
	case noted.Source == events.TriageSource, noted.Source == store.UserSource:
		return 2
	}
	return 1
}

func (b *Batch) saveMemories() {
	for m := range b.changedMemories {
		b.putValue(memoriesBucket, hashKey(m.Project)+m.ID, append([]byte(encodeTime(m.Time)), encodeJSON(m.Memory)...))
	}
}

// applyChoice keeps the latest choice by its time, since a restore can bring an older one later.
func (b *Batch) applyChoice(e events.Event, ids []string, status store.MemoryStatus) {
	choice := encodeUint(uint64(e.Time.UnixNano())) + string(status)
	for _, id := range ids {
		if key := hashKey(id); choice > string(b.getValue(choicesBucket, key)) {
			b.putValue(choicesBucket, key, []byte(choice))
		}
	}
}

func (v view) listMemories(f store.MemoryFilter) ([]store.Memory, error) {
	prefix := ""
	if f.Exact {
		prefix = hashKey(f.Project)
	}
	text := string(appendCaseFolded(nil, f.Text))
	var stored [][]byte
	for _, value := range v.scanPrefix(memoriesBucket, prefix) {
		stored = append(stored, value)
	}
	slices.SortFunc(stored, func(a, b []byte) int { return bytes.Compare(b, a) }) // by time and then id, without decoding
	memories := []store.Memory{}
	// Until the projection is rebuilt, it has memories that may quote a forgotten session.
	forgetPending := v.loadProgress().Erasure.ForgetPending()
	isForgotten := func(session string) bool { return v.loadDetail(v.findSessionKey(session)).Forgotten }
	successors := successorFinder{view: v, indexByProject: map[string]*ruleIndex{}}
	for _, value := range stored {
		if f.Limit > 0 && len(memories) == f.Limit {
			break
		}
		m := v.decodeMemory(value)
		switch {
		case !matchesProject(m.Project, f.Project):
		case f.Category != "" && m.Category != f.Category:
		case f.Session != "" && !slices.Contains(m.Sessions, f.Session):
		case !strings.HasPrefix(m.ID, f.ID):
		case text != "" && !strings.Contains(string(appendCaseFolded(nil, m.Text)), text):
		case forgetPending && (isForgotten(m.Session) || slices.ContainsFunc(m.Sessions, isForgotten)):
		default:
			m.ReplacedBy = successors.findSuccessor(m)
			if m.ReplacedBy != "" && m.Status == store.Confident {
				m.Status = store.Candidate
			}
			if slices.Contains(f.Statuses, m.Status) || f.Statuses == nil && m.Status != store.Dropped {
				memories = append(memories, m)
			}
		}
	}
	return memories, nil
}

// decodeMemory returns a value of the memories bucket, with the status that it has unless a newer rule replaces it.
func (v view) decodeMemory(value []byte) store.Memory {
	memory := decodeJSON[store.Memory](value[keySize:])
	memory.Status = v.getMemoryStatus(memory)
	return memory
}

func (v view) getMemoryStatus(m store.Memory) store.MemoryStatus {
	latest := ""
	for _, id := range m.IDs() {
		latest = max(latest, string(v.getValue(choicesBucket, hashKey(id))))
	}
	switch {
	case latest != "":
		return store.MemoryStatus(latest[keySize:])
	case m.Confident:
		return store.Confident
	}
	return store.Candidate
}

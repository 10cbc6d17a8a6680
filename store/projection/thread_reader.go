package projection

import (
	"fmt"
	"iter"
	"slices"
	"sort"

	"github.com/hookwake/hookwake/store"
)

// pageRef is a page's key and the position of its first entry.
type pageRef struct {
	position int
	key      string
}

func (v view) listPages(sessionKey, agent string) []pageRef {
	var pages []pageRef
	for position, spanKey := range v.scanPrefix(threadsBucket, sessionKey+hashKey(agent)) {
		pages = append(pages, pageRef{position: int(decodeUint(position, 0)), key: string(spanKey[keySize:])})
	}
	return pages
}

// threadReader reads one thread: the entries of its pages, and then its provisional entries.
type threadReader struct {
	view
	sessionKey  string
	pages       []pageRef
	provisional []store.Entry
	total       int
}

// loadVisibleDetail returns a session whose conversation may be read.
func (v view) loadVisibleDetail(session string) (store.Detail, error) {
	detail := v.loadDetail(v.findSessionKey(session))
	if detail.State == "" || detail.Forgotten {
		return store.Detail{}, newSessionNotFoundError(session)
	}
	return detail, nil
}

func (v view) openThread(session, agent string) (threadReader, error) {
	detail, err := v.loadVisibleDetail(session)
	if err != nil {
		return threadReader{}, err
	}
	if agent != "" && detail.Threads[agent] == nil {
		return threadReader{}, fmt.Errorf("%w: session %s has no subagent %q", store.ErrNotFound, session, agent)
	}
	return v.newThreadReader(detail, agent), nil
}

func (v view) newThreadReader(detail store.Detail, agent string) threadReader {
	sessionKey := v.findSessionKey(detail.ID)
	r := threadReader{view: v, sessionKey: sessionKey, pages: v.listPages(sessionKey, agent)}
	if t := detail.Threads[agent]; t != nil {
		r.total = t.Entries
	}
	for _, entry := range v.listProvisionalEntries(sessionKey, detail) {
		if entry.Agent == agent {
			entry.Position = r.total
			r.provisional = append(r.provisional, entry)
			r.total++
		}
	}
	return r
}

// readPage returns the entries of the page at index, or the provisional entries for the index after the last page.
func (r threadReader) readPage(index int) []store.Entry {
	if index == len(r.pages) {
		return r.provisional
	}
	entries := decodePage(r.getValue(pagesBucket, r.pages[index].key))
	for i := range entries {
		entries[i].Position = r.pages[index].position + i
	}
	return entries
}

// scanPages yields the entries from the page before the first one for which isPastStart is true.
func (r threadReader) scanPages(isPastStart func(pageIndex int) bool) iter.Seq[store.Entry] {
	return func(yield func(store.Entry) bool) {
		for i := max(0, sort.Search(len(r.pages), isPastStart)-1); i <= len(r.pages); i++ {
			for _, entry := range r.readPage(i) {
				if !yield(entry) {
					return
				}
			}
		}
	}
}

// readRange returns the entries whose positions are in the range [from, to).
func (r threadReader) readRange(from, to int) []store.Entry {
	entries := make([]store.Entry, 0, max(0, min(to, r.total)-max(0, from)))
	for entry := range r.scanPages(func(i int) bool { return r.pages[i].position > from }) {
		if entry.Position >= to {
			break
		}
		if entry.Position >= from {
			entries = append(entries, entry)
		}
	}
	return entries
}

// scanEntriesBackward yields all entries, the last first.
func (r threadReader) scanEntriesBackward() iter.Seq[store.Entry] {
	return func(yield func(store.Entry) bool) {
		for i := len(r.pages); i >= 0; i-- {
			for _, entry := range slices.Backward(r.readPage(i)) {
				if !yield(entry) {
					return
				}
			}
		}
	}
}

// findTurn returns the position at which a turn starts, or the total if the thread has no such turn.
func (r threadReader) findTurn(turn int) int {
	isPastStart := func(i int) bool {
		header, _ := decodePageHeader(r.getValue(pagesBucket, r.pages[i].key))
		return header.turn >= turn
	}
	for entry := range r.scanPages(isPastStart) {
		if entry.Turn >= turn {
			return entry.Position
		}
	}
	return r.total
}

// findStart returns the first position of a request: from, or else that of turn, or else of the last limit entries.
func (r threadReader) findStart(from *int, turn, limit int) int {
	switch {
	case from != nil:
		return min(max(0, *from), r.total)
	case turn > 0:
		return r.findTurn(turn)
	case limit > 0:
		return max(0, r.total-limit)
	}
	return 0
}

// findEnd returns the position after limit entries from start, or after all of them if limit is 0.
func (r threadReader) findEnd(start, limit int) int {
	if limit > 0 && limit < r.total-start {
		return start + limit
	}
	return r.total
}

package projection

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
)

const maxSearchSize = 1000

func getSpeaker(entry transcript.Entry) store.Speaker {
	switch {
	case entry.StartsTurn(), entry.Kind == transcript.Queued:
		return store.SpeakerUser
	case entry.Kind == transcript.Reply, entry.Kind == transcript.Delegation:
		return store.SpeakerAssistant
	case entry.Kind == transcript.ToolCall, entry.Kind == transcript.ToolResult:
		return store.SpeakerTool
	}
	return store.SpeakerSource
}

// parseTerms returns the case-folded words and quoted phrases of a search.
func parseTerms(text string) (terms [][]byte) {
	for _, term := range store.ParseSearchTerms(text) {
		terms = append(terms, appendCaseFolded(nil, term))
	}
	return terms
}

type searcher struct {
	store.SearchRequest
	view        view
	terms       [][]byte
	excludedKey string
}

// findListing returns a session's listing, and whether the search covers the session.
func (s searcher) findListing(sessionKey string) (listing, bool) {
	if sessionKey == s.excludedKey {
		return listing{}, false
	}
	return s.view.findListing(sessionKey, s.Project, s.Sources)
}

func (v view) searchEntries(request store.SearchRequest) ([]store.Hit, error) {
	s := searcher{SearchRequest: request, view: v, terms: parseTerms(request.Text), excludedKey: v.findSessionKey(request.ExcludedSession)}
	speakers := []store.Speaker{"", store.SpeakerUser, store.SpeakerAssistant, store.SpeakerTool, store.SpeakerSource}
	switch {
	case request.File != "":
		listings := v.loadListings(request.Project, request.Sources...)
		delete(listings, s.excludedKey)
		return v.searchChangedFiles(request, listings), nil
	case len(s.terms) == 0:
		return nil, errors.New("there is nothing to search for")
	case len(request.Text) > maxSearchSize:
		return nil, fmt.Errorf("a search can be at most %d bytes long", maxSearchSize)
	case !slices.Contains(speakers, request.Speaker):
		return nil, fmt.Errorf("there is no role %q: use user, assistant, tool or client", request.Speaker)
	}
	return s.searchPages(s.searchProvisionalEntries())
}

// searchPages adds the hits of the pages to provisionalHits. It decodes pages in parallel, the newest first, until no
// further page can have one of the newest hits.
func (s searcher) searchPages(provisionalHits []store.Hit) ([]store.Hit, error) {
	collector := hitCollector{limit: s.Limit}
	collector.addHits(provisionalHits, 0)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	defer func() { _ = group.Wait() }() // after a panic too, no page may be read once the transaction has ended
	pageCount := 0
	for key, span := range s.view.scanBackward(spansBucket) {
		first := decodeTime(span, keySize)
		last := decodeTime(key, 0)
		if last.Before(s.Period.Since) || collector.isCompleteAt(last) {
			break
		}
		if !s.Period.Overlaps(first, last) || !s.passesFilter(span[2*keySize:]) {
			continue
		}
		listed, selected := s.findListing(string(span[:keySize]))
		if !selected {
			continue
		}
		pageCount++
		page, pageNumber := s.view.getValue(pagesBucket, string(key[keySize:])), pageCount
		group.Go(func() (err error) {
			defer recoverAsCorruption(&err, debug.SetPanicOnFault(true))
			buffer := pageBuffers.Get().(*[]byte)
			defer pageBuffers.Put(buffer)
			collector.addHits(s.matchEntries(listed, decodePageInto(buffer, page)), pageNumber)
			return nil
		})
	}
	err := group.Wait()
	return collector.listHits(), err
}

func (s searcher) passesFilter(filter ngramFilter) bool {
	return !slices.ContainsFunc(s.terms, func(term []byte) bool { return !filter.mayContain(term) })
}

func sortNewestFirst(hits []store.Hit) []store.Hit {
	slices.SortStableFunc(hits, func(a, b store.Hit) int { return b.Time.Compare(a.Time) })
	return hits
}

func (s searcher) searchProvisionalEntries() []store.Hit {
	hits := []store.Hit{}
	previousKey := ""
	for entryKey := range s.view.scanPrefix(provisionalBucket, "") {
		key := string(entryKey[:keySize])
		if key == previousKey {
			continue
		}
		previousKey = key
		if listed, selected := s.findListing(key); selected {
			hits = append(hits, s.matchEntries(listed, s.view.listProvisionalEntries(key, s.view.loadDetail(key)))...)
		}
	}
	slices.SortStableFunc(hits, func(a, b store.Hit) int { return cmp.Compare(a.Session, b.Session) })
	return sortNewestFirst(hits)
}

// matchEntries returns hits that share no memory with entries.
func (s searcher) matchEntries(listed listing, entries []store.Entry) (hits []store.Hit) {
	buffer := pageBuffers.Get().(*[]byte)
	defer pageBuffers.Put(buffer)
	for _, entry := range slices.Backward(entries) {
		speaker := getSpeaker(entry.Entry)
		if s.Speaker != "" && speaker != s.Speaker || s.Tool != "" && !strings.EqualFold(entry.Tool, s.Tool) || !s.Period.Contains(entry.Time) {
			continue
		}
		*buffer = appendSearchable((*buffer)[:0], entry.Entry)
		folded := *buffer
		if slices.ContainsFunc(s.terms, func(term []byte) bool { return !bytes.Contains(folded, term) }) {
			continue
		}
		matchIndex := utf8.RuneCount(folded[:bytes.Index(folded, s.terms[0])])
		snippet := buildSnippet(entry.Text+" "+entry.Old+" "+entry.New, matchIndex, utf8.RuneCount(s.terms[0]))
		hits = append(hits, store.Hit{
			Session: listed.id, Project: listed.project, Time: entry.Time, Turn: entry.Turn, Agent: entry.Agent, Step: formatEntryID(entry.Entry),
			Speaker: speaker, Tool: strings.Clone(entry.Tool), Snippet: snippet, MatchRanges: findMatchRanges(snippet, s.terms),
		})
	}
	return hits
}

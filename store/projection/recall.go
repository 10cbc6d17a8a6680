package projection

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/store/relevance"
)

const maxQuestionSize = 4000

func (v view) recallSessions(request store.RecallRequest) ([]store.RankedSession, error) {
	if len(request.Question) > maxQuestionSize {
		return nil, fmt.Errorf("the question has %d bytes: expected at most %d", len(request.Question), maxQuestionSize)
	}
	getDate := func(t time.Time) time.Time { return time.Unix(request.Zone.DayNumber(t)*store.SecondsPerDay, 0).UTC() }
	question := relevance.ParseQuestion(request.Question, time.Now(), getDate)
	if question.IsEmpty() {
		return nil, errors.New("the question has only common words or punctuation; name a subject, a file or an error")
	}
	listings := v.loadListings(request.Project)
	delete(listings, v.findSessionKey(request.ExcludedSession))
	sessionKeys := slices.Sorted(maps.Keys(listings))
	documents := make([]relevance.Document, len(sessionKeys))
	agents := make([][]string, len(sessionKeys))
	var analyzer relevance.Analyzer
	for i, key := range sessionKeys {
		documents[i], agents[i] = v.loadDocument(&analyzer, key)
	}
	includes := request.Period.Contains
	if request.Period == (store.Period{}) {
		includes = func(time.Time) bool { return true } // it is called for every message
	}
	ranking := question.Rank(documents, includes)
	matches := ranking.Matches[min(max(0, request.Offset), len(ranking.Matches)):]
	results := []store.RankedSession{}
	for _, match := range applyLimit(matches, request.Limit) {
		listed := listings[sessionKeys[match.Document]]
		hit, err := v.buildPassage(ranking, request, listed, agents[match.Document][match.Thread], match.Position)
		if err != nil {
			return nil, err
		}
		results = append(results, store.RankedSession{Hit: hit, Title: gjson.GetBytes(listed.json, "title").Str, Score: math.Round(match.Score*1000) / 1000})
	}
	return results, nil
}

// indexedThread is a thread's segments, and the position of the first entry that they lack.
type indexedThread struct {
	agent       string
	segments    relevance.Thread
	endPosition int
}

type indexedThreads []indexedThread

func (threads *indexedThreads) getOrAdd(agent string) *indexedThread {
	index := slices.IndexFunc(*threads, func(t indexedThread) bool { return t.agent == agent })
	if index < 0 {
		index = len(*threads)
		*threads = append(*threads, indexedThread{agent: agent})
	}
	return &(*threads)[index]
}

func (threads *indexedThreads) addSegment(stored storedSegment) {
	t := threads.getOrAdd(stored.agent)
	t.segments = append(t.segments, stored.segment)
	t.endPosition = stored.endPosition
}

// loadDocument returns the segments of all of a session's entries, and the agent of each thread. It builds those that
// are not stored.
func (v view) loadDocument(analyzer *relevance.Analyzer, sessionKey string) (document relevance.Document, agents []string) {
	var threads indexedThreads
	for _, value := range v.scanPrefix(segmentsBucket, sessionKey) {
		threads.addSegment(decodeStoredSegment(value))
	}
	for _, value := range v.scanPrefix(unindexedBucket, sessionKey) {
		agent := new(valueReader(value)).readString()
		pages := v.listPagesFrom(sessionKey, agent, threads.getOrAdd(agent).endPosition)
		for len(pages) > 0 {
			var stored storedSegment
			stored, pages = v.buildSegment(analyzer, agent, pages)
			threads.addSegment(stored)
		}
	}
	provisionalByAgent := map[string][]store.Entry{}
	for _, value := range v.scanPrefix(provisionalBucket, sessionKey) {
		entry := decodeProvisionalEntry(value)
		provisionalByAgent[entry.Agent] = append(provisionalByAgent[entry.Agent], store.Entry{Entry: entry})
	}
	for agent, entries := range provisionalByAgent {
		t := threads.getOrAdd(agent)
		builder := relevance.NewBuilder(analyzer)
		addToSegment(builder, t.endPosition, entries)
		t.segments = append(t.segments, builder.Encode())
	}
	slices.SortFunc(threads, func(a, b indexedThread) int { return cmp.Compare(a.agent, b.agent) })
	for _, t := range threads {
		document = append(document, t.segments)
		agents = append(agents, t.agent)
	}
	return document, agents
}

package projection

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/store/relevance"
)

const (
	defaultSnippetSize = 480
	// minExcerptSize is the least space that is worth another part of a passage.
	minExcerptSize   = 40
	excerptSeparator = " ¶ "
)

// passagePart is an entry that a passage can quote.
type passagePart struct {
	store.Entry
	text    string
	score   float64
	excerpt relevance.Excerpt
}

// buildPassage quotes the window of messages that begins at a position of a thread.
func (v view) buildPassage(ranking relevance.Ranking, request store.RecallRequest, listed listing, agent string, position int) (store.Hit, error) {
	// One more message than the window, because the answer often follows the match.
	timeline, err := v.getTimeline(store.TimelineRequest{Session: listed.id, Agent: agent, From: &position, Limit: (relevance.WindowSize + 1) * maxMessageEntries})
	if err != nil {
		return store.Hit{}, err
	}
	size := max(cmp.Or(request.SnippetSize, defaultSnippetSize), 2*minExcerptSize)
	parts := listPassageParts(ranking, request.Period, timeline.Entries, size/2)
	hit := store.Hit{Session: listed.id, Project: listed.project, Agent: agent, Time: listed.updated}
	if len(parts) == 0 {
		return hit, nil
	}
	best := parts[excerptParts(ranking, parts, size)]
	hit.Time = best.Time
	hit.Turn = best.Turn
	hit.Step = formatEntryID(best.Entry.Entry)
	hit.Speaker = getSpeaker(best.Entry.Entry)
	hit.Tool = strings.Clone(best.Tool)
	if agent != "" {
		hit.Turn = v.findTurnAt(v.findSessionKey(listed.id), best.Time)
	}
	for _, part := range parts {
		appendExcerpt(&hit, part.excerpt)
	}
	return hit, nil
}

// listPassageParts returns the indexed entries of the first window, with their scores, and the message after it.
func listPassageParts(ranking relevance.Ranking, period store.Period, entries []store.Entry, excerptSize int) (parts []passagePart) {
	messageCount := 0
	isInPeriod := false
	for _, entry := range entries {
		if startsMessage(entry) {
			messageCount++
			isInPeriod = period.Contains(entry.Time)
		}
		part := passagePart{Entry: entry, text: getIndexedText(entry.Entry)}
		switch {
		case !isInPeriod || strings.TrimSpace(part.text) == "":
		case messageCount <= relevance.WindowSize:
			part.score = ranking.FindExcerpt(part.text, excerptSize).Score * math.Sqrt(float64(getWeight(entry.Entry)))
			parts = append(parts, part)
		case isMessage(entry.Entry):
			return append(parts, part)
		}
	}
	return parts
}

// excerptParts shares size bytes among the best part, the message after it, and the next best parts. It returns the index
// of the best.
func excerptParts(ranking relevance.Ranking, parts []passagePart, size int) (bestIndex int) {
	var order []int
	for i := range parts {
		if parts[i].score > 0 {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(parts[b].score, parts[a].score) })
	if len(order) == 0 {
		order = []int{0} // only the date matched
	}
	bestIndex = order[0]
	if offset := slices.IndexFunc(parts[bestIndex+1:], func(part passagePart) bool { return isMessage(part.Entry.Entry) }); offset >= 0 {
		answerIndex := bestIndex + 1 + offset
		order = slices.DeleteFunc(order, func(i int) bool { return i == answerIndex })
		order = slices.Insert(order, 1, answerIndex)
	}
	order = applyLimit(order, relevance.WindowSize)
	for rank, i := range order {
		share := size
		if rank < len(order)-1 {
			share = size * 3 / 5
		}
		if share >= minExcerptSize {
			parts[i].excerpt = ranking.FindExcerpt(parts[i].text, share)
			size -= len(parts[i].excerpt.Text)
		}
	}
	return bestIndex
}

func appendExcerpt(hit *store.Hit, excerpt relevance.Excerpt) {
	if hit.Snippet != "" && excerpt.Text != "" {
		hit.Snippet += excerptSeparator
	}
	for _, r := range excerpt.MatchRanges {
		hit.MatchRanges = append(hit.MatchRanges, [2]int{len(hit.Snippet) + r[0], len(hit.Snippet) + r[1]})
	}
	hit.Snippet += excerpt.Text
}

// findTurnAt returns the turn that a session's main thread was in at a time.
func (v view) findTurnAt(sessionKey string, timestamp time.Time) (turn int) {
	var page []byte
	for _, spanKey := range v.scanPrefix(threadsBucket, sessionKey+hashKey("")) {
		page = v.getValue(pagesBucket, string(spanKey[keySize:]))
		if decodeTime(spanKey, 0).After(timestamp) {
			break
		}
	}
	if page == nil {
		return 0
	}
	header, _ := decodePageHeader(page)
	turn = header.turn
	for _, entry := range decodePage(page) {
		if !entry.Time.After(timestamp) {
			turn = entry.Turn
		}
	}
	return turn
}

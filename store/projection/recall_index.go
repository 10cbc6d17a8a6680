package projection

import (
	"runtime/debug"
	"sort"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/store/relevance"
)

// The recall index is derived from the pages. Applying an event only marks its thread as unindexed, so that an import
// is not slowed, and IndexPages stores the segments later. A query indexes the remainder in memory, so its response
// does not depend on how far that is. The contexts worker delays a query while the remainder is large.

const (
	// A segment is full at either limit. Until then it is built again whenever its thread grows.
	maxSegmentTokens    = 100_000
	maxSegmentPageBytes = 2 << 20

	// maxBacklogBytes is the size of the pages that a query indexes in a few tens of milliseconds.
	maxBacklogBytes = 512 << 10

	// The most characters of an entry that are indexed.
	maxIndexedMessageLength = 50_000
	maxIndexedCallLength    = 400
	maxIndexedFailureLength = 1000

	// maxMessageEntries bounds the tool calls and results that count as part of the message before them.
	maxMessageEntries = 32
)

// getIndexedText returns the part of an entry that recall matches. It omits injected text, and the output of calls that
// succeeded, which is mostly the content of files.
func getIndexedText(entry transcript.Entry) string {
	switch {
	case isMessage(entry):
		return plain.Truncate(entry.TypedText(), maxIndexedMessageLength, "")
	case entry.Kind == transcript.ToolCall && !readsHistory(entry):
		return plain.Truncate(entry.Text, maxIndexedCallLength, "") + " " + plain.Truncate(entry.New, maxIndexedCallLength, "")
	case entry.Kind == transcript.ToolResult && entry.Failed && !strings.Contains(entry.Text, "hookwake guard"):
		return plain.Truncate(entry.Text, maxIndexedFailureLength, "")
	}
	return ""
}

// readsHistory reports whether a call queries hookwake, and so has a question where an answer is expected.
func readsHistory(call transcript.Entry) bool {
	if call.ToolClass == transcript.ToolShell {
		return strings.Contains(call.Text, "hookwake recall") || strings.Contains(call.Text, "hookwake search")
	}
	return call.ToolClass == transcript.ToolHistory
}

func isMessage(entry transcript.Entry) bool {
	speaker := getSpeaker(entry)
	return speaker == store.SpeakerUser || speaker == store.SpeakerAssistant || entry.Kind == transcript.Teammate
}

func getWeight(entry transcript.Entry) relevance.Weight {
	if isMessage(entry) {
		return relevance.Prose
	}
	return relevance.MachineText
}

// startsMessage depends only on the entry, so that the index is the same wherever chunks and segments end.
func startsMessage(entry store.Entry) bool {
	return isMessage(entry.Entry) || entry.Position%maxMessageEntries == 0
}

func addToSegment(builder *relevance.Builder, firstPosition int, entries []store.Entry) {
	for i, entry := range entries {
		entry.Position = firstPosition + i
		if startsMessage(entry) {
			builder.StartMessage(entry.Position, entry.Time)
		}
		builder.AddText(getIndexedText(entry.Entry), getWeight(entry.Entry))
	}
}

// storedSegment is a value of the segments bucket.
type storedSegment struct {
	agent       string
	endPosition int
	isFull      bool
	segment     relevance.Segment
}

func (s storedSegment) encode() []byte {
	return append(appendFlagged(appendString(nil, s.agent), uint64(s.endPosition), s.isFull), s.segment...)
}

func decodeStoredSegment(value []byte) storedSegment {
	r := valueReader(value)
	agent := r.readString()
	endPosition, isFull := r.readFlagged()
	return storedSegment{agent, int(endPosition), isFull, relevance.Segment(r)}
}

// listPagesFrom returns the pages of a thread from the one that begins at position.
func (v view) listPagesFrom(sessionKey, agent string, position int) []pageRef {
	pages := v.listPages(sessionKey, agent)
	return pages[sort.Search(len(pages), func(i int) bool { return pages[i].position >= position }):]
}

// buildSegment indexes the first of pages until the segment is full, and returns the other pages.
func (v view) buildSegment(analyzer *relevance.Analyzer, agent string, pages []pageRef) (storedSegment, []pageRef) {
	builder := relevance.NewBuilder(analyzer)
	stored := storedSegment{agent: agent}
	pageBytes := 0
	for len(pages) > 0 && !stored.isFull {
		page := v.getValue(pagesBucket, pages[0].key)
		entries := decodePage(page)
		addToSegment(builder, pages[0].position, entries)
		pageBytes += len(page)
		stored.endPosition = pages[0].position + len(entries)
		stored.isFull = builder.TokenCount() >= maxSegmentTokens || pageBytes >= maxSegmentPageBytes
		pages = pages[1:]
	}
	stored.segment = builder.Encode()
	return stored, pages
}

// markUnindexed notes that a thread has a page that is in no segment.
func (b *Batch) markUnindexed(sessionKey, agent string) {
	b.putValue(unindexedBucket, sessionKey+hashKey(agent), appendString(nil, agent))
}

func (b *Batch) deleteSegments(sessionKey, agent string) {
	for _, key := range b.listKeys(segmentsBucket, sessionKey+hashKey(agent)) {
		b.deleteValue(segmentsBucket, key)
	}
}

// HasIndexBacklog reports whether so many pages are unindexed that a recall should wait for IndexPages.
func (db *DB) HasIndexBacklog() (hasBacklog bool, err error) {
	err = db.withView(func(v view) error {
		size := 0
		for key, value := range v.scanPrefix(unindexedBucket, "") {
			position := 0
			for _, segment := range v.scanPrefix(segmentsBucket, string(key)) {
				position = decodeStoredSegment(segment).endPosition
			}
			for _, page := range v.listPagesFrom(string(key[:keySize]), new(valueReader(value)).readString(), position) {
				size += len(v.getValue(pagesBucket, page.key))
			}
			if size > maxBacklogBytes {
				hasBacklog = true
				break
			}
		}
		return nil
	})
	return hasBacklog, err
}

// IndexPages adds pages to the recall index for about timeLimit, and reports whether none remain. Only the goroutine that
// applies events may call it, between batches.
func (db *DB) IndexPages(timeLimit time.Duration) (isComplete bool, err error) {
	defer recoverAsCorruption(&err, debug.SetPanicOnFault(true))
	tx, err := db.bolt.Begin(true)
	if err != nil {
		return false, err
	}
	defer func() { _ = tx.Rollback() }()
	if key, _ := newView(tx).getBucket(unindexedBucket).Cursor().First(); key == nil {
		return true, nil // without a commit, which would sync the file
	}
	isComplete, err = indexThreads(tx, &db.analyzer, time.Now().Add(timeLimit))
	if err != nil {
		return false, err
	}
	if isComplete {
		db.analyzer = relevance.Analyzer{} // frees its cache
	}
	return isComplete, tx.Commit()
}

func indexThreads(tx *bolt.Tx, analyzer *relevance.Analyzer, deadline time.Time) (isComplete bool, err error) {
	v := newView(tx)
	unindexed := v.getBucket(unindexedBucket)
	for {
		key, value := unindexed.Cursor().First()
		if key == nil {
			return true, nil
		}
		agent := new(valueReader(value)).readString()
		hasMorePages, err := v.storeNextSegment(analyzer, string(key[:keySize]), agent)
		if err == nil && !hasMorePages {
			err = unindexed.Delete(key)
		}
		if err != nil || time.Now().After(deadline) {
			return false, err
		}
	}
}

// storeNextSegment replaces a thread's last segment if that is not full, and otherwise adds one.
func (v view) storeNextSegment(analyzer *relevance.Analyzer, sessionKey, agent string) (hasMorePages bool, err error) {
	threadKey := sessionKey + hashKey(agent)
	position := 0
	for _, value := range v.scanPrefix(segmentsBucket, threadKey) {
		if stored := decodeStoredSegment(value); stored.isFull {
			position = stored.endPosition
		}
	}
	pages := v.listPagesFrom(sessionKey, agent, position)
	if len(pages) == 0 {
		return false, nil
	}
	stored, pages := v.buildSegment(analyzer, agent, pages)
	return len(pages) > 0, v.getBucket(segmentsBucket).Put([]byte(threadKey+encodeUint(uint64(position))), stored.encode())
}

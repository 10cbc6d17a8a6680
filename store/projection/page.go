package projection

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
)

// A page holds the entries that one chunk added to one thread: a pageHeader, their compressed count and content, and a
// checksum.

var pageBuffers = sync.Pool{New: func() any { return new([]byte) }}

// pageHeader is the state that a page needs from the pages before it.
type pageHeader struct {
	sessionKey, agent string
	turn              int               // the thread's turn before the first entry
	toolsByCallID     map[string]string // for results whose calls are in an earlier page
}

func (h pageHeader) encodeHeader() []byte {
	header := appendString([]byte(h.sessionKey), h.agent)
	header = binary.AppendUvarint(header, uint64(h.turn))
	header = binary.AppendUvarint(header, uint64(len(h.toolsByCallID)))
	for callID, tool := range h.toolsByCallID {
		header = appendString(appendString(header, callID), tool)
	}
	return header
}

func decodePageHeader(page []byte) (header pageHeader, body []byte) {
	r := valueReader(page[keySize:])
	header = pageHeader{sessionKey: string(page[:keySize]), agent: r.readString(), turn: int(r.readUint()), toolsByCallID: map[string]string{}}
	for range r.readUint() {
		callID := r.readString()
		header.toolsByCallID[callID] = r.readString()
	}
	return header, r
}

type pageBody struct {
	compressed []byte // with its checksum
	filter     ngramFilter
	span       transcript.Span
}

func encodePageBody(entries []transcript.Entry) (body pageBody) {
	if len(entries) == 0 {
		return body
	}
	pooled := pageBuffers.Get().(*[]byte)
	defer pageBuffers.Put(pooled)
	buffer := binary.AppendUvarint((*pooled)[:0], uint64(len(entries)))
	for _, entry := range entries {
		buffer = appendEntry(buffer, entry)
		body.span = body.span.Include(entry.Time)
	}
	buffer = slices.Grow(buffer, s2.MaxEncodedLen(len(buffer)))
	compressed := s2.EncodeSnappy(buffer[len(buffer):cap(buffer)], buffer)
	body.compressed = append(make([]byte, 0, len(compressed)+crc32.Size), compressed...)
	body.compressed = binary.BigEndian.AppendUint32(body.compressed, crc32.ChecksumIEEE(compressed))
	buffer = buffer[:0]
	for _, entry := range entries {
		buffer = appendSearchable(buffer, entry)
	}
	body.filter = newNgramFilter(buffer)
	*pooled = buffer
	return body
}

// putPage stores a page, and indexes it by the position of its first entry and by time.
func (b *Batch) putPage(pageKey string, header pageHeader, body pageBody, position int) {
	b.putValue(pagesBucket, pageKey, append(header.encodeHeader(), body.compressed...))
	spanKey := encodeTime(body.span.Last) + pageKey
	b.putValue(threadsBucket, header.sessionKey+hashKey(header.agent)+encodeUint(uint64(position)), []byte(spanKey))
	b.putValue(spansBucket, spanKey, append([]byte(header.sessionKey+encodeTime(body.span.First)), body.filter...))
	b.markUnindexed(header.sessionKey, header.agent)
}

func appendEntry(buffer []byte, entry transcript.Entry) []byte {
	buffer = appendFlagged(buffer, uint64(max(0, entry.Time.UnixMilli())), entry.Failed)
	buffer = appendFlagged(buffer, uint64(entry.PrefaceSize), entry.Created)
	for _, field := range [...]string{
		string(entry.Kind), entry.Tool, string(entry.ToolClass), entry.CallID, entry.Text, entry.Old, entry.New,
		string(entry.EditScope), entry.Patch, string(entry.StopCause),
	} {
		buffer = appendString(buffer, field)
	}
	return buffer
}

// readEntry returns an entry whose strings share the reader's memory.
func (r *valueReader) readEntry() transcript.Entry {
	milliseconds, failed := r.readFlagged()
	prefaceSize, created := r.readFlagged()
	entry := transcript.Entry{
		Failed: failed, Created: created, PrefaceSize: int(prefaceSize), Kind: transcript.Kind(r.readSharedString()),
		Tool: r.readSharedString(), ToolClass: transcript.ToolClass(r.readSharedString()), CallID: r.readSharedString(),
		Text: r.readSharedString(), Old: r.readSharedString(), New: r.readSharedString(),
		EditScope: transcript.EditScope(r.readSharedString()), Patch: r.readSharedString(), StopCause: transcript.StopCause(r.readSharedString()),
	}
	if milliseconds > 0 {
		entry.Time = time.UnixMilli(int64(milliseconds)).UTC()
	}
	return entry
}

// decodeProvisionalEntry returns an entry that is valid only during the transaction.
func decodeProvisionalEntry(value []byte) transcript.Entry {
	r := valueReader(value)
	agent := r.readString()
	entry := r.readEntry()
	entry.Agent = agent
	return entry
}

// decodePage returns a page's entries with their turns.
func decodePage(page []byte) []store.Entry { return decodePageInto(new([]byte), page) }

// decodePageInto is decodePage for entries that are valid only until buffer is used again.
func decodePageInto(buffer *[]byte, page []byte) []store.Entry {
	header, body := decodePageHeader(page)
	compressed := body[:len(body)-crc32.Size]
	if crc32.ChecksumIEEE(compressed) != binary.BigEndian.Uint32(body[len(compressed):]) {
		panic("a page has the wrong checksum")
	}
	decompressed, err := s2.Decode(*buffer, compressed)
	if err != nil {
		panic(err)
	}
	*buffer = decompressed
	r := valueReader(decompressed)
	entries := make([]store.Entry, 0, r.readUint())
	for len(r) > 0 {
		entry := r.readEntry()
		entry.Agent = header.agent
		switch {
		case entry.StartsTurn():
			header.turn++
		case entry.Kind == transcript.ToolCall:
			header.toolsByCallID[entry.CallID] = entry.Tool
		}
		entries = append(entries, store.Entry{Entry: entry, Turn: header.turn})
	}
	for i := range entries { // in a second pass, because a result can precede its call
		if entries[i].Kind == transcript.ToolResult {
			entries[i].Tool = header.toolsByCallID[entries[i].CallID]
		}
	}
	return entries
}

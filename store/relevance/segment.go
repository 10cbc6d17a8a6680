package relevance

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"
	"time"
)

// Segment is the inverted index of consecutive messages of one thread. It is read in place, and consists of:
//
//	header    the numbers of messages, terms, tokens and texts: 4 bytes each
//	messages  for each, its position (4 bytes), its number of tokens (4) and its time in milliseconds (8)
//	terms     for each in ascending order, the Term (8) and the offset of its postings (4)
//	postings  for each term, varints: its numbers of messages, texts and occurrences, then for each of those messages
//	          the distance from the previous one and the number of occurrences
//
// Tokens and occurrences are counted with their Weight. Message 0 is the part of the previous segment's last message that is
// in this one, so that scores do not depend on where a thread is divided.
type Segment []byte

const (
	headerSize  = 16
	messageSize = 16
	termSize    = 12
)

type message struct {
	position, length int
	unixMilli        int64
}

type posting struct{ message, count int32 }

// termPostings is what a Builder has of one term. A term's rarity is measured in texts and not in messages, because a
// message can be in two segments.
type termPostings struct {
	list                      []posting
	textCount, lastTextNumber int
}

// Builder builds one Segment.
type Builder struct {
	analyzer   *Analyzer
	messages   []message
	postings   map[Term]*termPostings
	tokenCount int
	textCount  int
	tokens     []token // reused between calls
}

// NewBuilder returns an empty builder.
func NewBuilder(analyzer *Analyzer) *Builder {
	return &Builder{analyzer: analyzer, messages: []message{{}}, postings: map[Term]*termPostings{}}
}

// StartMessage ends the current message. position is how the caller finds the new one again.
func (b *Builder) StartMessage(position int, timestamp time.Time) {
	b.messages = append(b.messages, message{position: position, unixMilli: timestamp.UnixMilli()})
}

// Weight is how many occurrences each token of a text counts as.
type Weight int

// The weights. Commands and output repeat the same words often, and explain less than prose.
const (
	MachineText Weight = 1
	Prose       Weight = 3
)

// AddText adds text to the current message.
func (b *Builder) AddText(text string, weight Weight) {
	b.tokens = b.analyzer.appendTokens(b.tokens[:0], text)
	current := int32(len(b.messages) - 1)
	b.messages[current].length += int(weight) * len(b.tokens)
	b.tokenCount += int(weight) * len(b.tokens)
	b.textCount += min(len(b.tokens), 1)
	for _, t := range b.tokens {
		p := b.postings[t.term]
		if p == nil {
			p = &termPostings{}
			b.postings[t.term] = p
		}
		if p.lastTextNumber != b.textCount {
			p.lastTextNumber = b.textCount
			p.textCount++
		}
		if last := len(p.list) - 1; last >= 0 && p.list[last].message == current {
			p.list[last].count += int32(weight)
		} else {
			p.list = append(p.list, posting{current, int32(weight)})
		}
	}
}

// TokenCount is the number of tokens that have been added, each times its weight.
func (b *Builder) TokenCount() int { return b.tokenCount }

// Encode returns the segment.
func (b *Builder) Encode() Segment {
	order := binary.LittleEndian
	segment := make([]byte, 0, headerSize+messageSize*len(b.messages)+2*termSize*len(b.postings))
	for _, count := range []int{len(b.messages), len(b.postings), b.tokenCount, b.textCount} {
		segment = order.AppendUint32(segment, uint32(count))
	}
	for _, m := range b.messages {
		segment = order.AppendUint32(segment, uint32(m.position))
		segment = order.AppendUint32(segment, uint32(m.length))
		segment = order.AppendUint64(segment, uint64(m.unixMilli))
	}
	terms := make([]Term, 0, len(b.postings))
	for term := range b.postings {
		terms = append(terms, term)
	}
	slices.Sort(terms)
	var postings []byte
	for _, term := range terms {
		segment = order.AppendUint64(segment, uint64(term))
		segment = order.AppendUint32(segment, uint32(len(postings)))
		postings = appendPostings(postings, b.postings[term])
	}
	return append(segment, postings...)
}

func appendPostings(buffer []byte, postings *termPostings) []byte {
	list := postings.list
	var occurrenceCount, previous int32
	for _, p := range list {
		occurrenceCount += p.count
	}
	buffer = binary.AppendUvarint(buffer, uint64(len(list)))
	buffer = binary.AppendUvarint(buffer, uint64(postings.textCount))
	buffer = binary.AppendUvarint(buffer, uint64(occurrenceCount))
	for _, p := range list {
		buffer = binary.AppendUvarint(buffer, uint64(p.message-previous))
		buffer = binary.AppendUvarint(buffer, uint64(p.count))
		previous = p.message
	}
	return buffer
}

func (s Segment) readInt(offset int) int { return int(binary.LittleEndian.Uint32(s[offset:])) }

// getMessageCount does not count message 0.
func (s Segment) getMessageCount() int { return s.readInt(0) - 1 }

func (s Segment) getTokenCount() int { return s.readInt(8) }

func (s Segment) getTextCount() int { return s.readInt(12) }

func (s Segment) getMessage(index int) message {
	offset := headerSize + messageSize*index
	return message{s.readInt(offset), s.readInt(offset + 4), int64(binary.LittleEndian.Uint64(s[offset+8:]))}
}

// postingList is a term's postings in one segment.
type postingList struct {
	messageCount, textCount, occurrenceCount int
	encoded                                  []byte
}

// findPostings returns an empty list if the segment does not have the term.
func (s Segment) findPostings(term Term) (list postingList) {
	termCount := s.readInt(4)
	terms := s[headerSize+messageSize*s.readInt(0):]
	index, found := sort.Find(termCount, func(i int) int {
		return cmp.Compare(term, Term(binary.LittleEndian.Uint64(terms[termSize*i:])))
	})
	if found {
		list.encoded = terms[termSize*termCount+terms.readInt(termSize*index+8):]
		list.messageCount = list.readVarint()
		list.textCount = list.readVarint()
		list.occurrenceCount = list.readVarint()
	}
	return list
}

func (l *postingList) readVarint() int {
	if first := l.encoded[0]; first < 0x80 { // nearly all distances and counts
		l.encoded = l.encoded[1:]
		return int(first)
	}
	value, size := binary.Uvarint(l.encoded)
	l.encoded = l.encoded[size:]
	return int(value)
}

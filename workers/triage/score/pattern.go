package score

import (
	"encoding/binary"
	"math/bits"
)

// pattern is one line of a cue file.
type pattern struct {
	cue                                    cue
	opensSentence, opensClause, endsClause bool
	slots                                  []slot
}

// slot is one step of a pattern: any of its phrases, after at most gap other tokens.
type slot struct {
	phrases      []phrase
	gap          int
	isNegative   bool   // none of the phrases may come next
	prefixFilter uint64 // a Bloom filter: the hashPrefix of every phrase
}

// phrase is a sequence of normalized tokens.
type phrase struct {
	head, mask uint64 // the first eight bytes, to compare at once
	text       string
	isPrefix   bool // the last word of text is a prefix
	isSuffix   bool // text is a suffix of one word
}

func newPhrase(text string, isPrefix, isSuffix bool) phrase {
	ph := phrase{text: text, isPrefix: isPrefix, isSuffix: isSuffix}
	for i := 0; i < min(len(text), 8) && !isSuffix; i++ {
		ph.head |= uint64(text[i]) << (8 * i)
		ph.mask |= 0xff << (8 * i)
	}
	return ph
}

func (s *slot) setPhrases(phrases []phrase) {
	s.phrases = phrases
	for i := range phrases {
		if phrases[i].mask < 0xffff {
			s.prefixFilter = ^uint64(0)
		}
		s.prefixFilter |= hashPrefix(phrases[i].head)
	}
}

// hashPrefix hashes two bytes into one bit.
func hashPrefix(head uint64) uint64 { return 1 << (uint32(uint16(head)) * 2654435761 >> 26) }

// match returns where the slots end when matched from text[offset], or -1.
func (p *pattern) match(slots []slot, text []byte, offset int) int {
	if len(slots) == 0 {
		if p.endsClause && offset < len(text) && !isClauseBreak(text[offset]) {
			return -1
		}
		return offset
	}
	s := &slots[0]
	for gap, from := s.gap, offset; ; gap, from = gap-1, findTokenEnd(text, from) {
		head := loadHead(text, from)
		for i := 0; i < len(s.phrases) && s.prefixFilter&hashPrefix(head) != 0; i++ {
			ph := &s.phrases[i]
			if head&ph.mask != ph.head {
				continue
			}
			end := ph.matchAt(text, from)
			if end < 0 {
				continue
			}
			if s.isNegative {
				return -1
			}
			if end = p.match(slots[1:], text, end); end >= 0 {
				return end
			}
		}
		if gap == 0 || from == len(text) {
			break
		}
	}
	if s.isNegative {
		return p.match(slots[1:], text, offset)
	}
	return -1
}

// matchAt returns where a phrase whose head is at text[offset] ends, or -1 if the rest differs.
func (ph *phrase) matchAt(text []byte, offset int) int {
	if ph.isSuffix && offset < len(text) {
		offset = max(offset, findTokenEnd(text, offset)-len(ph.text))
	}
	end := offset + len(ph.text)
	if (len(ph.text) > 8 || ph.isSuffix) && (end > len(text) || string(text[offset:end]) != ph.text) {
		return -1
	}
	if ph.isPrefix {
		return findTokenEnd(text, end)
	}
	return end
}

// loadHead returns the eight bytes at text[offset], with zeros past the end.
func loadHead(text []byte, offset int) (head uint64) {
	if offset+8 <= len(text) {
		return binary.LittleEndian.Uint64(text[offset:])
	}
	for i, c := range text[offset:] {
		head |= uint64(c) << (8 * i)
	}
	return head
}

// findTokenEnd returns the index after the first space in text[offset:]. Normalized text ends with one.
func findTokenEnd(text []byte, offset int) int {
	const ones = 0x0101010101010101
	for ; offset < len(text); offset += 8 {
		x := loadHead(text, offset) ^ ones*' '
		if spaces := (x - ones) &^ x & (ones << 7); spaces != 0 {
			return offset + bits.TrailingZeros64(spaces)/8 + 1
		}
	}
	return len(text)
}

func isClauseBreak(c byte) bool { return c == ',' || c == ';' || c == ':' }

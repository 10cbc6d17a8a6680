package projection

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"github.com/hookwake/hookwake/events/transcript"
)

// A uint64 is treated as eight lanes of one byte. Multiplying a byte by lowBits repeats it in every lane.
const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// appendSearchable appends the case-folded fields of an entry that a search covers.
func appendSearchable(buffer []byte, entry transcript.Entry) []byte {
	for _, field := range [...]string{entry.Text, entry.Old, entry.New} {
		buffer = append(appendCaseFolded(buffer, field), ' ')
	}
	return buffer
}

// appendCaseFolded appends text in lower case, with control characters as spaces and ’ as '. Each character stays one
// character, so a character index in the result is also one in text.
func appendCaseFolded(buffer []byte, text string) []byte {
	buffer = slices.Grow(buffer, len(text))
	for rest := unsafe.Slice(unsafe.StringData(text), len(text)); len(rest) > 0; {
		if len(rest) >= 8 {
			lanes := binary.LittleEndian.Uint64(rest)
			if lanes&highBits == 0 {
				buffer = binary.LittleEndian.AppendUint64(buffer, foldASCIILanes(lanes))
				rest = rest[8:]
				continue
			}
			// Only the lanes before the first non-ASCII byte are kept.
			asciiCount := bits.TrailingZeros64(lanes&highBits) / 8
			buffer = binary.LittleEndian.AppendUint64(buffer, foldASCIILanes(lanes&^highBits))[:len(buffer)+asciiCount]
			rest = rest[asciiCount:]
		}
		character, size := utf8.DecodeRune(rest)
		buffer = utf8.AppendRune(buffer, foldRune(character))
		rest = rest[size:]
	}
	return buffer
}

func foldRune(character rune) rune {
	switch {
	case character < utf8.RuneSelf:
		return rune(byte(foldASCIILanes(uint64(character))))
	case character == '’', character == '‘':
		return '\''
	case character >= 0x2190 && character < 0x2460, character >= 0x2500 && character < 0x2c00, character >= 0x2e00 && character < 0xa640:
		return character // arrows, box drawing and CJK are common and have no case, and the tables are slow
	}
	return unicode.ToLower(unicode.ToUpper(character))
}

// foldASCIILanes folds eight ASCII characters at once.
//
// Adding 0x80-c to a lane sets its high bit exactly if the lane is at least c. No lane exceeds 0x7f, so the sum never
// carries into the next lane.
func foldASCIILanes(lanes uint64) uint64 {
	atLeastA := lanes + (0x80-'A')*lowBits
	afterZ := lanes + (0x80-'Z'-1)*lowBits
	atLeastSpace := lanes + (0x80-' ')*lowBits
	lanes |= (atLeastA &^ afterZ & highBits) >> 2 // 0x80>>2 is the bit that makes a letter lower case
	isControl := (^atLeastSpace & highBits) >> 7  // 1 in each lane below ' '
	return lanes&^(isControl*0xff) | isControl*' '
}

// ngramFilter is a Bloom filter with one hash function over every ngramSize bytes of a page's case-folded text. It lets
// a search skip most pages without decompressing them. Its size in bits is a power of two.
type ngramFilter []byte

const (
	ngramSize   = 4
	minHashBits = 9
	maxHashBits = 17
)

var filterBuffers = sync.Pool{New: func() any { return new([1 << maxHashBits]byte) }}

// hashNgram is Fibonacci hashing: it multiplies by 2^32 divided by the golden ratio, and keeps the top hashBits bits.
func hashNgram(text []byte, hashBits int) uint32 {
	const goldenRatio = 0x9e3779b1
	// The mask changes nothing, but spares the compiler's check for a shift of 32 or more.
	return binary.LittleEndian.Uint32(text) * goldenRatio >> (uint(32-hashBits) & 31)
}

func newNgramFilter(folded []byte) ngramFilter {
	hashBits := min(max(bits.Len(uint(len(folded))), minHashBits), maxHashBits)
	// Each bit takes a byte at first, since a plain store is much faster than setting a bit.
	bytePerBit := filterBuffers.Get().(*[1 << maxHashBits]byte)
	defer filterBuffers.Put(bytePerBit)
	clear(bytePerBit[:1<<hashBits])
	for ; len(folded) >= ngramSize; folded = folded[1:] {
		bytePerBit[hashNgram(folded, hashBits)&(1<<maxHashBits-1)] = 1 // the mask removes the bounds check
	}
	filter := make(ngramFilter, 1<<hashBits/8)
	for i := range filter {
		filter[i] = packLanes(binary.LittleEndian.Uint64(bytePerBit[8*i:]))
	}
	return filter
}

// packLanes turns eight lanes of 0 or 1 into the bits of a byte. The multiplier shifts lane i to bit 56+i, and no two
// of its partial products share a bit, so nothing carries.
func packLanes(lanes uint64) byte { return byte(lanes * 0x0102040810204080 >> 56) }

// mayContain reports false only if the page does not contain the term.
func (f ngramFilter) mayContain(term []byte) bool {
	hashBits := bits.Len(uint(len(f)*8)) - 1
	for ; len(term) >= ngramSize; term = term[1:] {
		bit := hashNgram(term, hashBits)
		if f[bit/8]&(1<<(bit%8)) == 0 {
			return false
		}
	}
	return true
}

package projection

import (
	"encoding/binary"
	"encoding/json"
	"strings"
	"time"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/hookwake/hookwake/events/plain"
)

// keySize is the size of each fixed part of a key: a hash, a sequence or a time.
const keySize = 8

// encodeJSON and decodeJSON handle values that only this package writes, so a failure means corruption.
func encodeJSON[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

func decodeJSON[T any](data []byte) (value T) {
	if data != nil {
		if err := json.Unmarshal(data, &value); err != nil {
			panic(err)
		}
	}
	return value
}

// hashKey returns the fixed-size key for a name.
func hashKey(name string) string { return encodeUint(xxhash.Sum64String(name)) }

// encodeUint returns a key that sorts by n.
func encodeUint(n uint64) string {
	var key [keySize]byte
	binary.BigEndian.PutUint64(key[:], n)
	return string(key[:])
}

func decodeUint[T string | []byte](key T, offset int) uint64 {
	return binary.BigEndian.Uint64([]byte(key[offset : offset+keySize]))
}

// encodeTime returns a key that sorts by time. Unknown times come first.
func encodeTime(t time.Time) string { return encodeUint(uint64(max(0, t.UnixMilli()))) }

func decodeTime(key []byte, offset int) time.Time {
	return time.UnixMilli(int64(decodeUint(key, offset)))
}

// appendFlagged appends a number with a flag in its lowest bit.
func appendFlagged(buffer []byte, n uint64, flag bool) []byte {
	n <<= 1
	if flag {
		n |= 1
	}
	return binary.AppendUvarint(buffer, n)
}

func appendString(buffer []byte, text string) []byte {
	return append(binary.AppendUvarint(buffer, uint64(len(text))), text...)
}

// valueReader reads what binary.AppendUvarint, appendFlagged and appendString wrote.
type valueReader []byte

func (r *valueReader) readUint() uint64 {
	value, size := binary.Uvarint(*r)
	if size <= 0 {
		panic("a stored value is truncated")
	}
	*r = (*r)[size:]
	return value
}

func (r *valueReader) readFlagged() (n uint64, flag bool) {
	value := r.readUint()
	return value >> 1, value&1 == 1
}

func (r *valueReader) readBytes() []byte {
	size := r.readUint()
	value := (*r)[:size]
	*r = (*r)[size:]
	return value
}

func (r *valueReader) readString() string { return string(r.readBytes()) }

// readSharedString returns a string that is valid only as long as the reader's memory.
func (r *valueReader) readSharedString() string {
	value := r.readBytes()
	return unsafe.String(unsafe.SliceData(value), len(value))
}

// truncateText returns a copy of text's first characters, which does not keep a whole chunk in memory.
func truncateText(text string, maxLength int) string {
	return strings.Clone(plain.Truncate(text, maxLength, "…"))
}

// setMapValue writes to a map that JSON may have left nil.
func setMapValue[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

// appendBounded appends item, and drops the oldest items beyond maxCount.
func appendBounded[T any](items []T, item T, maxCount int) []T {
	return append(items[max(0, len(items)-maxCount+1):], item)
}

// applyLimit returns the first limit items, or all if limit is 0.
func applyLimit[T any](items []T, limit int) []T {
	if limit > 0 && limit < len(items) {
		return items[:limit]
	}
	return items
}

func maxTime(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

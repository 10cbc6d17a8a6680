package broker

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"iter"
	"os"

	"github.com/minio/highwayhash"
)

// A block file of nats-server is a sequence of records, with integers in little-endian order:
//
//	length(4) seq(8) timestamp(8) subjectLength(2) subject [headerLength(4) header] data checksum(8)
//
// The checksum is a HighwayHash of seq, timestamp, subject, header and data, keyed by the stream's name and the
// block's index. The tests compare this with the files that the linked server writes and reads.
const (
	recordHeaderSize = 22
	checksumSize     = 8
	emptyRecordSize  = recordHeaderSize + checksumSize

	hasHeaderBit = 1 << 31 // in length
	erasedBit    = 1 << 63 // in seq: the record only reserves its sequence
	tombstoneBit = 1 << 62 // in seq: the record deletes the message with that sequence, in this block or an earlier one
)

var errCompressedBlock = errors.New("the block is compressed; set the stream's compression to none")

type recordKind int

const (
	messageRecord recordKind = iota
	erasedRecord
	tombstoneRecord
	corruptRecord // the bytes between two valid records
)

type record struct {
	kind  recordKind
	seq   uint64 // of a corrupt record: the sequence that its header claims, if its length is also plausible, or else 0
	bytes []byte
}

// block identifies a block file.
type block struct {
	path   string
	stream string
	index  int
}

// blockContent is a block file in memory.
type blockContent struct {
	data   []byte
	digest hash.Hash64
}

// read reads the block into buffer.
func (b block) read(buffer *bytes.Buffer) (blockContent, error) {
	file, err := os.Open(b.path)
	if err != nil {
		return blockContent{}, err
	}
	defer file.Close()
	buffer.Reset()
	if info, err := file.Stat(); err == nil {
		buffer.Grow(int(info.Size()) + bytes.MinRead)
	}
	if _, err := buffer.ReadFrom(file); err != nil {
		return blockContent{}, err
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%s-%d", b.stream, b.index))
	digest, err := highwayhash.New64(key[:])
	if err != nil {
		return blockContent{}, err
	}
	content := blockContent{data: buffer.Bytes(), digest: digest}
	if _, valid := content.parseRecord(0); !valid && bytes.HasPrefix(content.data, []byte("cmp\x01")) {
		return blockContent{}, fmt.Errorf("%s: %w", b.path, errCompressedBlock)
	}
	return content, nil
}

// records yields every byte of the block, as valid and corrupt records.
func (c blockContent) records() iter.Seq[record] {
	return func(yield func(record) bool) {
		for offset := 0; offset < len(c.data); {
			next, valid := c.parseRecord(offset)
			if !valid {
				next = newCorruptRecord(c.data[offset:c.findValidRecord(offset+1)])
			}
			if !yield(next) {
				return
			}
			offset += len(next.bytes)
		}
	}
}

func (c blockContent) parseRecord(offset int) (parsed record, valid bool) {
	data := c.data[offset:]
	if len(data) < emptyRecordSize {
		return record{}, false
	}
	lengthField := binary.LittleEndian.Uint32(data)
	length := int(lengthField &^ hasHeaderBit)
	subjectEnd := recordHeaderSize + int(binary.LittleEndian.Uint16(data[20:]))
	bodyStart := subjectEnd
	if lengthField&hasHeaderBit != 0 {
		bodyStart += 4
	}
	if length > len(data) || length < bodyStart+checksumSize {
		return record{}, false
	}
	c.digest.Reset()
	c.digest.Write(data[4:20])
	c.digest.Write(data[recordHeaderSize:subjectEnd])
	c.digest.Write(data[bodyStart : length-checksumSize])
	if c.digest.Sum64() != binary.LittleEndian.Uint64(data[length-checksumSize:]) {
		return record{}, false
	}
	seqField := binary.LittleEndian.Uint64(data[4:])
	parsed = record{kind: messageRecord, seq: seqField &^ (erasedBit | tombstoneBit), bytes: data[:length]}
	switch {
	case seqField&tombstoneBit != 0:
		parsed.kind = tombstoneRecord
	case seqField&erasedBit != 0 || seqField == 0:
		parsed.kind = erasedRecord
	}
	return parsed, true
}

// findValidRecord returns the offset of the first valid message or tombstone at or after offset, or the block's length.
func (c blockContent) findValidRecord(offset int) int {
	for ; offset+emptyRecordSize <= len(c.data); offset++ {
		// Hashing at every offset would take quadratic time.
		isEmpty := binary.LittleEndian.Uint32(c.data[offset:]) == emptyRecordSize
		if !isEmpty && !bytes.HasPrefix(c.data[offset+recordHeaderSize:], []byte("hookwake.")) {
			continue
		}
		if _, valid := c.parseRecord(offset); valid {
			return offset
		}
	}
	return len(c.data)
}

func newCorruptRecord(data []byte) record {
	corrupt := record{kind: corruptRecord, bytes: data}
	if len(data) > emptyRecordSize && int(binary.LittleEndian.Uint32(data)&^hasHeaderBit) == len(data) {
		corrupt.seq = binary.LittleEndian.Uint64(data[4:])
	}
	return corrupt
}

// appendErasedRecord appends a record that keeps the server from assigning seq again.
func (c blockContent) appendErasedRecord(to []byte, seq uint64) []byte {
	var header [recordHeaderSize]byte
	binary.LittleEndian.PutUint32(header[:], emptyRecordSize)
	binary.LittleEndian.PutUint64(header[4:], seq|erasedBit)
	c.digest.Reset()
	c.digest.Write(header[4:20])
	return binary.LittleEndian.AppendUint64(append(to, header[:]...), c.digest.Sum64())
}

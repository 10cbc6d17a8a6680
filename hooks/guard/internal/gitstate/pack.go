package gitstate

import (
	"cmp"
	"crypto/sha1"
	"encoding/binary"
	"io"
	"math"
	"os"
	"sort"
)

// The layout of a version 2 pack index and of a pack's entries, from gitformat-pack(5).
const (
	packIndexHeader = "\xfftOc\x00\x00\x00\x02"
	fanoutSize      = 256 * 4
	idTableOffset   = int64(len(packIndexHeader) + fanoutSize)
	largeOffsetFlag = 1 << 31
	offsetDeltaType = 6
	idDeltaType     = 7
	maxDeltaDepth   = 250
)

type pack struct {
	index, data *os.File
	objectCount int
	objects     map[int64]object // by offset, since deltas share their bases
}

// openPack opens name.idx and name.pack.
func openPack(name string) (*pack, bool) {
	p := &pack{objects: map[int64]object{}}
	p.index, _ = os.Open(name + ".idx") // reading a nil file fails below
	p.data, _ = os.Open(name + ".pack")
	if p.data == nil || string(readAt(p.index, 0, len(packIndexHeader))) != packIndexHeader {
		p.close()
		return nil, false
	}
	p.objectCount = int(binary.BigEndian.Uint32(readAt(p.index, idTableOffset-4, 4)))
	return p, true
}

func (p *pack) close() {
	_ = p.index.Close() // both are read-only
	_ = p.data.Close()
}

// findPosition returns the position in the index of the first id that does not sort before prefix.
func (p *pack) findPosition(prefix string) int {
	return sort.Search(p.objectCount, func(position int) bool { return p.readID(position) >= prefix })
}

func (p *pack) readID(position int) string {
	if position >= p.objectCount {
		return ""
	}
	return encodeID(readAt(p.index, idTableOffset+int64(position)*sha1.Size, sha1.Size))
}

func (p *pack) readOffset(position int) int64 {
	table := idTableOffset + int64(p.objectCount)*(sha1.Size+4) // after the ids and their checksums
	offset := int64(binary.BigEndian.Uint32(readAt(p.index, table+int64(position)*4, 4)))
	if offset < largeOffsetFlag {
		return offset
	}
	return int64(binary.BigEndian.Uint64(readAt(p.index, table+int64(p.objectCount)*4+(offset-largeOffsetFlag)*8, 8)))
}

// readAt returns size bytes, which are zero where file cannot be read.
func readAt(file *os.File, offset int64, size int) []byte {
	data := make([]byte, size)
	_, _ = file.ReadAt(data, offset) // zeros match no id and start no entry
	return data
}

// readPacked returns the object at offset, with its deltas applied.
func (s *objectStore) readPacked(p *pack, offset int64, depth int) (object, bool) {
	if cached, found := p.objects[offset]; found {
		return cached, true
	}
	if offset <= 0 || depth > maxDeltaDepth {
		return object{}, false
	}
	const maxHeaderSize = 2*binary.MaxVarintLen64 + sha1.Size
	header := readAt(p.data, offset, maxHeaderSize)
	entryType := header[0] >> 4 & 7
	_, size := binary.Uvarint(header) // the type and the inflated size
	if size <= 0 {
		return object{}, false
	}
	var baseOffset int64
	switch entryType {
	case offsetDeltaType:
		distance, length := decodeOffset(header[size:])
		baseOffset = offset - int64(distance)
		size += length
	case idDeltaType:
		id := encodeID(header[size:])
		if position := p.findPosition(id); p.readID(position) == id {
			baseOffset = p.readOffset(position)
		}
		size += sha1.Size
	}
	data, ok := s.inflate(io.NewSectionReader(p.data, offset+int64(size), math.MaxInt32))
	result := object{[...]string{1: "commit", 2: "tree", 3: "blob", 4: "tag", 7: ""}[entryType], data}
	if ok && entryType >= offsetDeltaType {
		result, ok = s.readPacked(p, baseOffset, depth+1)
		if ok {
			result.data, ok = applyDelta(result.data, data)
			s.inflatedBytes += len(result.data)
		}
	}
	if ok {
		p.objects[offset] = result
	}
	return result, ok
}

// decodeOffset decodes git's big-endian variable-length integer. The size is 0 if data does not start with one.
func decodeOffset(data []byte) (value, size int) {
	const maxSize = 8
	value = -1
	for i, b := range data[:min(len(data), maxSize)] {
		value = (value+1)<<7 | int(b&0x7f)
		if b&0x80 == 0 {
			return value, i + 1
		}
	}
	return 0, 0
}

// applyDelta runs the instructions in delta, each of which copies a range of base or inserts literal bytes.
func applyDelta(base, delta []byte) ([]byte, bool) {
	const copyFlag, defaultCopySize = 0x80, 0x10000
	var sizes [2]uint64 // of base and of the result
	for i := range sizes {
		value, length := binary.Uvarint(delta)
		if length <= 0 || value > maxFileSize {
			return nil, false
		}
		sizes[i], delta = value, delta[length:]
	}
	var result []byte
	for len(delta) > 0 && uint64(len(result)) < sizes[1] {
		instruction := int(delta[0])
		delta = delta[1:]
		if instruction < copyFlag {
			length := min(instruction, len(delta))
			result = append(result, delta[:length]...)
			delta = delta[length:]
			continue
		}
		var operands [8]byte // each flag bit says that one byte of the offset or the size is present
		for bit := range 7 {
			if instruction&(1<<bit) != 0 && len(delta) > 0 {
				operands[bit], delta = delta[0], delta[1:]
			}
		}
		start := uint64(binary.LittleEndian.Uint32(operands[:]))
		end := start + uint64(cmp.Or(binary.LittleEndian.Uint32(operands[4:]), defaultCopySize))
		if end > uint64(len(base)) {
			return nil, false
		}
		result = append(result, base[start:end]...)
	}
	return result, len(delta) == 0 && sizes == [2]uint64{uint64(len(base)), uint64(len(result))}
}

package checkout

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// The value types of a reftable record.
const (
	refDeleted = iota
	refObject
	refPeeledObject
	refSymbolic
)

// tablePrefixSize is how much of a table is read. Root refs such as HEAD sort before "refs/", so they are at its start.
const tablePrefixSize = 4096

// ReadRootRef looks up a ref such as HEAD in gitDir's reftable stack. target is empty unless the ref is symbolic.
func ReadRootRef(gitDir, name string) (target string, exists bool) {
	dir := filepath.Join(gitDir, "reftable")
	for _, table := range slices.Backward(strings.Fields(readTrimmedFile(filepath.Join(dir, "tables.list")))) {
		if valueType, target, found := findRefRecord(readTablePrefix(filepath.Join(dir, table)), name); found {
			return target, valueType != refDeleted
		}
	}
	return "", false
}

func readTablePrefix(path string) []byte {
	fd, err := syscall.Open(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer syscall.Close(fd)
	prefix := make([]byte, tablePrefixSize)
	size, _ := syscall.Pread(fd, prefix, 0)
	return prefix[:max(size, 0)]
}

// findRefRecord searches the first block of a table, in the format of git's Documentation/technical/reftable.
func findRefRecord(table []byte, name string) (valueType int, target string, found bool) {
	const version1HeaderSize, version2HeaderSize, blockHeaderSize = 24, 28, 4
	if len(table) < version2HeaderSize+blockHeaderSize || string(table[:4]) != "REFT" {
		return 0, "", false
	}
	offset, idSize := version1HeaderSize, 20
	if table[4] == 2 {
		offset = version2HeaderSize
		if string(table[version1HeaderSize:offset]) == "s256" {
			idSize = 32
		}
	}
	// The block's length includes the file's header. It ends with three bytes for each restart point, and their count.
	end := int(binary.BigEndian.Uint32(table[offset:]) & 0xffffff)
	if table[offset] != 'r' || end < offset+blockHeaderSize {
		return 0, "", false
	}
	if end <= len(table) {
		end -= 2 + 3*int(binary.BigEndian.Uint16(table[end-2:]))
	}
	offset += blockHeaderSize
	records := recordReader(table[offset:max(offset, min(end, len(table)))])
	for key := ""; len(records) > 0 && key < name; {
		prefixSize := min(records.readVarint(), len(key))
		suffixAndType := records.readVarint()
		key = key[:prefixSize] + records.readString(suffixAndType>>3)
		records.readVarint() // the update index
		valueType = suffixAndType & 7
		target = ""
		switch valueType {
		case refObject, refPeeledObject:
			records.readString(valueType * idSize)
		case refSymbolic:
			target = records.readString(records.readVarint())
		}
		if key == name {
			return valueType, target, true
		}
	}
	return 0, "", false
}

// recordReader consumes a block. Past its end it returns zero values.
type recordReader []byte

func (r *recordReader) readString(size int) string {
	size = min(size, len(*r))
	text := string((*r)[:size])
	*r = (*r)[size:]
	return text
}

// readVarint reads git's offset encoding, which differs from binary.Uvarint. It saturates, since only sizes are used.
func (r *recordReader) readVarint() int {
	value := -1
	for len(*r) > 0 {
		b := (*r)[0]
		*r = (*r)[1:]
		value = min((value+1)<<7|int(b&0x7f), 1<<20)
		if b&0x80 == 0 {
			break
		}
	}
	return max(value, 0)
}

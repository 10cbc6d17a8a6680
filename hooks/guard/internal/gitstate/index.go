package gitstate

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"os"
	"path"
	"strconv"
	"strings"
	"time"
)

// The layout of an index, from gitformat-index(5).
const (
	headerSize      = 12
	mtimeOffset     = 8
	modeOffset      = 24
	sizeOffset      = 36
	objectOffset    = 40
	flagsOffset     = objectOffset + sha1.Size
	nameOffset      = flagsOffset + 2
	extendedFlag    = 0x4000
	mergeStageFlags = 0x3000
	submoduleMode   = 0o160000
	maxNameLength   = 4096
)

type index struct {
	isReadable  bool
	modTime     time.Time
	entries     map[string]indexEntry // by path
	directories map[string]bool       // built on first use
	trees       map[string]string     // the cached id of the tree that a directory's entries form; the root is "."
}

type indexEntry struct {
	modTime     time.Time
	size        uint32
	object      string
	isSubmodule bool
	hasConflict bool
}

func (r *Repository) loadIndex() *index {
	if r.index != nil {
		return r.index
	}
	r.index = &index{entries: map[string]indexEntry{}, trees: map[string]string{}}
	info, err := os.Stat(r.gitDir + "/index")
	if err != nil {
		r.index.isReadable = os.IsNotExist(err) // a new repository has none
		return r.index
	}
	r.index.modTime = info.ModTime()
	data, ok := readFile(r.gitDir + "/index")
	r.index.isReadable = ok && !strings.Contains(readText(r.commonDir+"/config"), "objectformat = sha256") && r.index.parse(data)
	return r.index
}

// parse reads versions 2 to 4, and reports whether data is a complete index.
func (x *index) parse(data []byte) bool {
	if len(data) < headerSize+sha1.Size || string(data[:4]) != "DIRC" {
		return false
	}
	version := binary.BigEndian.Uint32(data[4:])
	entryCount := binary.BigEndian.Uint32(data[8:])
	if version < 2 || version > 4 {
		return false
	}
	data = data[headerSize : len(data)-sha1.Size]
	name := ""
	for range entryCount {
		var size int
		name, size = parseEntryName(data, version, name)
		if size == 0 {
			return false
		}
		x.entries[name] = indexEntry{
			modTime:     time.Unix(int64(binary.BigEndian.Uint32(data[mtimeOffset:])), int64(binary.BigEndian.Uint32(data[mtimeOffset+4:]))),
			size:        binary.BigEndian.Uint32(data[sizeOffset:]),
			object:      encodeID(data[objectOffset:]),
			isSubmodule: binary.BigEndian.Uint32(data[modeOffset:]) == submoduleMode,
			hasConflict: binary.BigEndian.Uint16(data[flagsOffset:])&mergeStageFlags != 0,
		}
		data = data[size:]
	}
	return x.parseExtensions(data)
}

// parseEntryName returns the path and the size of the entry that starts data. The size is 0 if the entry is malformed.
func parseEntryName(data []byte, version uint32, previous string) (name string, size int) {
	start := nameOffset
	if len(data) > start && binary.BigEndian.Uint16(data[flagsOffset:])&extendedFlag != 0 {
		start += 2
	}
	prefix := ""
	if version == 4 { // a name starts with the number of bytes to remove from the previous one
		removed, length := decodeOffset(data[min(start, len(data)):])
		if length == 0 || removed > len(previous) {
			return "", 0
		}
		start += length
		prefix = previous[:len(previous)-removed]
	}
	length := bytes.IndexByte(data[min(start, len(data)):], 0)
	size = start + length + 1
	if version < 4 {
		size = (size + 7) &^ 7
	}
	if length < 0 || size > len(data) || len(prefix)+length > maxNameLength {
		return "", 0
	}
	return prefix + string(data[start:start+length]), size
}

func (x *index) parseExtensions(data []byte) bool {
	const extensionHeaderSize = 8
	for len(data) >= extensionHeaderSize {
		signature := string(data[:4])
		size := int64(binary.BigEndian.Uint32(data[4:]))
		data = data[extensionHeaderSize:]
		if size > int64(len(data)) || signature == "link" { // a split index keeps its entries in another file
			return false
		}
		if signature == "TREE" {
			x.parseCachedTree(data[:size], ".")
		}
		data = data[size:]
	}
	return true
}

// parseCachedTree reads the directory that starts data, with those below it, and returns the rest of data. A directory is
// "NAME\0ENTRIES SUBDIRECTORIES\n", and its id unless ENTRIES is negative.
func (x *index) parseCachedTree(data []byte, parent string) []byte {
	name, data, _ := bytes.Cut(data, []byte{0})
	counts, data, found := bytes.Cut(data, []byte("\n"))
	entryCount, subdirectories, _ := strings.Cut(string(counts), " ")
	subdirectoryCount, err := strconv.Atoi(subdirectories)
	dir := path.Join(parent, string(name))
	isValid := !strings.HasPrefix(entryCount, "-")
	if !found || err != nil || len(dir) > maxNameLength || isValid && len(data) < sha1.Size {
		return nil
	}
	if isValid {
		x.trees[dir] = encodeID(data)
		data = data[sha1.Size:]
	}
	for ; subdirectoryCount > 0 && len(data) > 0; subdirectoryCount-- {
		data = x.parseCachedTree(data, dir)
	}
	return data
}

// HasConflicts reports whether a merge has left unmerged paths.
func (r *Repository) HasConflicts() bool {
	for _, entry := range r.loadIndex().entries {
		if entry.hasConflict {
			return true
		}
	}
	return false
}

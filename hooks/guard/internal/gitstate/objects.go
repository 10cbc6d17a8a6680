package gitstate

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// Past either limit every object counts as unreadable. A read is a lookup in one pack, or one zlib stream.
const (
	maxObjectReads   = 10_000
	maxInflatedBytes = 64 << 20
)

// objectStore reads loose and packed objects by their SHA-1 id in hexadecimal. It does not follow alternates.
type objectStore struct {
	dir           string
	packs         []*pack
	arePacksOpen  bool
	readCount     int
	inflatedBytes int
	input         *bufio.Reader
	inflater      io.ReadCloser
}

type object struct {
	kind string
	data []byte
}

func (s *objectStore) readObject(id string) (object, bool) {
	if len(id) != 2*sha1.Size || !isHexadecimal(id) {
		return object{}, false
	}
	if file, err := os.Open(s.dir + "/" + id[:2] + "/" + id[2:]); err == nil {
		defer file.Close()
		content, ok := s.inflate(file)
		header, data, _ := bytes.Cut(content, []byte{0})
		kind, _, _ := strings.Cut(string(header), " ")
		return object{kind, data}, ok
	}
	for i, p := range s.openPacks() {
		if !s.consumeRead() {
			break
		}
		if position := p.findPosition(id); p.readID(position) == id {
			s.packs[0], s.packs[i] = p, s.packs[0] // related objects are usually in one pack
			return s.readPacked(p, p.readOffset(position), 0)
		}
	}
	return object{}, false
}

// expandID returns the id of the only object that starts with prefix, or "".
func (s *objectStore) expandID(prefix string) string {
	const minPrefixLength = 4
	if len(prefix) < minPrefixLength || len(prefix) > 2*sha1.Size || !isHexadecimal(prefix) {
		return ""
	}
	var candidates []string
	entries, _ := os.ReadDir(s.dir + "/" + prefix[:2]) // absent if no loose object starts so
	for _, entry := range entries {
		candidates = append(candidates, prefix[:2]+entry.Name())
	}
	for _, p := range s.openPacks() {
		position := p.findPosition(prefix)
		candidates = append(candidates, p.readID(position), p.readID(position+1))
	}
	id := ""
	for _, candidate := range candidates {
		if !strings.HasPrefix(candidate, prefix) {
			continue
		}
		if id != "" && id != candidate {
			return ""
		}
		id = candidate
	}
	return id
}

func (s *objectStore) openPacks() []*pack {
	if s.arePacksOpen {
		return s.packs
	}
	const maxPacks = 100
	s.arePacksOpen = true
	entries, _ := os.ReadDir(s.dir + "/pack") // absent before the first pack
	for _, entry := range entries {
		if name, isIndex := strings.CutSuffix(entry.Name(), ".idx"); isIndex && len(s.packs) < maxPacks {
			if p, ok := openPack(filepath.Join(s.dir, "pack", name)); ok {
				s.packs = append(s.packs, p)
			}
		}
	}
	return s.packs
}

// inflate returns the content of the zlib stream that starts source.
func (s *objectStore) inflate(source io.Reader) ([]byte, bool) {
	if !s.consumeRead() {
		return nil, false
	}
	if s.input == nil {
		s.input = bufio.NewReader(source)
	}
	s.input.Reset(source)
	var err error
	if resetter, isReusable := s.inflater.(zlib.Resetter); isReusable { // a new reader allocates 40 KB
		err = resetter.Reset(s.input, nil)
	} else {
		s.inflater, err = zlib.NewReader(s.input)
	}
	if err != nil {
		return nil, false
	}
	data, err := io.ReadAll(io.LimitReader(s.inflater, maxFileSize))
	s.inflatedBytes += len(data)
	return data, err == nil && len(data) < maxFileSize
}

func (s *objectStore) consumeRead() bool {
	s.readCount++
	return s.readCount <= maxObjectReads && s.inflatedBytes <= maxInflatedBytes
}

func isHexadecimal(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }

func encodeID(id []byte) string { return hex.EncodeToString(id[:sha1.Size]) }

package events

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/hookwake/hookwake/events/plain"
)

// BriefingManifest lists what a briefing holds. It has ids and no text, so that the event which records it keeps
// nothing of a session that is forgotten later.
type BriefingManifest struct {
	MemoryIDs  []string `json:"memories,omitempty"`
	SessionIDs []string `json:"sessions,omitempty"`
}

// Summarize returns the counts, such as "2 memories and 1 recent session", or "" if the manifest is empty.
func (m BriefingManifest) Summarize() string {
	var counts []string
	switch count := len(m.MemoryIDs); {
	case count == 1:
		counts = append(counts, "1 memory")
	case count > 1:
		counts = append(counts, plain.FormatNumber(int64(count))+" memories")
	}
	if len(m.SessionIDs) > 0 {
		counts = append(counts, plain.FormatCount(len(m.SessionIDs), "recent session"))
	}
	return strings.Join(counts, " and ")
}

// Briefing is the text that a session receives when it starts.
type Briefing struct {
	Text     string
	Manifest BriefingManifest
}

// manifestSeparator is a form feed, which Briefing.Text never contains.
const manifestSeparator = "\f"

// Encode returns the content of a briefing file: the text, a form feed, and the manifest as JSON.
func (b Briefing) Encode() []byte {
	manifest, _ := json.Marshal(b.Manifest) // strings always encode
	return append([]byte(b.Text+manifestSeparator), manifest...)
}

// DecodeBriefing parses a briefing file. A file of the first release has no manifest.
func DecodeBriefing(content []byte) (Briefing, error) {
	text, manifest, hasManifest := bytes.Cut(content, []byte(manifestSeparator))
	briefing := Briefing{Text: string(text)}
	if !hasManifest {
		return briefing, nil
	}
	err := json.Unmarshal(manifest, &briefing.Manifest)
	return briefing, err
}

package store

import (
	"strings"
	"time"
)

// Speaker says whose text an entry is.
type Speaker string

// The speakers.
const (
	SpeakerUser      Speaker = "user"
	SpeakerAssistant Speaker = "assistant"
	SpeakerTool      Speaker = "tool"   // calls and their results
	SpeakerSource    Speaker = "client" // the coding agent's reminders, summaries and errors
)

// SearchRequest finds the entries that hold every word and "quoted phrase" of Text, or else the changes to File.
type SearchRequest struct {
	Text string
	File string
	// PartialPath lets File match any part of a path inside its project, in any letter case, and not only its end.
	PartialPath bool `json:",omitempty"`
	Project     string
	Sources     Sources `json:",omitempty"`
	Period      Period
	Speaker     Speaker `json:"Role"`
	Tool        string
	Limit       int // 0 for all
	// ExcludedSession is the id of a session that is not searched.
	ExcludedSession string
}

// quoteReplacer makes ASCII quotes of the typographic ones that keyboards and word processors substitute.
var quoteReplacer = strings.NewReplacer("“", `"`, "”", `"`, "„", `"`, "«", `"`, "»", `"`)

// ParseSearchTerms returns the words and quoted phrases of a search.
func ParseSearchTerms(text string) (terms []string) {
	for i, part := range strings.Split(quoteReplacer.Replace(text), `"`) {
		words := strings.Fields(part)
		isQuoted := i%2 == 1
		if isQuoted && len(words) > 0 {
			words = []string{strings.Join(words, " ")}
		}
		terms = append(terms, words...)
	}
	return terms
}

// Hit is one entry that a search found.
type Hit struct {
	Session string    `json:"session"`
	Project string    `json:"project"`
	Time    time.Time `json:"time"`
	Turn    int       `json:"turn,omitempty"`
	Agent   string    `json:"agent,omitempty"`
	// Step is the entry's ID, for StepsRequest.Target. A change of a file has none.
	Step    string  `json:"step,omitempty"`
	Speaker Speaker `json:"role"`
	Tool    string  `json:"tool,omitempty"`
	File    string  `json:"file,omitempty"`
	Snippet string  `json:"snippet"`
	// MatchRanges are the byte ranges of Snippet that matched, in order.
	MatchRanges [][2]int `json:"marks,omitempty"`
}

// SnippetPart is a part of a snippet that did or did not match.
type SnippetPart struct {
	Text    string
	Matched bool
}

// SplitSnippet splits the snippet at its matches.
func (h Hit) SplitSnippet() []SnippetPart {
	var parts []SnippetPart
	offset := 0
	for _, match := range h.MatchRanges {
		parts = append(parts, SnippetPart{Text: h.Snippet[offset:match[0]]}, SnippetPart{Text: h.Snippet[match[0]:match[1]], Matched: true})
		offset = match[1]
	}
	return append(parts, SnippetPart{Text: h.Snippet[offset:]})
}

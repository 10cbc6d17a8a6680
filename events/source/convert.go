package source

import (
	"cmp"
	"path/filepath"

	"github.com/cespare/xxhash/v2"

	"github.com/hookwake/hookwake/events/transcript"
)

// DocumentConverter is implemented by a Source some of whose transcripts are one document, which is rewritten whole.
type DocumentConverter interface {
	// IsDocument reports whether a transcript of that name is a document.
	IsDocument(path string) bool
	// ConvertDocument returns lines for the Parser. With the nextKey of an earlier version of the document as resumeKey,
	// it omits what cannot have changed since.
	ConvertDocument(content []byte, resumeKey string) (lines []byte, nextKey string, err error)
}

// Sanitizer is implemented by a Source whose data holds redundant copies of text in a form that masking cannot read.
// Its methods remove those copies before masking. They accept truncated input, and never modify it.
type Sanitizer interface {
	SanitizeHook(payload []byte) []byte
	SanitizeLines(lines []byte) []byte
}

// SanitizeHook applies the adapter's Sanitizer, if it has one.
func SanitizeHook(adapter Source, payload []byte) []byte {
	if sanitizer, ok := adapter.(Sanitizer); ok {
		return sanitizer.SanitizeHook(payload)
	}
	return payload
}

// ComputeCallSignature returns the same number for a call whether a hook or the transcript reported it, without its id.
func ComputeCallSignature(call transcript.Entry) uint64 {
	argument := cmp.Or(call.Text, call.New)
	if call.ToolClass == transcript.ToolFileWrite {
		argument = filepath.Base(argument) // only one of the two may have made the path absolute
	}
	return xxhash.Sum64String(call.Tool)<<1 ^ xxhash.Sum64String(argument)
}

package projection

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
)

// computeDiff returns the patch that the result of a file write records, or else that of the call's arguments. result
// is nil for a call that has none.
func computeDiff(call transcript.Entry, result *transcript.Entry) *store.Diff {
	diff := &store.Diff{}
	if result != nil && result.Patch != "" {
		diff.Patch = result.Patch
		diff.Recorded = true
	} else {
		diff.Patch = formatHunks(call.Old, call.New)
		if result == nil || !result.Created {
			diff.UnknownScope = call.EditScope
		}
	}
	for line := range strings.Lines(diff.Patch) {
		switch line[0] {
		case '+':
			diff.Added++
		case '-':
			diff.Removed++
		}
	}
	return diff
}

// formatHunks returns a unified diff without its file header.
func formatHunks(before, after string) string {
	ensureNewline := func(text string) string {
		if text == "" || strings.HasSuffix(text, "\n") {
			return text
		}
		return text + "\n"
	}
	before = ensureNewline(before)
	after = ensureNewline(after)
	// ToUnified fails only if the edits do not apply to before, and these were computed from it.
	unified, _ := udiff.ToUnified("before", "after", before, udiff.Lines(before, after), udiff.DefaultContextLines)
	return strings.TrimPrefix(unified, "--- before\n+++ after\n")
}

package gemini

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/transcript"
)

const (
	hookContextStart = "<hook_context>"
	hookContextEnd   = "</hook_context>"
	referencesStart  = "\n--- Content from referenced files ---"
	shellEscapeStart = "I ran the following shell command:\n```sh\n"
	shellEscapeEnd   = "\n```\n\nThis produced the following result:\n"
	snapshotStart    = "<state_snapshot>"
)

// joinParts returns the text of content that is a string, a part or a list of parts.
func joinParts(content gjson.Result) (text string) {
	if content.Type == gjson.String {
		return content.Str
	}
	var parts []string
	for _, part := range content.Array() {
		switch {
		case part.Type == gjson.String:
			parts = append(parts, part.Str)
		case part.Get("inlineData").Exists():
			parts = append(parts, "[attachment]")
		case !part.Get("thought").Bool():
			parts = append(parts, part.Get("text").Str)
		}
	}
	return strings.Join(parts, "")
}

// splitInput returns the entries for text that reached the model in the user's role: first what the user typed, if
// anything, and then what Gemini CLI added. Text from hooks has no entry, so a briefing is neither searched nor scored.
func splitInput(text string) []transcript.Entry {
	text = trimHookContext(text)
	if text == "" || strings.HasPrefix(text, "<session_context>") {
		return nil
	}
	if escape, isEscape := strings.CutPrefix(text, shellEscapeStart); isEscape {
		command, output, _ := strings.Cut(escape, shellEscapeEnd)
		return []transcript.Entry{{Kind: transcript.Shell, Text: command}, {Kind: transcript.Injected, Text: output}}
	}
	if isInjected(text) {
		return []transcript.Entry{{Kind: transcript.Injected, Text: text}}
	}
	typed, references, hasReferences := strings.Cut(text, referencesStart)
	entries := []transcript.Entry{{Kind: transcript.Prompt, Text: typed}}
	if hasReferences {
		entries = append(entries, transcript.Entry{Kind: transcript.Injected, Text: strings.TrimSpace(references)})
	}
	return entries
}

func isInjected(text string) bool {
	for _, prefix := range [...]string{
		snapshotStart, "Here is the user's editor context as a JSON object", "Here is a summary of changes in the user's editor context",
		"System: Potential loop detected", "System: Please continue.", "This is the Gemini CLI. We are setting up the context",
	} {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

// trimHookContext removes the blocks that hooks put before and after a prompt. Angle brackets inside one are escaped.
func trimHookContext(text string) string {
	text = strings.TrimSpace(text)
	for strings.HasPrefix(text, hookContextStart) {
		_, rest, _ := strings.Cut(text, hookContextEnd)
		text = strings.TrimSpace(rest)
	}
	return trimHookContextSuffix(text)
}

func trimHookContextSuffix(text string) string {
	if !strings.HasSuffix(text, hookContextEnd) {
		return text
	}
	if start := strings.LastIndex(text, hookContextStart); start >= 0 {
		return strings.TrimRight(text[:start], "\n")
	}
	return text
}

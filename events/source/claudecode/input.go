package claudecode

import (
	"strings"
	"unicode"

	"github.com/hookwake/hookwake/events/transcript"
)

// classifyInput returns the entry for text that reached the model in the user's role.
func classifyInput(text string) transcript.Entry {
	trimmed := strings.TrimSpace(text)
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(trimmed, prefix) }
	switch {
	case hasPrefix("<command-name>"), hasPrefix("<command-message>"):
		command := extractTag(text, "command-name") + " " + extractTag(text, "command-args")
		return transcript.Entry{Kind: transcript.Command, Text: strings.TrimSpace(command)}
	case hasPrefix("<bash-input>"):
		return transcript.Entry{Kind: transcript.Shell, Text: extractTag(text, "bash-input")}
	case hasPrefix("[Request interrupted by user"):
		return transcript.Entry{Kind: transcript.Interrupt, Text: text}
	case hasPrefix("<local-command-"), hasPrefix("<bash-stdout>"), hasPrefix("<bash-stderr>"), hasPrefix("<task-notification>"):
		return transcript.Entry{Kind: transcript.Injected, Text: text}
	case hasPrefix("<teammate-message"), hasPrefix("<cross-session-message"), hasPrefix("<agent-message"),
		hasPrefix("Another Claude session sent a message"), hasPrefix("A peer session sent a message"):
		return transcript.Entry{Kind: transcript.Teammate, Text: text}
	}
	return transcript.Entry{Kind: transcript.Prompt, Text: text, PrefaceSize: measurePreface(text)}
}

func extractTag(text, tag string) string {
	_, rest, _ := strings.Cut(text, "<"+tag+">")
	content, _, _ := strings.Cut(rest, "</"+tag+">")
	return content
}

// measurePreface returns the size of the editor's and Claude Code's tags at the start of a prompt.
func measurePreface(prompt string) (size int) {
	for {
		rest := strings.TrimLeftFunc(prompt[size:], unicode.IsSpace)
		if !strings.HasPrefix(rest, "<ide_") && !strings.HasPrefix(rest, "<system-reminder>") {
			return size
		}
		tag, _, _ := strings.Cut(rest[1:], ">")
		_, afterTag, closed := strings.Cut(rest, "</"+tag+">")
		if !closed {
			return size
		}
		size = len(prompt) - len(afterTag)
	}
}

package claudecode

import (
	"testing"

	"github.com/hookwake/hookwake/events/transcript"
)

func TestClassifyInput_TeammateMessageIsNoPrompt(t *testing.T) {
	const message = "<teammate-message teammate_id=\"tester\" color=\"blue\">\nThe cart tests pass.\n</teammate-message>"
	for text, expected := range map[string]transcript.Kind{
		message: transcript.Teammate,
		"Another Claude session sent a message:\n" + message:           transcript.Teammate,
		"<cross-session-message from=\"a\">hi</cross-session-message>": transcript.Teammate,
		"what does <teammate-message> mean?":                           transcript.Prompt,
	} {
		entry := classifyInput(text)
		if entry.Kind != expected || entry.StartsTurn() != (expected == transcript.Prompt) {
			t.Errorf("classifyInput(%q) has kind %q, expected %q", text, entry.Kind, expected)
		}
	}
}

package gate

import (
	"errors"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/workers/triage/score"
)

// These bound the gate's time, whatever the size of the transcript.
const (
	tailBytes    = 1 << 20
	proseBytes   = 48 << 10
	messageBytes = 32 << 10
	maxRecords   = 600
	maxSessions  = 4
)

// transcriptTail is the end of a transcript.
type transcriptTail struct {
	entries  []transcript.Entry
	sessions []string // those that made its records
}

func readTranscriptTail(path string) (transcriptTail, error) {
	tail, err := transcript.ReadTail(path, tailBytes)
	if err != nil {
		return transcriptTail{}, err
	}
	end := transcriptTail{entries: make([]transcript.Entry, 0, maxRecords)}
	recordCount := 0
	// Tool output is most of a transcript, and never yields a finding.
	for record := range registry.Default().ParseTail(tail, source.TailOptions{OmitToolOutput: true}) {
		recordCount++
		if recordCount > maxRecords {
			break
		}
		for _, entry := range slices.Backward(record.Entries) {
			end.entries = append(end.entries, entry)
		}
		if record.Session != "" && len(end.sessions) < maxSessions && !slices.Contains(end.sessions, record.Session) {
			end.sessions = append(end.sessions, record.Session)
		}
	}
	if len(end.entries) == 0 {
		return transcriptTail{}, errors.New("the transcript holds no conversation")
	}
	slices.Reverse(end.entries)
	return end, nil
}

func (e transcriptTail) findFindings(lastMessage string, settings events.TriageSettings) []events.Finding {
	entries := removeAnswers(e.entries)
	// The transcript usually lags behind the hook by the last message.
	if lastMessage != "" && !endsWith(entries, lastMessage) {
		entries = append(entries, transcript.Entry{Kind: transcript.Reply, Text: lastMessage})
	}
	messages := score.SelectRecent(score.ExtractMessages(entries), settings)
	budget := proseBytes
	for i, message := range slices.Backward(messages) {
		text := truncateToLines(message.Text, messageBytes)
		// The request reaches the model in the user's role, so it must not carry what a web page said.
		if budget <= 0 || message.Untrusted && message.Role == score.Assistant {
			text = ""
		}
		budget -= len(text)
		messages[i].Text = redact.Text(text)
	}
	findings := score.Find(messages, settings)
	if summary, ok := score.SummarizeEntries(entries, settings); ok {
		summary.Text = "What was asked, which files changed and how it ended."
		findings = append(findings, summary)
	}
	return findings
}

// removeAnswers drops the replies to earlier requests, which tell the same findings in other words.
func removeAnswers(entries []transcript.Entry) []transcript.Entry {
	kept := entries[:0]
	answering := false
	for _, entry := range entries {
		switch {
		case entry.Kind != transcript.ToolResult && entry.Kind != transcript.Reply && strings.Contains(entry.Text, requestStart):
			answering = true
		case entry.StartsTurn():
			answering = false
		}
		if !answering {
			kept = append(kept, entry)
		}
	}
	return kept
}

func endsWith(entries []transcript.Entry, reply string) bool {
	if len(entries) == 0 {
		return false
	}
	last := entries[len(entries)-1]
	return last.Kind == transcript.Reply && strings.TrimSpace(last.Text) == strings.TrimSpace(reply)
}

// truncateToLines keeps whole lines, so that neither a sentence nor a secret is cut in two.
func truncateToLines(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return text[:strings.LastIndexByte(text[:limit], '\n')+1]
}

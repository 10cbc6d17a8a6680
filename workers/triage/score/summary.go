package score

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/events/transcript"
)

// Activity is what a session has done so far.
type Activity struct {
	ToolCallCount, DistinctToolCount int
	TurnCount                        int // the turns that a person started
	FirstPrompt                      string
	Files                            []string // the paths that it changed
	LastReply                        string
}

// SummarizeEntries returns the SESSION_SUMMARY of a whole session, if it was active maxInputSize. It is never confident:
// a briefing lists facts about recent sessions instead.
func SummarizeEntries(entries []transcript.Entry, settings events.TriageSettings) (events.Finding, bool) {
	var activity Activity
	tools := map[string]bool{}
	files := map[string]bool{}
	failed := map[string]bool{}
	for _, entry := range entries {
		if entry.Kind == transcript.ToolResult && entry.Failed {
			failed[entry.CallID] = true
		}
	}
	for _, entry := range entries {
		switch {
		case entry.Kind == transcript.ToolCall:
			if !entry.IsPart() {
				activity.ToolCallCount++
			}
			tools[entry.Tool] = true
			if entry.ToolClass == transcript.ToolFileWrite && !failed[entry.CallID] && !files[entry.Text] {
				files[entry.Text] = true
				activity.Files = append(activity.Files, entry.Text)
			}
		case entry.StartsTurn() && entry.Agent == "":
			activity.TurnCount++
		}
	}
	activity.DistinctToolCount = len(tools)
	for _, message := range ExtractMessages(entries) {
		if message.Role == Assistant {
			activity.LastReply = message.Text
		} else if activity.FirstPrompt == "" && len(appendProseLines(nil, message)) > 0 {
			activity.FirstPrompt = message.Text
		}
	}
	return SummarizeActivity(activity, settings)
}

// SummarizeActivity is SummarizeEntries for totals that are already known.
func SummarizeActivity(activity Activity, settings events.TriageSettings) (events.Finding, bool) {
	score := min(1, float64(5*activity.ToolCallCount+10*activity.DistinctToolCount+2*activity.TurnCount)/100)
	if settings.Disabled || score == 0 || score < getThreshold(settings, events.SessionSummary) {
		return events.Finding{}, false
	}
	var parts []string
	for _, part := range [][2]string{{"Asked", extractExcerpt(activity.FirstPrompt)}, {"Changed", formatFileList(activity.Files)}, {"Ended", extractExcerpt(activity.LastReply)}} {
		if part[1] != "" {
			parts = append(parts, part[0]+": "+part[1])
		}
	}
	if len(parts) == 0 {
		parts = append(parts, fmt.Sprintf("Used tools %d times", activity.ToolCallCount))
	}
	return events.Finding{Category: events.SessionSummary, Score: score, Text: strings.Join(parts, " | ")}, true
}

const maxExcerptLength = 130

// extractExcerpt returns the start of a message's prose. It masks before it truncates, since part of a secret is not recognized.
func extractExcerpt(message string) string {
	const maxInputSize = 8 << 10
	message = stripTags(message)
	if len(message) > maxInputSize {
		message = message[:strings.LastIndexAny(message[:maxInputSize], " \n")+1]
	}
	var r sentenceParser
	sentences := r.parseMessage(Message{Role: User, Text: redact.Text(message)})
	text, _ := joinQuote(sentences[:min(len(sentences), 6)]...)
	text, _ = truncateLine(text, maxExcerptLength)
	return text
}

func formatFileList(files []string) string {
	const maxListedFiles = 4
	var names []string
	for _, file := range files[:min(len(files), maxListedFiles)] {
		names = append(names, path.Base(file))
	}
	list, _ := truncateLine(strings.Join(slices.Compact(names), ", "), 90)
	if len(files) > maxListedFiles {
		list += fmt.Sprintf(" and %d more", len(files)-maxListedFiles)
	}
	return list
}

// Package score finds what is worth remembering in a conversation. It is deterministic and calls no model.
//
// A message is split into the sentences that its speaker wrote. Each sentence is matched against the cue
// file of its language, and rules that all languages share turn the cues that occur together into a score.
package score

import (
	"github.com/hookwake/hookwake/events"
)

// Role identifies the author of a message.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// Message is what a person typed, or one piece of the assistant's prose.
type Message struct {
	Role Role
	Text string
	// Untrusted means that its turn used the web or an MCP tool, so the assistant's text may repeat external content.
	Untrusted bool
	// Unattended means that a script or an SDK sent it.
	Unattended bool
	// EntryIndex is its index in the argument of ExtractMessages.
	EntryIndex int
}

// Statement is a finding and its position in the conversation.
type Statement struct {
	events.Finding
	// EntryIndex is that of the last message that made the finding confident, or else of the first that holds it.
	EntryIndex int
}

// FindStatements returns the findings of the five text categories in order of first occurrence, each once.
// Any contiguous subsequence of messages yields a subset of the same findings, with the same text.
func FindStatements(messages []Message, settings events.TriageSettings) []Statement {
	if settings.Disabled {
		return nil
	}
	type findingKey struct {
		category events.Category
		text     string
	}
	var (
		statements []Statement
		indexByKey = map[findingKey]int{}
		parser     sentenceParser
		runbooks   runbookMatcher
	)
	for _, message := range messages {
		sentences := parser.parseMessage(message)
		for _, finding := range append(findInMessage(message, sentences), runbooks.findRunbooks(sentences)...) {
			if finding.Score < getThreshold(settings, finding.Category) {
				continue
			}
			key := findingKey{finding.Category, finding.Text}
			index, isRepeated := indexByKey[key]
			if !isRepeated {
				indexByKey[key] = len(statements)
				statements = append(statements, Statement{finding, message.EntryIndex})
				continue
			}
			statement := &statements[index]
			statement.Score = max(statement.Score, finding.Score)
			if finding.Confident {
				statement.Confident = true
				statement.EntryIndex = message.EntryIndex
			}
		}
	}
	return statements
}

// Find is FindStatements without the positions.
func Find(messages []Message, settings events.TriageSettings) []events.Finding {
	var findings []events.Finding
	for _, statement := range FindStatements(messages, settings) {
		findings = append(findings, statement.Finding)
	}
	return findings
}

// SelectRecent returns the last messages, as many as settings allow.
func SelectRecent(messages []Message, settings events.TriageSettings) []Message {
	return messages[max(0, len(messages)-getWindowSize(settings)):]
}

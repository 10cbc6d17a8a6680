package relevance

import (
	"slices"
	"time"
)

// Question is a parsed question. It is not safe for concurrent use.
type Question struct {
	analyzer *Analyzer
	terms    []Term
	dates    []dateTerm
	getDate  func(time.Time) time.Time
}

// ParseQuestion extracts the terms and dates of text. getDate returns the asker's calendar date at a time, as midnight
// in UTC. Relative dates such as "yesterday" count from now.
func ParseQuestion(text string, now time.Time, getDate func(time.Time) time.Time) Question {
	q := Question{analyzer: &Analyzer{}, dates: parseDates(text, getDate(now)), getDate: getDate}
	for _, t := range q.analyzer.appendTokens(nil, text) {
		if !slices.Contains(q.terms, t.term) {
			q.terms = append(q.terms, t.term)
		}
	}
	return q
}

// IsEmpty reports whether the question has only stop words and punctuation.
func (q Question) IsEmpty() bool { return len(q.terms) == 0 }

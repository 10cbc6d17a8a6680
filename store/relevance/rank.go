// Package relevance ranks conversations for a question in natural language, without a model.
//
// A document's score is the sum of BM25 over all its text, BM25 over its best window of consecutive messages, and a
// bonus for a date that the question names. The package stores nothing: its caller keeps the segments.
package relevance

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// WindowSize is the number of messages in a window.
const WindowSize = 3

// dateWeight is how many times a word of the same rarity a date is worth.
const dateWeight = 2

// The usual parameters of BM25.
const k1, lengthWeight = 1.2, 0.75

// computeSaturation returns the count at which a term has half its greatest score, in a text of that length.
func computeSaturation(relativeLength float64) float64 {
	return float64(Prose) * k1 * (1 - lengthWeight + lengthWeight*relativeLength)
}

// scoreTerm is BM25's term frequency component.
func scoreTerm(count int, saturation float64) float64 {
	return float64(count) * (k1 + 1) / (float64(count) + saturation)
}

func computeIDF(matchCount, totalCount int) float64 {
	return math.Log(1 + (float64(totalCount-matchCount)+0.5)/(float64(matchCount)+0.5))
}

// Thread is the segments of one sequence of messages, in order.
type Thread []Segment

// Document is what is ranked: a session, with its threads.
type Document []Thread

// Match is a document's score, and the location of its best window.
type Match struct {
	Document, Thread int // indexes into the ranked slice, and into that document
	Score            float64
	// Position is that of the window's first message, and Time that of its last.
	Position int
	Time     time.Time
}

// Ranking is the result of Question.Rank.
type Ranking struct {
	// Matches has each document that contains a term of the question or is of a day that it names, the best first.
	Matches []Match

	analyzer *Analyzer
	weights  map[Term]float64
}

// ranker holds the statistics of all documents. Its slices have an element for each term of the question.
type ranker struct {
	Question
	documentIDF, windowIDF               []float64
	meanDocumentLength, meanWindowLength float64
}

// documentStats has a document's size, and its postings by thread, segment and term.
type documentStats struct {
	tokenCount int
	termCounts []int
	postings   [][]postingList
}

// Rank scores the documents. Only windows of messages for which includes returns true can match.
func (q Question) Rank(documents []Document, includes func(time.Time) bool) Ranking {
	r := ranker{Question: q}
	stats := r.collectStats(documents)
	dateMatches := q.matchDates(documents, includes)
	ranking := Ranking{analyzer: q.analyzer, weights: map[Term]float64{}}
	for i, term := range q.terms {
		ranking.weights[term] = r.windowIDF[i]
	}
	scorer := windowScorer{idf: r.windowIDF, inverseMeanLength: 1 / r.meanWindowLength, includes: includes}
	for i, document := range documents {
		best := dateMatches[i].first
		for j, thread := range document {
			if match := scorer.findBestWindow(thread, stats[i].postings[j]); match.Score > best.Score {
				best = match
				best.Thread = j
			}
		}
		if best != (Match{}) {
			best.Document = i
			best.Score += r.scoreDocument(stats[i]) + dateWeight*dateMatches[i].score
			ranking.Matches = append(ranking.Matches, best)
		}
	}
	slices.SortStableFunc(ranking.Matches, func(a, b Match) int { return cmp.Or(cmp.Compare(b.Score, a.Score), b.Time.Compare(a.Time)) })
	return ranking
}

// collectStats looks the terms up in every segment, and sets the ranker's statistics.
func (r *ranker) collectStats(documents []Document) []documentStats {
	stats := make([]documentStats, len(documents))
	documentCounts := make([]int, len(r.terms))
	textCounts := make([]int, len(r.terms))
	var messageCount, textCount, tokenCount int
	for i, document := range documents {
		s := documentStats{termCounts: make([]int, len(r.terms))}
		for _, thread := range document {
			lists := make([]postingList, 0, len(thread)*len(r.terms))
			for _, segment := range thread {
				messageCount += segment.getMessageCount()
				textCount += segment.getTextCount()
				s.tokenCount += segment.getTokenCount()
				for j, term := range r.terms {
					list := segment.findPostings(term)
					s.termCounts[j] += list.occurrenceCount
					textCounts[j] += list.textCount
					lists = append(lists, list)
				}
			}
			s.postings = append(s.postings, lists)
		}
		for j, count := range s.termCounts {
			documentCounts[j] += min(count, 1)
		}
		tokenCount += s.tokenCount
		stats[i] = s
	}
	for j := range r.terms {
		r.documentIDF = append(r.documentIDF, computeIDF(documentCounts[j], len(documents)))
		r.windowIDF = append(r.windowIDF, computeIDF(textCounts[j], textCount))
	}
	r.meanDocumentLength = float64(tokenCount) / float64(max(1, len(documents)))
	r.meanWindowLength = WindowSize * float64(tokenCount) / float64(max(1, messageCount))
	return stats
}

func (r *ranker) scoreDocument(stats documentStats) (score float64) {
	for i, count := range stats.termCounts {
		if count > 0 {
			score += r.documentIDF[i] * scoreTerm(count, computeSaturation(float64(stats.tokenCount)/r.meanDocumentLength))
		}
	}
	return score
}

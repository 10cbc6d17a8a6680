package relevance

import (
	"slices"
	"time"
)

// windowScorer finds the best window of a thread. It reuses its buffers between threads.
type windowScorer struct {
	idf               []float64 // by term
	inverseMeanLength float64
	includes          func(time.Time) bool

	// These have an element for each message. A window has the index of its last message.
	messages    []message
	counts      []int // of the current term, by window
	saturations []float64
	isIncluded  []bool
	scores      []float64
	touched     []int // the windows whose count is not 0
}

// findBestWindow returns a Match with the window's score, which is 0 if no window has a term. lists has the postings
// by segment and term.
func (s *windowScorer) findBestWindow(thread Thread, lists []postingList) (best Match) {
	if !slices.ContainsFunc(lists, func(list postingList) bool { return list.messageCount > 0 }) {
		return best
	}
	s.loadMessages(thread)
	for term, idf := range s.idf {
		firstIndex := -1 // of the segment's message 0
		for i, segment := range thread {
			s.countOccurrences(lists[i*len(s.idf)+term], firstIndex)
			firstIndex += segment.getMessageCount()
		}
		for _, window := range s.touched {
			s.scores[window] += idf * scoreTerm(s.counts[window], s.saturations[window])
			s.counts[window] = 0
		}
		s.touched = s.touched[:0]
	}
	for window, score := range s.scores {
		if score > best.Score {
			best = Match{Score: score, Position: s.messages[max(0, window-WindowSize+1)].position, Time: time.UnixMilli(s.messages[window].unixMilli)}
		}
	}
	return best
}

// loadMessages joins the messages of a thread's segments, and computes each window's saturation.
func (s *windowScorer) loadMessages(thread Thread) {
	s.messages = s.messages[:0]
	for _, segment := range thread {
		if last := len(s.messages) - 1; last >= 0 {
			s.messages[last].length += segment.getMessage(0).length
		}
		for i := range segment.getMessageCount() {
			s.messages = append(s.messages, segment.getMessage(i+1))
		}
	}
	s.counts = append(s.counts[:0], make([]int, len(s.messages))...)
	s.scores = append(s.scores[:0], make([]float64, len(s.messages))...)
	s.saturations = s.saturations[:0]
	s.isIncluded = s.isIncluded[:0]
	length := 0
	for i, m := range s.messages {
		length += m.length
		if i >= WindowSize {
			length -= s.messages[i-WindowSize].length
		}
		s.saturations = append(s.saturations, computeSaturation(float64(length)*s.inverseMeanLength))
		s.isIncluded = append(s.isIncluded, s.includes(time.UnixMilli(m.unixMilli)))
	}
}

// countOccurrences adds each posting to the windows that contain its message.
func (s *windowScorer) countOccurrences(list postingList, index int) {
	for range list.messageCount {
		index += list.readVarint()
		count := list.readVarint()
		if index < 0 || !s.isIncluded[index] {
			continue
		}
		for window := index; window < min(index+WindowSize, len(s.messages)); window++ {
			if s.counts[window] == 0 {
				s.touched = append(s.touched, window)
			}
			s.counts[window] += count
		}
	}
}

package score

// matcher finds one language's cues in normalized text in one pass. The first phrases of every pattern are
// indexed by their first bytes, so each token is compared with only a few.
type matcher struct {
	patterns      []pattern
	index         []indexEntry // sorted by bucket
	bucketOffsets [bucketCount + 1]int32
}

type indexEntry struct {
	phrase
	pattern *pattern
}

const (
	bucketBits  = 11
	bucketCount = 1 << bucketBits
	keyLength   = 3 // bytes, or 2 for a token of one letter
)

func computeBucket(head uint64) uint32 {
	key := uint32(head) & (1<<(8*keyLength) - 1)
	if byte(key>>8) == ' ' {
		key &= 0xffff
	}
	return key * 2654435761 >> (32 - bucketBits)
}

func newMatcher(patterns []pattern) *matcher {
	m := &matcher{patterns: patterns}
	for i := range patterns {
		for _, ph := range patterns[i].slots[0].phrases {
			m.bucketOffsets[computeBucket(ph.head)]++
		}
	}
	for i := range bucketCount {
		m.bucketOffsets[i+1] += m.bucketOffsets[i]
	}
	m.index = make([]indexEntry, m.bucketOffsets[bucketCount])
	for i := range patterns {
		for _, ph := range patterns[i].slots[0].phrases {
			offset := &m.bucketOffsets[computeBucket(ph.head)]
			*offset--
			m.index[*offset] = indexEntry{ph, &patterns[i]}
		}
	}
	return m
}

// matchSentence returns the cues in one normalized sentence, without looking for those in skip.
func (m *matcher) matchSentence(text []byte, skip cue) cue {
	found := skip
	clauseStart := 0
	negatedStart := -1
	isPastSentenceStart := false // a token other than a filler has been read
	for start := 0; start < len(text); {
		head := loadHead(text, start)
		next := findTokenEnd(text, start)
		isClauseStart := start == clauseStart
		isSuppressed := start == negatedStart
		var tokenCues cue
		bucket := computeBucket(head)
		entries := m.index[m.bucketOffsets[bucket]:m.bucketOffsets[bucket+1]]
		for i := range entries {
			entry := &entries[i]
			if head&entry.mask != entry.head {
				continue
			}
			pat := entry.pattern
			if found.hasAny(pat.cue) || pat.opensClause && !isClauseStart || pat.opensSentence && isPastSentenceStart {
				continue
			}
			end := entry.matchAt(text, start)
			if end >= 0 {
				end = pat.match(pat.slots[1:], text, end)
			}
			switch {
			case end < 0:
			case pat.cue == filler:
				clauseStart = max(clauseStart, end)
			case pat.cue == negator:
				negatedStart = max(negatedStart, end)
			case pat.cue == idiom:
				next = max(next, end)
				isSuppressed = true
			default:
				tokenCues |= pat.cue
			}
		}
		if isSuppressed {
			tokenCues &= vocabularyCues
		}
		found |= tokenCues
		switch c := text[start]; {
		case isClauseBreak(c):
			clauseStart = next
		case c == codeToken[0]:
			found |= code
		}
		isPastSentenceStart = isPastSentenceStart || next > clauseStart
		start = next
	}
	return found &^ skip
}

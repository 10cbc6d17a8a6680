package score

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

var (
	//go:embed cues/en.txt
	englishCues string
	//go:embed cues/es.txt
	spanishCues string
	//go:embed cues/de.txt
	germanCues string
	//go:embed cues/fr.txt
	frenchCues string
	//go:embed cues/pt.txt
	portugueseCues string
	//go:embed cues/zh.txt
	chineseCues string
	//go:embed cues/ja.txt
	japaneseCues string
	//go:embed cues/ko.txt
	koreanCues string
)

type language int

const (
	english language = iota
	spanish
	german
	french
	portuguese
	chinese
	japanese
	korean
	languageCount

	latinCount = chinese
)

func (l language) getCueFile() string {
	return [...]string{englishCues, spanishCues, germanCues, frenchCues, portugueseCues, chineseCues, japaneseCues, koreanCues}[l]
}

var compiled [languageCount]struct {
	once    sync.Once
	matcher *matcher
}

func (l language) getMatcher() *matcher {
	c := &compiled[l]
	c.once.Do(func() {
		var err error
		c.matcher, err = parseCues(l.getCueFile())
		if err != nil {
			panic(fmt.Sprintf("embedded cue file %d: %v", l, err)) // the tests compile every file
		}
	})
	return c.matcher
}

// matchLanguageCues matches a normalized sentence against the cues of its language, or of each that it could be in.
// Matching all languages would confuse words such as "car", "todo" and "fix", and load every file.
func matchLanguageCues(text []byte, skip cue) cue {
	if l, ok := detectLanguageByScript(text); ok {
		return l.getMatcher().matchSentence(text, skip)
	}
	votes := countCommonWords(text)
	maxVotes := slices.Max(votes[:])
	if maxVotes == 0 {
		return english.getMatcher().matchSentence(text, skip)
	}
	var found cue
	for l, n := range votes {
		if n == maxVotes {
			found |= language(l).getMatcher().matchSentence(text, skip)
		}
	}
	return found
}

func detectLanguageByScript(text []byte) (language, bool) {
	han := 0
	for i := 0; i < len(text); i++ {
		if text[i] < utf8.RuneSelf {
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		i += size - 1
		switch {
		case r < 0x3100:
			return japanese, true
		case r >= 0xac00 && r <= 0xd7a3:
			return korean, true
		}
		han++
	}
	return chinese, han > 0 && han*40 > len(text) // not for one name in an English sentence
}

// commonWordsKey starts the line of a cue file that lists the words that identify its language.
const commonWordsKey = "common:"

var commonWords struct {
	once      sync.Once
	languages map[uint64]uint8 // by the first eight bytes of the token
}

func countCommonWords(text []byte) (votes [latinCount]int) {
	const decisiveVoteCount = 3
	commonWords.once.Do(loadCommonWords)
	for offset, end := 0, 0; offset < len(text); offset = end {
		end = findTokenEnd(text, offset)
		languages := commonWords.languages[loadHead(text, offset)&(1<<(8*(end-offset))-1)]
		for l := 0; languages != 0; l, languages = l+1, languages>>1 {
			votes[l] += int(languages & 1)
		}
		if votes[english] == decisiveVoteCount {
			break
		}
	}
	return votes
}

func loadCommonWords() {
	commonWords.languages = make(map[uint64]uint8, 512)
	for l := range latinCount {
		_, words, _ := strings.Cut(l.getCueFile(), commonWordsKey)
		words, _, _ = strings.Cut(words, "\n")
		for word := range strings.FieldsSeq(words) {
			commonWords.languages[loadHead(appendNormalized(nil, word), 0)] |= 1 << l
		}
	}
}

package score

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// parseCues compiles a cue file. docs/triage.md describes the format.
func parseCues(source string) (*matcher, error) {
	p := cueParser{patterns: make([]pattern, 0, strings.Count(source, "\n")), lists: map[string][]phrase{}}
	p.phraseText.Grow(len(source))
	lineNumber := 0
	for line := range strings.Lines(source) {
		lineNumber++
		if err := p.parseLine(strings.TrimSpace(line)); err != nil {
			return nil, fmt.Errorf("line %d: %w", lineNumber, err)
		}
	}
	return newMatcher(p.patterns), nil
}

type cueParser struct {
	patterns   []pattern
	lists      map[string][]phrase
	section    cue
	phraseText strings.Builder // holds the text of every phrase, to avoid an allocation for each
	scratch    []byte
}

func (p *cueParser) parseLine(line string) (err error) {
	switch {
	case line == "" || line[0] == '#' || strings.HasPrefix(line, commonWordsKey):
	case line[0] == '[':
		var known bool
		p.section, known = lookupCue(strings.Trim(line, "[]"))
		if !known {
			return fmt.Errorf("unknown cue %s", line)
		}
	case line[0] == '@' && strings.Contains(line, " = "):
		name, phrases, _ := strings.Cut(line, " = ")
		p.lists[name], err = p.parsePhrases(phrases)
	default:
		err = p.parsePattern(line)
	}
	return err
}

func (p *cueParser) parsePattern(line string) error {
	pat := pattern{cue: p.section}
	pat.opensSentence = strings.HasPrefix(line, "^^")
	pat.opensClause = strings.HasPrefix(line, "^")
	line = strings.TrimLeft(line, "^")
	line, pat.endsClause = strings.CutSuffix(line, "$")
	var next slot
	for line = strings.TrimSpace(line); line != ""; line = strings.TrimSpace(line) {
		var text string
		var err error
		switch line[0] {
		case '~':
			text, line, _ = strings.Cut(line[1:], " ")
			next.gap, err = strconv.Atoi(text)
			if err != nil {
				return err
			}
			continue
		case '!':
			next.isNegative = true
			line = line[1:]
			continue
		case '(':
			text, line, _ = strings.Cut(line[1:], ")")
		default:
			end := len(line)
			if i := strings.IndexAny(line, "(~!"); i >= 0 {
				end = i
			}
			text = line[:end]
			line = line[end:]
		}
		phrases, err := p.parsePhrases(text)
		if err != nil {
			return err
		}
		next.setPhrases(phrases)
		pat.slots = append(pat.slots, next)
		next = slot{}
	}
	if pat.cue == 0 || len(pat.slots) == 0 {
		return errors.New("a pattern must follow a [cue] header and contain a word")
	}
	first := pat.slots[0]
	for _, ph := range first.phrases {
		if ph.mask == 0 || ph.isPrefix && len(ph.text) < keyLength || first.isNegative || first.gap > 0 {
			return fmt.Errorf("a pattern must start with a word or a stem of %d letters, not %q", keyLength, ph.text)
		}
	}
	p.patterns = append(p.patterns, pat)
	return nil
}

func (p *cueParser) parsePhrases(text string) ([]phrase, error) {
	if list, ok := p.lists[text]; ok {
		return list, nil
	}
	phrases := make([]phrase, 0, strings.Count(text, "|")+1)
	for text := range strings.SplitSeq(text, "|") {
		text = strings.TrimSpace(text)
		if strings.HasPrefix(text, "@") {
			list, ok := p.lists[text]
			if !ok {
				return nil, fmt.Errorf("unknown list %s", text)
			}
			phrases = append(phrases, list...)
			continue
		}
		text, isSuffix := strings.CutPrefix(text, "*")
		text, isPrefix := strings.CutSuffix(text, "*")
		for i := range len(text) {
			switch text[i] {
			case '*', '@', '^', '$', '(', ')', '~':
				return nil, fmt.Errorf("misplaced operator in %q", text)
			}
		}
		p.scratch = appendNormalized(p.scratch[:0], text)
		if isPrefix && len(p.scratch) > 0 {
			p.scratch = p.scratch[:len(p.scratch)-1]
		}
		p.phraseText.Write(p.scratch)
		phrases = append(phrases, newPhrase(p.phraseText.String()[p.phraseText.Len()-len(p.scratch):], isPrefix, isSuffix))
	}
	return phrases, nil
}

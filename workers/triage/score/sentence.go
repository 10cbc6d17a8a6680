package score

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxSentenceSize = 1500 // bytes; longer text without a full stop is not a sentence
	maxLabelSize    = 60   // bytes
	maxQuoteLength  = 400  // characters
	shortPromptSize = 600  // bytes of prose
	longPromptSize  = 1500 // bytes of prose
)

type sentence struct {
	text      string
	label     string // the heading or lead-in that gives it its meaning
	code      string // the fenced block that it introduces
	cues      cue
	paragraph int // list items count as paragraphs
}

// sentenceParser splits messages into sentences. It reuses its buffers, so a result is valid until the next call.
type sentenceParser struct {
	lines      []line
	sentences  []sentence
	normalized []byte
}

// labelCues are the cues that the lines below a heading or a lead-in inherit from it.
const labelCues = hedge | narration | decided | reason | failure | cause | fix | debt | debtResolved | permanence | limit | standingRule

func (r *sentenceParser) parseMessage(message Message) []sentence {
	r.lines = appendProseLines(r.lines[:0], message)
	r.sentences = r.sentences[:0]
	speaker := r.getSpeakerCues(message.Role)
	var label sentence
	var messageCues cue
	paragraph := 0
	afterLabel := false
	inPaste := false
	for n, l := range r.lines {
		if !l.isListItem && !afterLabel {
			label = sentence{}
			inPaste = inPaste && (!l.startsParagraph || message.Role == User) // nothing marks the end of a person's paste
		}
		if l.startsParagraph || l.isListItem || l.isHeading {
			paragraph++
		}
		afterLabel = false
		for rest, first := l.text, true; rest != "" && !inPaste; first = false {
			s := sentence{paragraph: paragraph}
			s.text, rest = cutSentence(rest)
			if len(s.text) > maxSentenceSize {
				continue
			}
			var leadsIn bool
			s.cues, leadsIn = r.matchCues(s.text, speaker, l.isHeading, rest == "")
			messageCues |= s.cues
			if message.Role == User {
				s = r.extractSavedRule(s, speaker)
			}
			if first && label.cues != 0 && !l.isHeading {
				s.label = label.text
				s.cues |= label.cues | labelled
			}
			switch {
			case s.cues.hasAny(quotationIntro):
				inPaste = l.code == "" && (leadsIn || message.Role == User)
				afterLabel = true
				continue
			case !leadsIn:
			case l.code != "" && !l.isHeading:
				s.code = l.code
				s.cues |= code
			case len(s.text) <= maxLabelSize && !s.isStatement():
				label = sentence{text: s.text, cues: s.cues & labelCues}
				afterLabel = true
				continue
			case n == len(r.lines)-1 && !l.isHeading:
				s.cues |= narration // it leads into a tool call
			}
			r.sentences = append(r.sentences, s)
		}
	}
	if message.Role == User && (messageCues.hasAny(longPromptPart|documentMarker) || hasDocumentLayout(r.lines)) {
		for i := range r.sentences {
			r.sentences[i].cues |= pastedDocument
		}
	}
	return r.sentences
}

// getSpeakerCues returns the cues that every sentence of the message shares.
func (r *sentenceParser) getSpeakerCues(role Role) cue {
	if role != User {
		return byAssistant
	}
	proseSize := 0
	for _, l := range r.lines {
		proseSize += len(l.text)
	}
	switch {
	case proseSize > longPromptSize:
		return byUser | longPromptPart
	case proseSize <= shortPromptSize:
		return byUser | shortPrompt
	}
	return byUser
}

// matchCues returns the cues of text, and reports whether it introduces the lines below it.
func (r *sentenceParser) matchCues(text string, speaker cue, heading, endsLine bool) (cues cue, leadsIn bool) {
	r.normalized = appendNormalized(r.normalized[:0], text)
	colon := bytes.HasSuffix(r.normalized, []byte(": "))
	if heading && !colon {
		r.normalized = append(r.normalized, ": "...)
	}
	skip := acknowledgement // no rule looks for these cues in this speaker's words
	if speaker == byAssistant {
		skip = directive | absoluteRule | norm | userOpinion | intention | standingRule | generalRule | workflow | explicitDecision | saveRequest | contextReference | documentMarker
	}
	cues = matchLanguageCues(r.normalized, skip) | speaker
	if bytes.IndexByte(r.normalized, '?') >= 0 {
		cues |= question
	}
	if cues.hasAny(intention) && (!endsLine || bytes.ContainsAny(r.normalized[len(r.normalized)/4:], ",;")) {
		cues |= elaborated
	}
	if strings.HasPrefix(text, "✅") {
		cues |= completed
	}
	return cues, endsLine && (heading || colon)
}

// isStatement distinguishes a complete rule or decision, in bold or as a heading, from a label.
func (s sentence) isStatement() bool {
	return s.cues.hasAny(absoluteRule) || s.cues.hasAll(permanence|directive) || s.cues.hasAll(decided|reason)
}

// cutSentence cuts text after its first sentence. Full stops in code and quotations do not count.
func cutSentence(text string) (first, rest string) {
	for i := 0; i < len(text); {
		c := text[i]
		if c == ' ' || isLetter(c) {
			i++
			continue
		}
		if end := findQuoteEnd(text, i); end > i {
			i = end
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		i += size
		switch r {
		case '。', '！', '？':
			return text[:i], strings.TrimSpace(text[i:])
		case '.', '!', '?':
			after := strings.TrimLeft(text[i:], "*)")
			if strings.HasPrefix(after, " ") && (r != '.' || !isAbbreviation(text[:i-1])) {
				return text[:len(text)-len(after)], strings.TrimSpace(after)
			}
		}
	}
	return text, ""
}

func isAbbreviation(before string) bool {
	word := before[strings.LastIndexAny(before, " (*")+1:]
	switch word {
	case "e.g", "i.e", "vs", "approx", "cf", "incl", "max", "min", "z", "B", "z.B", "bzw", "ca", "d.h", "p", "ej", "ex", "máx":
		return true
	}
	return len(before) <= 4 && len(word) == 1 && isDigit(word[0]) // a numbered heading
}

// joinQuote joins sentences into the text of a finding, and reports whether all of it fits.
func joinQuote(sentences ...sentence) (text string, isComplete bool) {
	parts := make([]string, 0, 2*len(sentences))
	label := ""
	for _, s := range sentences {
		if s.label != "" && s.label != label {
			label = s.label
			parts = append(parts, strings.TrimRight(stripEmphasis(label), ":： ")+":")
		}
		parts = append(parts, stripEmphasis(s.text))
		if s.code != "" {
			parts = append(parts, "`"+strings.ReplaceAll(strings.TrimSpace(s.code), "\n", " ⏎ ")+"`")
		}
	}
	return truncateLine(strings.Join(parts, " "), maxQuoteLength)
}

// stripEmphasis removes Markdown's bold markers, but not the asterisks of a glob or of inline code.
func stripEmphasis(text string) string {
	parts := strings.Split(text, "`")
	for i := 0; i < len(parts); i += 2 {
		if !strings.Contains(parts[i], "**/") && !strings.Contains(parts[i], "/**") {
			parts[i] = strings.ReplaceAll(parts[i], "**", "")
		}
	}
	return strings.Join(parts, "`")
}

// truncateLine returns text as one line of at most limit characters, without control characters.
func truncateLine(text string, limit int) (truncated string, isComplete bool) {
	words := strings.FieldsFunc(strings.ToValidUTF8(text[:min(len(text), 8*limit)], ""), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	})
	runes := []rune(strings.Join(words, " "))
	if len(runes) <= limit && len(text) <= 8*limit {
		return string(runes), true
	}
	truncated = string(runes[:min(len(runes), limit-1)])
	if space := strings.LastIndexByte(truncated, ' '); space > len(truncated)/2 {
		truncated = truncated[:space]
	}
	return truncated + "…", false
}

package redact

import (
	"cmp"
	"strings"
)

// A Secret's kind is searched for this many bytes before its data, and this many after.
const (
	maxKindBefore = 1024
	maxKindAfter  = 96
)

// matchSecretData masks the values under data or stringData of a Kubernetes Secret, in YAML or JSON.
// at is the index of the last two letters of the key.
func (s *scanner) matchSecretData(at int) {
	keyEnd := at + len("ta")
	isEncoded := strings.HasSuffix(s.text[:keyEnd], "data")
	keyStart := keyEnd - len("data")
	if strings.HasSuffix(s.text[:keyEnd], "stringData") {
		keyStart = keyEnd - len("stringData")
	} else if !isEncoded {
		return
	}
	if !s.startsWord(keyStart) {
		return
	}
	var values []value
	var end int
	if s.text[keyEnd] == ':' {
		values, end = s.readYAMLValues(keyStart, keyEnd+1)
	} else {
		values, end = s.readJSONValues(keyEnd, isEncoded)
	}
	if len(values) == 0 || !s.isInSecretManifest(keyStart, end) {
		return
	}
	for _, v := range values {
		if !isPlaceholder(v.text) && (!isEncoded || containsOnly(v.text, base64Std)) && !strings.HasPrefix(v.text, "-----") {
			s.addValue(v, "secret")
		}
	}
}

// readYAMLValues returns the scalars of the mapping below a key, and the end of the mapping.
// Lines may have a prefix, such as a line number or the sign of a diff.
func (s *scanner) readYAMLValues(keyStart, i int) (values []value, end int) {
	if !s.startsLine(keyStart) {
		return nil, i
	}
	const maxComments = 8 // bounds the work on text that repeats "# data:"
	firstColumn, commentCount := 0, 0
	inBlockScalar := false
	for {
		lineStart, found := s.findNextLine(i)
		if !found {
			return values, i
		}
		line := s.text[lineStart:s.findLineEnd(lineStart, 2*maxNameLength)]
		key, _, isEntry := strings.Cut(line, ": ")
		indent := strings.LastIndex(line, "   ")
		switch {
		case strings.Contains(key, "  #") && commentCount < maxComments:
			commentCount++
			i = lineStart
		case isEntry:
			column := s.scanBackward(lineStart+len(key), urlSafe|dot, len(key)) - lineStart
			firstColumn = cmp.Or(firstColumn, column)
			if column < firstColumn || column == 0 {
				return values, i
			}
			v := s.readLineValue(s.scanForward(lineStart+len(key)+1, blank, maxNameLength))
			inBlockScalar = inWordList(v.text, " | |- > >- ")
			if !inBlockScalar {
				values = append(values, v)
			}
			i = max(v.end, lineStart)
		case inBlockScalar && indent >= 0 && !strings.HasSuffix(line, ":"):
			v := s.readLineValue(lineStart + indent + len("   "))
			values = append(values, v)
			i = max(v.end, lineStart)
		default:
			return values, i
		}
		i = s.findLineEnd(i, maxInspected)
	}
}

// readJSONValues returns the strings of the object after a key's closing quote at i, and the end of the last one.
func (s *scanner) readJSONValues(i int, isEncoded bool) (values []value, end int) {
	quote := s.quoteAt(i)
	if !strings.HasSuffix(quote, `"`) || s.byteAt(i+len(quote)) != ':' {
		return nil, i
	}
	i = s.scanEscaped(i+len(quote)+1, blank, 1)
	for delimiter := byte('{'); s.byteAt(i) == delimiter; delimiter = ',' {
		key := s.scanEscaped(i+1, blank|newline, maxNameLength)
		keyEnd := s.scanForward(key+len(quote), urlSafe|dot, maxInspected)
		if s.quoteAt(key) != quote || s.quoteAt(keyEnd) != quote || s.byteAt(keyEnd+len(quote)) != ':' {
			break
		}
		open := s.scanEscaped(keyEnd+len(quote)+1, blank, 1)
		// Transcripts have many other objects named data. A short look at each value rules them out.
		first := open + len(quote)
		encodedEnd := s.scanEscaped(first, base64Std, maxNameLength)
		isBase64 := encodedEnd-first >= maxNameLength || s.quoteAt(encodedEnd) == quote && len(s.decode(first, encodedEnd))%4 == 0
		if s.quoteAt(open) != quote || isEncoded && !isBase64 && !strings.HasPrefix(s.text[first:], Mark) {
			break
		}
		v := s.readValue(open, true)
		if !v.quoted || s.quoteAt(v.end) != quote {
			break
		}
		values = append(values, v)
		i = v.end + len(quote)
	}
	return values, i
}

// isInSecretManifest reports whether the data from start to end belongs to a Secret. kubectl prints the kind
// after the data, and people write it before.
func (s *scanner) isInSecretManifest(start, end int) bool {
	after := s.text[end:min(len(s.text), end+maxKindAfter)]
	if i := strings.Index(after, "kind"); i >= 0 && !strings.Contains(after[:i], "---") && !strings.Contains(after[:i], "apiVersion") {
		return isSecretKind(s.text[end+i:])
	}
	before := s.text[max(0, start-maxKindBefore):start]
	i := strings.LastIndex(before, "kind")
	return i >= 0 && isSecretKind(before[i:]) && !strings.Contains(before[i:], "---")
}

// isSecretKind reports whether text, which starts with the key "kind", gives it the value Secret.
func isSecretKind(text string) bool {
	kind := strings.TrimLeft(text[len("kind"):min(len(text), maxNameLength)], `\"': `)
	return hasPrefixFold(kind, "secret") && (len(kind) == len("secret") || !inClass(kind[len("secret")], alnum))
}

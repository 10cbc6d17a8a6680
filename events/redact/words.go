package redact

import (
	"iter"
	"strings"
)

// splitWords splits text at punctuation, around numbers, and at camel-case boundaries.
func splitWords(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := 0; i < len(text); {
			end := findWordEnd(text, i)
			if inClass(text[i], alnum) && !yield(text[i:end]) {
				return
			}
			i = end
		}
	}
}

func findWordEnd(text string, start int) int {
	s := scanner{text: text}
	switch c := text[start]; {
	case inClass(c, digit):
		return s.scanForward(start, digit, len(text))
	case !inClass(c, letter):
		return start + 1
	}
	end := s.scanForward(start, upper, len(text))
	if end-start > 1 && inClass(s.byteAt(end), lower) {
		return end - 1 // the API of APIKey
	}
	return s.scanForward(end, lower, len(text))
}

// inWordList reports whether word, in any case, is in a list of lower-case words with a space on both sides of each.
func inWordList(word, list string) bool {
	if word == "" {
		return false
	}
	for first := toLower(word[0]); ; {
		i := strings.IndexByte(list, first)
		if i < 0 {
			return false
		}
		if end := i + len(word); i > 0 && list[i-1] == ' ' && end < len(list) && list[end] == ' ' && hasPrefixFold(word, list[i:end]) {
			return true
		}
		list = list[i+1:]
	}
}

func hasWord(text, list string) bool {
	for word := range splitWords(text) {
		if inWordList(word, list) {
			return true
		}
	}
	return false
}

// looksRandom reports whether text reads as random characters and not as words:
// much of it is in fragments that cannot be pronounced.
func looksRandom(text string) bool {
	var total, fragmentBytes, count int
	for word := range splitWords(text) {
		total += len(word)
		count++
		if !isPronounceable(word) {
			fragmentBytes += len(word)
		}
	}
	return fragmentBytes*2 > total && (count >= 4 || total >= 12) || count >= 8 && count*3 > total
}

// commonNextLetters lists, for a to z, the letters that commonly come next in English and in code.
var commonNextLetters = [26]string{
	"bcdfgiklmnprstuvy", "aeilorsuy", "acehiklorstuy", "adeilorsuy", "abcdefghilmnopqrstuvwxy", "aefilorstuy", "aeghilnorsu",
	"aeiortu", "abcdefgklmnoprstvxz", "eu", "aeins", "adeilostuvy", "abeimopsu", "acdefgiklmnopstuvy",
	"abcdefgiklmnoprstuvw", "aehiloprstuy", "u", "acdefgiklmnorstuvwy", "acehiklmnopstuwy", "acehilmoprstuwy", "abcdefgilmnoprst",
	"aeio", "aehinors", "aceipt", "ilmnpst", "e",
}

// isPronounceable allows a long word a few uncommon pairs of letters, since it may be a compound.
func isPronounceable(word string) bool {
	if len(word) < 3 || !inClass(word[0], letter) {
		return false
	}
	uncommonPairCount := 0
	for i := 1; i < len(word); i++ {
		if strings.IndexByte(commonNextLetters[toLower(word[i-1])-'a'], toLower(word[i])) < 0 {
			uncommonPairCount++
		}
	}
	return uncommonPairCount <= len(word)/6
}

// looksGenerated reports whether text looks randomly generated or typed.
func looksGenerated(text string) bool {
	longest, digits := 0, 0
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("-_.:/ ", r) }) {
		longest = max(longest, len(part))
	}
	for i := range len(text) {
		if inClass(text[i], digit) {
			digits++
		}
	}
	return containsClass(text, letter) && (longest >= 8 && looksRandom(text) || longest >= 12 && digits >= 6)
}

// isTokenBody distinguishes the body of a token from a description of one, like "your-key-here".
func isTokenBody(body string) bool {
	if looksGenerated(body) {
		return true
	}
	for word := range splitWords(body) {
		if len(word) >= 16 {
			return true
		}
	}
	return containsClass(body, digit) && len(body) >= 24 && !hasWord(body, placeholderWords)
}

// isIdentifier reports whether text consists mostly of words, as a name in code does.
func isIdentifier(text string) bool {
	if !containsOnly(text, identifier) || !containsClass(text, restLower) {
		return false
	}
	wordBytes := 0
	for word := range splitWords(text) {
		if isPronounceable(word) || inWordList(word, " to of in by id is as on or ") {
			wordBytes += len(word)
		}
	}
	return wordBytes*4 >= len(text)*3 && !looksRandom(text)
}

// isFiller reports whether text is mostly filler characters such as xxxx or ****.
func isFiller(text string) bool {
	filler := 0
	for i := 1; i < len(text); i++ {
		if c := text[i]; c == text[i-1] && strings.IndexByte("xX*.#_0", c) >= 0 {
			filler++
		}
	}
	return filler*2 >= len(text)
}

const placeholderWords = " your yours here example sample placeholder dummy redacted masked hidden " +
	"changeme change replace replaceme insert enter todo tbd fixme xxx xxxx "

// nonSecretWords are values that occur under a secret's name, in code, schemas and logs.
const nonSecretWords = " true false null none nil undefined yes off string str text varchar char bytes byte boolean bool number " +
	"int integer uint any object unknown required optional empty unset missing invalid valid incorrect wrong expired " +
	"enabled disabled default auto inherit include omit always never prompt value password passwd pass pwd passphrase " +
	"token key error failed success provided set not secretstr compat files "

// isPlaceholder reports whether value refers to a secret, or is a placeholder for one.
func isPlaceholder(value string) bool {
	if value == "" || isFiller(value) || inWordList(value, nonSecretWords) {
		return true
	}
	for _, marker := range [...]string{Mark, "${", "$(", "{{", "#{", "%(", "<%", "&lt;", "&#x", "...", "…", "***", "•••", "://"} {
		if strings.Contains(value, marker) {
			return true
		}
	}
	if rule, _, more := strings.Cut(value, "|"); more && inWordList(rule, " required nullable sometimes string bail ") {
		return true // rules that validate a password
	}
	first, last := value[0], value[len(value)-1]
	switch rest := value[1:]; {
	case first == '<' && last == '>', first == '{' && last == '}', first == '[' && last == ']', first == '%' && last == '%':
		return true
	case first == '$' && (len(rest) < 3 || isVariable(rest)), first == '%' && len(rest) < 4:
		return true
	case strings.HasSuffix(value, "}") && strings.Contains(value, "{") && !looksRandom(value), strings.Contains(value, "%s") && !looksRandom(value):
		return true
	}
	return isPath(value) || isVersion(value) || containsOnly(value, urlSafe|dot|blank) && !looksGenerated(value) &&
		hasWord(value, placeholderWords) && (!containsClass(value, digit) || hasWord(value, " your "))
}

// isVariable reports whether name could follow a dollar marker.
func isVariable(name string) bool {
	return containsOnly(name, upper|digit|underscore) || !looksRandom(name) && (!containsClass(name, digit) || containsOnly(name, lower|digit|underscore) && containsClass(name, underscore))
}

// isVersion distinguishes "@inquirer/password": "^4.0.1-rc.1" from a password.
func isVersion(value string) bool {
	release, _, _ := strings.Cut(strings.TrimLeft(value, "^~<>=v"), "-")
	return containsOnly(release, digit|dot) && strings.Count(release, ".") == 2
}

func isPath(value string) bool {
	for _, start := range [...]string{"./", "../", "~/", "arn:"} {
		if strings.HasPrefix(value, start) {
			return true
		}
	}
	if dot := strings.LastIndexByte(value, '.'); dot > 0 && inWordList(value[dot+1:], " pem key json txt yaml yml toml env p12 pfx crt js ts go py html ") {
		return true
	}
	return value[0] == '/' && (!looksRandom(value) || containsClass(value, dot|dash|underscore))
}

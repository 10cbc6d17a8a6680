package redact

// byteClass is a set of bytes.
type byteClass uint16

const (
	hexLower byteClass = 1 << iota
	hexUpper
	restLower
	restUpper
	digit
	dash
	underscore
	dot
	plusSlash
	equals
	semicolon
	quote
	blank
	newline
	symbol // any other printable byte, ASCII or not

	lower      = hexLower | restLower
	upper      = hexUpper | restUpper
	letter     = lower | upper
	alnum      = letter | digit
	hexDigit   = hexLower | hexUpper | digit
	identifier = alnum | underscore
	urlSafe    = identifier | dash
	base64Std  = alnum | plusSlash | equals
	anyToken   = urlSafe | base64Std | dot
	unquoted   = anyToken | semicolon | symbol
)

func inClass(c byte, set byteClass) bool {
	return classes[c]&set != 0
}

// classes is filled with the index.
var classes [256]byteClass

func buildClasses() {
	for c := '!'; c < 256; c++ {
		classes[c] = symbol
	}
	for _, members := range [...]struct {
		set   byteClass
		bytes string
	}{
		{hexLower, "abcdef"}, {restLower, "ghijklmnopqrstuvwxyz"},
		{hexUpper, "ABCDEF"}, {restUpper, "GHIJKLMNOPQRSTUVWXYZ"},
		{digit, "0123456789"}, {dash, "-"}, {underscore, "_"}, {dot, "."}, {plusSlash, "+/"},
		{equals, "="}, {semicolon, ";"}, {quote, "\"'`"}, {blank, " \t"}, {newline, "\r\n"},
	} {
		for _, c := range []byte(members.bytes) {
			classes[c] = members.set
		}
	}
}

// collectClasses returns every class that has a byte in text.
func collectClasses(text string) byteClass {
	var set byteClass
	for i := range len(text) {
		set |= classes[text[i]]
	}
	return set
}

func containsOnly(text string, set byteClass) bool { return collectClasses(text)&^set == 0 }

func containsClass(text string, set byteClass) bool { return collectClasses(text)&set != 0 }

func toLower(c byte) byte {
	if inClass(c, upper) {
		return c + 'a' - 'A'
	}
	return c
}

// hasPrefixFold takes a prefix in lower case.
func hasPrefixFold(text, prefix string) bool {
	if len(text) < len(prefix) {
		return false
	}
	for i := range len(prefix) {
		if toLower(text[i]) != prefix[i] {
			return false
		}
	}
	return true
}

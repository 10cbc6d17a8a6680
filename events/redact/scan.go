package redact

import (
	"strings"
	"sync"
)

// secret is a range of the input to replace.
type secret struct {
	start, end int
	kind       string
	quote      string // put around the mark when it replaces a JSON number
}

// scanner holds one pass over one input.
type scanner struct {
	text              string
	inJSON            bool // an unescaped double quote ends a string, so no secret may hold one
	secrets           []secret
	maskedEnd         int // end of the last secret or mark
	longWordEnd       int // end of the last word that was too long to read whole, and no secret
	nestedLongWordEnd int // end of such a word that started inside another
	listingEnd        int // end of the last listing of a secret file
	// rejectedBodies has the last body of maxInspected bytes that was rejected, so that repeated text is classified once.
	rejectedBodies map[*tokenFormat]string
}

// addSecret records a secret, unless it is empty or overlaps an earlier one or a mark.
func (s *scanner) addSecret(start, end int, kind string) bool {
	if start < s.maskedEnd || start >= end || strings.HasSuffix(s.text[:start], Mark) {
		return false
	}
	s.secrets = append(s.secrets, secret{start: start, end: end, kind: kind})
	s.maskedEnd = end
	return true
}

// A keyword is text, in any case, that may be near a secret.
type keyword struct {
	text  string
	match func(s *scanner, at int)
}

var keywords = [...]keyword{
	{"[redacted:", (*scanner).skipMark},
	{"private key", (*scanner).matchPEMKey},
	{"private-lines:", (*scanner).matchPuTTYKey},
	{"://", (*scanner).matchURLPassword},
	{`:\/\/`, (*scanner).matchURLPassword},
	{"@tcp(", (*scanner).matchDSNPassword},
	{":thin:", (*scanner).matchOraclePassword},
	{"bearer ", (*scanner).matchBearerToken},
	{"basic ", (*scanner).matchBasicAuth},
	{"cookie", (*scanner).matchCookies},
	{" -p", (*scanner).matchPasswordFlag},
	{" -a", (*scanner).matchPasswordFlag},
	{" -u", (*scanner).matchUserFlag},
	{"-user", (*scanner).matchUserFlag},
	{"identified by ", (*scanner).matchSQLPassword},
	{"echo ", (*scanner).matchPipedLiteral},
	{"<<<", (*scanner).matchHereString},
	{" -b", (*scanner).matchValueFlag},
	{" -w", (*scanner).matchPasswordFlag},
	{"--body", (*scanner).matchValueFlag},
	{"--value", (*scanner).matchValueFlag},
	{"--secret-string", (*scanner).matchValueFlag},
	{"--from-literal", (*scanner).matchValueFlag},
	{"securestring", (*scanner).matchSecureString},
	{".env", (*scanner).matchSecretFileLine},
	{".dev.vars", (*scanner).matchSecretFileLine},
	{".aws/credentials", (*scanner).matchSecretFileLine},
	{".pypirc", (*scanner).matchSecretFileLine},
	{".my.cnf", (*scanner).matchSecretFileLine},
	{".tfvars", (*scanner).matchSecretFileLine},
	{".pgpass:", (*scanner).matchPgpassLine},
	{"_rsa", (*scanner).matchKeyFileLine},
	{"_ed25519", (*scanner).matchKeyFileLine},
	{"_ecdsa", (*scanner).matchKeyFileLine},
	{".key:", (*scanner).matchKeyFileLine},
	{"key.pem:", (*scanner).matchKeyFileLine},
	{"token", (*scanner).matchAssignment},
	{"secret", (*scanner).matchAssignment},
	{"pass", (*scanner).matchAssignment},
	{"pwd", (*scanner).matchAssignment},
	{"_pw", (*scanner).matchAssignment},
	{"_pat", (*scanner).matchAssignment},
	{"key", (*scanner).matchAssignment},
	{"auth", (*scanner).matchAssignment},
	{"credential", (*scanner).matchAssignment},
	{"sig=", (*scanner).matchAssignment},
	{"signature=", (*scanner).matchAssignment},
	// Each of the following starts at the rarest three bytes of the text that it matches.
	{"ta:", (*scanner).matchSecretData},
	{`ta"`, (*scanner).matchSecretData},
	{`ta\`, (*scanner).matchSecretData},
	{"8q~", (*scanner).matchAzureSecret},
	{"7q~", (*scanner).matchAzureSecret},
	{"56~", (*scanner).matchOpenShiftToken},
	{"sv1.", (*scanner).matchTerraformToken},
	{"gwebhook/", (*scanner).matchTeamsWebhook},
	{"ntf ", (*scanner).matchPipedLiteral},
}

const (
	slotBits = 15
	// Anchors are numbered from 1: the keywords, then the formats, then this one.
	telegramAnchor = uint8(1 + len(keywords) + len(tokenFormats))
)

// anchorIndex finds the anchors that may start with three given bytes.
type anchorIndex struct {
	first [1 << slotBits]uint8 // by slot
	next  [256]uint8           // by anchor: another one in the same slot
}

// The index takes microseconds to build, which a program that never masks does not pay.
var (
	anchors     anchorIndex
	anchorsOnce sync.Once
)

func buildIndex() {
	buildClasses()
	// Two digits and a colon. Entered first, it ends every chain that it is in.
	for n := range uint32(100) {
		anchors.first[hashTrigram('0'+n/10|('0'+n%10)<<8|':'<<16)] = telegramAnchor
	}
	for id := telegramAnchor - 1; id > 0; id-- {
		var text string
		if n := int(id) - 1; n < len(keywords) {
			text = keywords[n].text
		} else {
			text = tokenFormats[n-len(keywords)].prefix
		}
		first := &anchors.first[hashTrigram(packTrigram(text))]
		anchors.next[id], *first = *first, id
	}
}

func packTrigram(text string) uint32 {
	return uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16
}

// hashTrigram hashes the low three bytes of gram, ignoring case. The multiplier's low
// byte is zero, which drops the fourth.
func hashTrigram(gram uint32) uint32 {
	return (gram | 0x202020) * 0x9E377900 >> (32 - slotBits)
}

func findSecrets(text string, inJSON bool) []secret {
	anchorsOnce.Do(buildIndex)
	s := scanner{text: text, inJSON: inJSON}
	for at := findNextAnchor(text, 0); at >= 0; at = findNextAnchor(text, max(at+1, s.maskedEnd)) {
		for id := anchors.first[hashTrigram(packTrigram(text[at:]))]; id != 0 && at >= s.maskedEnd; id = anchors.next[id] {
			switch n := int(id) - 1; {
			case n < len(keywords):
				if hasPrefixFold(text[at:], keywords[n].text) {
					keywords[n].match(&s, at)
				}
			case id == telegramAnchor:
				s.matchTelegramToken(at + 2)
			default:
				s.matchToken(at, &tokenFormats[n-len(keywords)])
			}
		}
	}
	return s.secrets
}

// findNextAnchor returns the next index where an anchor may start, or -1. It is
// the hot loop, so it tests six offsets for each load.
func findNextAnchor(text string, at int) int {
	first := &anchors.first
	for ; at+8 <= len(text); at += 6 {
		b := text[at : at+8]
		w := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		switch {
		case first[hashTrigram(uint32(w))] != 0:
			return at
		case first[hashTrigram(uint32(w>>8))] != 0:
			return at + 1
		case first[hashTrigram(uint32(w>>16))] != 0:
			return at + 2
		case first[hashTrigram(uint32(w>>24))] != 0:
			return at + 3
		case first[hashTrigram(uint32(w>>32))] != 0:
			return at + 4
		case first[hashTrigram(uint32(w>>40))] != 0:
			return at + 5
		}
	}
	for ; at+3 <= len(text); at++ {
		if first[hashTrigram(packTrigram(text[at:]))] != 0 {
			return at
		}
	}
	return -1
}

// skipMark skips an earlier replacement, whose kind reads like a secret's name.
func (s *scanner) skipMark(at int) {
	if strings.HasPrefix(s.text[at:], Mark) {
		if end := s.scanForward(at+len(Mark), lower|digit|dash, maxNameLength); s.byteAt(end) == ']' {
			s.maskedEnd = end + 1
		}
	}
}

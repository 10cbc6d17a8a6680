package redact

import (
	"encoding/base64"
	"strings"
)

// maxInspected is how much of a value is read to decide whether it is a secret. The
// rest is read only if it is one, which keeps the time linear.
const maxInspected = 256

func (s *scanner) matchToken(at int, f *tokenFormat) {
	end := s.findTokenEnd(at, f)
	if end == at {
		return
	}
	if strings.HasSuffix(f.prefix, "/") {
		at += len(f.prefix) // The host of a webhook is no secret.
	}
	if s.addSecret(at, end, f.kind) && f.kind == "aws-key-id" {
		s.matchAWSSecretAfter(end)
	}
}

// findTokenEnd returns at if no token of the format starts there.
func (s *scanner) findTokenEnd(at int, f *tokenFormat) int {
	if !strings.HasPrefix(s.text[at:], f.prefix) || !s.startsWord(at) {
		return at
	}
	start := at + len(f.prefix)
	if rejected := s.rejectedBodies[f]; rejected != "" && strings.HasPrefix(s.text[start:], rejected) {
		return at
	}
	inspectedLength := max(maxInspected, f.max+1)
	end := s.scanEscaped(start, f.body, inspectedLength)
	body := s.decode(start, end)
	wrongLength := len(body) < f.min || f.max > 0 && (len(body) > f.max || inClass(s.byteAt(end), alnum))
	if wrongLength || isFiller(body) || isIdentifier(body) || f.valid != nil && !f.valid(body) {
		if len(body) == inspectedLength {
			s.rejectBody(f, s.text[start:end])
		}
		return at
	}
	if len(f.prefix) < 6 && s.isInsideBlob(at) {
		return at
	}
	end = s.scanEscaped(end, f.body, len(s.text))
	for s.text[end-1] == '.' {
		end-- // It ends the sentence.
	}
	return end
}

func (s *scanner) rejectBody(f *tokenFormat, body string) {
	if s.rejectedBodies == nil {
		s.rejectedBodies = map[*tokenFormat]string{}
	}
	s.rejectedBodies[f] = body
}

// detectKind returns the kind of a value that its context has shown to be secret.
func (s *scanner) detectKind(start int, fallback string) string {
	for i := range tokenFormats {
		if s.findTokenEnd(start, &tokenFormats[i]) > start {
			return tokenFormats[i].kind
		}
	}
	if s.findTelegramTokenEnd(s.scanForward(start, digit, maxBotID)) > 0 {
		return telegramKind
	}
	return fallback
}

// isInsideBlob reports whether at is in the middle of encoded data, where any short prefix occurs by chance.
func (s *scanner) isInsideBlob(at int) bool {
	const minBlobLength = 40
	start := s.scanBackward(at, urlSafe|plusSlash, minBlobLength)
	return at-start == minBlobLength && inClass(s.text[at-1], dash|underscore|plusSlash) &&
		containsClass(s.text[start:at], upper) && looksRandom(s.text[start:at])
}

// matchAWSSecretAfter finds the secret that follows its id with no name, as in the console's CSV file.
func (s *scanner) matchAWSSecretAfter(id int) {
	start := s.scanEscaped(id, quote|blank|newline|symbol, 8)
	end := s.scanEscaped(start, alnum|plusSlash, 2*40)
	if key := s.decode(start, end); len(key) == 40 && containsClass(key, upper) && containsClass(key, lower) && looksRandom(key) {
		s.addSecret(start, end, "aws-secret-key")
	}
}

const (
	telegramKind = "telegram-token"
	maxBotID     = 16
)

func (s *scanner) matchTelegramToken(colon int) {
	end := s.findTelegramTokenEnd(colon)
	if end == 0 {
		return
	}
	start := s.scanBackward(colon, digit, maxBotID)
	if strings.HasSuffix(s.text[:start], "bot") {
		s.addSecret(start, end, telegramKind)
		return
	}
	// The first digits may belong to an escape.
	for i := start; i <= start+4 && colon-i >= 5; i++ {
		if s.startsWord(i) && s.byteAt(i-1) != '%' {
			s.addSecret(i, end, telegramKind)
			return
		}
	}
}

// findTelegramTokenEnd returns 0 if what follows a bot's id is not its secret.
func (s *scanner) findTelegramTokenEnd(colon int) int {
	if s.byteAt(colon) != ':' || colon-s.scanBackward(colon, digit, 5) < 5 {
		return 0
	}
	end := s.scanForward(colon+1, urlSafe, maxNameLength)
	body := s.text[colon+1 : end]
	if len(body) < 30 || len(body) > 46 || isFiller(body) || containsOnly(body, hexDigit|dash) && !strings.HasPrefix(body, "AA") {
		return 0
	}
	inURL := strings.HasSuffix(s.text[:s.scanBackward(colon, digit, maxBotID)], "/bot")
	if inURL && isTokenBody(body) || strings.HasPrefix(body, "AA") || len(body) <= 35 && containsClass(body, upper) && looksGenerated(body) {
		return end
	}
	return 0
}

func isJWT(body string) bool {
	header, rest, dotted := strings.Cut(body, ".")
	if !dotted && len(body) < maxInspected {
		return false
	}
	if strings.HasPrefix(rest, "eyJ") && strings.Contains(rest, ".") {
		return true
	}
	return len(body) > len(header)+16 && strings.Contains(decodeBase64Prefix("eyJ"+header), `"alg"`) ||
		!dotted && strings.Contains(decodeBase64Prefix("eyJ"+header), `"alg":"`)
}

func isEncodedKey(body string) bool {
	return strings.Contains(decodeBase64Prefix("LS0tLS1CRUdJTi"+body[:50]), "PRIVATE KEY")
}

func isEncodedJWT(body string) bool {
	return isJWT(strings.TrimPrefix(decodeBase64Prefix("ZXlK"+body), "eyJ")) || len(body) >= maxInspected
}

func isOnePasswordKey(body string) bool {
	return body[6] == '-' && strings.Count(body, "-") >= 4 && body[len(body)-6] == '-'
}

// isFacebookToken looks for the escapes with which such a token avoids the signs of base64.
func isFacebookToken(body string) bool {
	return looksRandom(body) && strings.Count(body, "ZA")+strings.Count(body, "ZB")+strings.Count(body, "ZC") >= 4
}

func isBedrockKey(body string) bool {
	return strings.HasPrefix(decodeBase64Prefix(body), "BedrockAPIKey")
}

// decodeBase64Prefix decodes as much of text as is base64.
func decodeBase64Prefix(text string) string {
	plain, _ := base64.RawStdEncoding.AppendDecode(nil, []byte(strings.TrimRight(text, "=")))
	return string(plain)
}

func isSendGridKey(body string) bool {
	id, key, _ := strings.Cut(body, ".")
	return len(id) >= 16 && len(key) >= 16 && (len(id) == 22 && len(key) == 43 || looksGenerated(body))
}

func isWebhookPath(path string) bool {
	last := path[strings.LastIndexByte(path, '/')+1:]
	return len(last) >= 16 && len(last) < len(path) && !isFiller(last) && isTokenBody(last)
}

func isDiscordWebhook(path string) bool {
	path = strings.TrimSuffix(strings.TrimSuffix(path, "/slack"), "/github")
	return strings.Contains(path, "webhooks/") && isWebhookPath(path)
}

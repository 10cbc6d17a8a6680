package redact_test

import (
	"encoding/base64"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"strings"
)

// Every secret here is made up at run time, so that no scanner finds one in the source.

const (
	digits    = "0123456789"
	hexDigits = digits + "abcdef"
	capitals  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	base62    = capitals + "abcdefghijklmnopqrstuvwxyz" + digits
	base64URL = base62 + "-_"
	base64Std = base62 + "+/"
)

type generator struct{ *rand.Rand }

func newGenerator(seed string) generator {
	h := fnv.New64()
	h.Write([]byte(seed))
	return generator{rand.New(rand.NewPCG(h.Sum64(), 1))}
}

func (m generator) of(alphabet string, n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = alphabet[m.IntN(len(alphabet))]
	}
	return string(text)
}

type token struct{ kind, text string }

func (m generator) tokens() []token {
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	return []token{
		{"anthropic-key", "sk-ant-" + "api03-" + m.of(base64URL, 93) + "AA"},
		{"anthropic-key", "sk-ant-" + "oat01-" + m.of(base64URL, 95)},
		{"openai-key", "sk-" + m.of(base62, 48)},
		{"openai-key", "sk-proj-" + m.of(base64URL, 156)},
		{"github-token", "ghp_" + m.of(base62, 36)},
		{"github-token", "ghs_" + m.of(base62, 36)},
		{"github-token", "github_pat_" + m.of(base62, 22) + "_" + m.of(base62, 59)},
		{"gitlab-token", "glpat-" + m.of(base64URL, 20)},
		{"aws-key-id", "AKIA" + m.of(capitals+"234567", 16)},
		{"google-key", "AIza" + m.of(base64URL, 35)},
		{"google-secret", "GOCSPX-" + m.of(base64URL, 28)},
		{"google-token", "ya29." + m.of(base64URL, 300)},
		{"slack-token", "xoxb-" + m.of(digits, 12) + "-" + m.of(digits, 13) + "-" + m.of(base62, 24)},
		{"stripe-key", "sk_live_" + m.of(base62, 24)},
		{"webhook-secret", "whsec_" + m.of(base62, 32)},
		{"npm-token", "npm_" + m.of(base62, 36)},
		{"pypi-token", "pypi-" + "AgEIcHlwaS5vcmc" + m.of(base64URL, 150)},
		{"huggingface-token", "hf_" + m.of(base62[:52], 34)},
		{"sendgrid-key", "SG." + m.of(base64URL, 22) + "." + m.of(base64URL, 43)},
		{"digitalocean-token", "dop_v1_" + m.of(hexDigits, 64)},
		{"databricks-token", "dapi" + m.of(hexDigits, 32)},
		{"telegram-token", "8" + m.of(digits, 9) + ":AA" + m.of(base64URL, 33)},
		{"telegram-token", "8" + m.of(digits, 8) + ":" + m.of(base64URL, 35)},
		{"heroku-key", "HRKU" + "-AA" + m.of(base64URL, 58)},
		{"vault-token", "hvb" + "." + m.of(base64URL, 140)},
		{"jwt", base64.StdEncoding.EncodeToString([]byte(encode(`{"alg":"HS256"}`) + "." + encode(`{"a":1}`) + "." + m.of(base64URL, 43)))},
		{"jwt", encode(`{"alg":"HS256"}`) + "." + encode(`{"sub":"`+m.of(base62, 400)+`"}`) + "." + m.of(base64URL, 43)},
		{"jwt", encode(`{"alg":"HS256"}`) + "." + encode(`{"a":1}`) + "." + m.of(base64URL, 43)},
		{"private-key", "AGE-SECRET-" + "KEY-1" + m.of(capitals+digits, 58)},
		{"private-key", base64.StdEncoding.EncodeToString([]byte(formatPEMBoundary("BEGIN", "RSA ") + "\n" + m.of(base64Std, 500)))},
	}
}

func formatPEMBoundary(edge, algorithm string) string {
	return fmt.Sprintf("-----%s %sPRIVATE KEY-----", edge, algorithm)
}

// keyLines returns a key file, whose last line of base64 has the given length.
func (m generator) keyLines(algorithm string, width, last int) []string {
	lines := []string{formatPEMBoundary("BEGIN", algorithm)}
	for range 5 {
		lines = append(lines, "M"+m.of(base64Std, width-1))
	}
	return append(lines, "Q"+m.of(base64Std, last-3)+"==", formatPEMBoundary("END", algorithm))
}

// fill makes a case's text and what masking should leave of it. In a pattern,
// «…» is a secret, and «62», «hex» and «aws» stand for generated ones.
func (m generator) fill(pattern, kind string) (text, expected string) {
	for {
		before, rest, found := strings.Cut(pattern, "«")
		text, expected = text+before, expected+before
		if !found {
			return text, expected
		}
		var secret string
		secret, pattern, _ = strings.Cut(rest, "»")
		switch secret {
		case "62":
			secret = m.of(base62, 32)
		case "hex":
			secret = m.of(hexDigits, 32)
		case "aws":
			secret = m.of(base64Std, 40)
		}
		text, expected = text+secret, expected+mark(kind)
	}
}

func mark(kind string) string { return "[REDACTED:" + kind + "]" }

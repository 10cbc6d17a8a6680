package redact

import (
	"encoding/base64"
	"strings"
)

// format is a kind of token that its first characters give away.
type format struct {
	prefix   string
	kind     string
	body     class
	min, max int                    // length of the body; a max of 0 is no limit
	valid    func(body string) bool // for a prefix that ordinary text also has
}

// Where one prefix starts another, the longer comes first.
var formats = [...]format{
	{"sk-ant-", "anthropic-key", urlSafe, 16, 0, notWords},
	{"sk-or-v1-", "openrouter-key", alnum, 32, 0, nil},
	{"sk-proj-", "openai-key", urlSafe, 16, 0, notWords},
	{"sk-svcacct-", "openai-key", urlSafe, 16, 0, notWords},
	{"sk-admin-", "openai-key", urlSafe, 20, 0, notWords},
	{"sk-", "openai-key", alnum, 32, 0, nil},
	{"sk-", "api-key", urlSafe, 20, 0, generated},
	{"ghp_", "github-token", alnum, 20, 0, nil},
	{"gho_", "github-token", alnum, 20, 0, nil},
	{"ghu_", "github-token", alnum, 20, 0, nil},
	{"ghs_", "github-token", alnum, 20, 0, nil},
	{"ghr_", "github-token", alnum, 20, 0, nil},
	{"github_pat_", "github-token", identifier, 22, 0, notWords},
	{"glpat-", "gitlab-token", urlSafe | dot, 20, 0, notWords},
	{"glptt-", "gitlab-token", urlSafe, 20, 0, notWords},
	{"glrt-", "gitlab-token", urlSafe | dot, 20, 0, notWords},
	{"gldt-", "gitlab-token", urlSafe, 20, 0, notWords},
	{"glcbt-", "gitlab-token", urlSafe, 20, 0, notWords},
	{"gloas-", "gitlab-token", urlSafe, 20, 0, notWords},
	{"glsa_", "grafana-token", identifier, 32, 0, notWords},
	{"glc_", "grafana-token", base64Std, 32, 0, generated},
	{"AKIA", "aws-key-id", upper | digit, 16, 16, nil},
	{"ASIA", "aws-key-id", upper | digit, 16, 16, nil},
	{"ABSK", "aws-bedrock-key", base64Std, 100, 280, isBedrockKey},
	{"AIza", "google-key", urlSafe, 30, 45, nil},
	{"GOCSPX-", "google-secret", urlSafe, 20, 0, nil},
	{"ya29.", "google-token", urlSafe | dot, 20, 0, nil},
	{"1//0", "google-token", urlSafe, 40, 0, generated},
	{"xoxa-", "slack-token", urlSafe, 10, 0, notWords},
	{"xoxb-", "slack-token", urlSafe, 10, 0, notWords},
	{"xoxc-", "slack-token", urlSafe, 10, 0, notWords},
	{"xoxe-", "slack-token", urlSafe, 10, 0, notWords},
	{"xoxp-", "slack-token", urlSafe, 10, 0, notWords},
	{"xoxr-", "slack-token", urlSafe, 10, 0, notWords},
	{"xoxs-", "slack-token", urlSafe, 10, 0, notWords},
	{"xapp-", "slack-token", urlSafe, 20, 0, generated},
	{"hooks.slack.com/", "slack-webhook", urlSafe | plusSlash, 30, 0, isWebhookPath},
	{"discord.com/api/", "discord-webhook", urlSafe | plusSlash, 40, 0, isDiscordWebhook},
	{"discordapp.com/api/", "discord-webhook", urlSafe | plusSlash, 40, 0, isDiscordWebhook},
	{"sk_live_", "stripe-key", alnum, 16, 0, nil},
	{"sk_test_", "stripe-key", alnum, 16, 0, nil},
	{"rk_live_", "stripe-key", alnum, 16, 0, nil},
	{"rk_test_", "stripe-key", alnum, 16, 0, nil},
	{"whsec_", "webhook-secret", base64Std, 24, 0, nil},
	{"sk_", "api-key", alnum, 32, 0, generated},
	{"npm_", "npm-token", alnum, 30, 0, nil},
	{"pypi-Ag", "pypi-token", urlSafe, 30, 0, nil},
	{"rubygems_", "rubygems-key", hexDigit, 48, 48, nil},
	{"dckr_pat_", "docker-token", urlSafe, 20, 0, notWords},
	{"hf_", "huggingface-token", alnum, 30, 0, nil},
	{"gsk_", "groq-key", alnum, 40, 0, nil},
	{"xai-", "xai-key", alnum, 40, 0, nil},
	{"pplx-", "perplexity-key", alnum, 40, 0, nil},
	{"r8_", "replicate-token", alnum, 35, 40, nil},
	{"nvapi-", "nvidia-key", urlSafe, 40, 0, notWords},
	{"tvly-", "tavily-key", urlSafe, 28, 0, generated},
	{"pcsk_", "pinecone-key", identifier, 40, 0, notWords},
	{"lsv2_", "langsmith-key", identifier, 32, 0, generated},
	{"SG.", "sendgrid-key", urlSafe | dot, 40, 0, isSendGridKey},
	{"xkeysib-", "brevo-key", urlSafe, 64, 0, nil},
	{"shpat_", "shopify-token", alnum, 32, 0, nil},
	{"shpss_", "shopify-token", alnum, 32, 0, nil},
	{"shpca_", "shopify-token", alnum, 32, 0, nil},
	{"shppa_", "shopify-token", alnum, 32, 0, nil},
	{"sq0atp-", "square-token", urlSafe, 22, 0, nil},
	{"sq0csp-", "square-token", urlSafe, 40, 0, nil},
	{"dop_v1_", "digitalocean-token", alnum, 40, 0, nil},
	{"doo_v1_", "digitalocean-token", alnum, 40, 0, nil},
	{"dapi", "databricks-token", hexDigit, 32, 32, nil},
	{"hvs.", "vault-token", urlSafe, 24, 0, generated},
	{"dp.pt.", "doppler-token", alnum, 40, 0, nil},
	{"dp.st.", "doppler-token", urlSafe | dot, 40, 0, notWords},
	{"ops_eyJ", "1password-token", base64Std | urlSafe, 60, 0, nil},
	{"tskey-", "tailscale-key", urlSafe, 20, 0, generated},
	{"sbp_", "supabase-token", alnum, 40, 0, nil},
	{"sb_secret_", "supabase-key", urlSafe, 20, 0, notWords},
	{"pscale_", "planetscale-token", urlSafe, 32, 0, generated},
	{"nfp_", "netlify-token", alnum, 32, 0, nil},
	{"fm2_", "fly-token", base64Std, 60, 0, nil},
	{"pul-", "pulumi-token", hexDigit, 40, 40, nil},
	{"lin_api_", "linear-key", alnum, 32, 0, nil},
	{"ntn_", "notion-token", alnum, 40, 0, nil},
	{"figd_", "figma-token", urlSafe, 32, 0, notWords},
	{"ATATT3", "atlassian-token", urlSafe | equals, 40, 0, nil},
	{"PMAK-", "postman-key", hexDigit | dash, 50, 0, nil},
	{"NRAK-", "newrelic-key", alnum, 27, 27, nil},
	{"sntrys_", "sentry-token", base64Std | underscore, 40, 0, nil},
	{"sntryu_", "sentry-token", alnum, 40, 0, nil},
	{"eyJ", "jwt", urlSafe | dot, 30, 0, isJWT},
	{"AGE-SECRET-KEY-1", privateKey, alnum, 50, 0, nil},
	{"LS0tLS1CRUdJTi", privateKey, base64Std, 60, 0, isEncodedKey},
}

// maxJudged is how much of a value is read to tell whether it is a secret. The
// rest is read only if it is one, which keeps the time linear.
const maxJudged = 256

func (s *scanner) token(at int, f *format) {
	end := s.tokenEnd(at, f)
	if end == at {
		return
	}
	if strings.HasSuffix(f.prefix, "/") {
		at += len(f.prefix) // The host of a webhook is no secret.
	}
	if s.add(at, end, f.kind) && f.kind == "aws-key-id" {
		s.awsSecretAfter(end)
	}
}

// tokenEnd returns at if no token of the format starts there.
func (s *scanner) tokenEnd(at int, f *format) int {
	if !strings.HasPrefix(s.text[at:], f.prefix) || !s.startsWord(at) {
		return at
	}
	start := at + len(f.prefix)
	end := s.skip(start, f.body, max(maxJudged, f.max+1))
	body := s.decode(start, end)
	if len(body) < f.min || f.max > 0 && (len(body) > f.max || is(s.byteAt(end), alnum)) {
		return at
	}
	if isFiller(body) || f.valid != nil && !f.valid(body) || len(f.prefix) < 6 && s.insideBlob(at) {
		return at
	}
	end = s.skip(end, f.body, len(s.text))
	for s.text[end-1] == '.' {
		end-- // It ends the sentence.
	}
	return end
}

// kindOf names a value that its place has shown to be secret.
func (s *scanner) kindOf(start int, otherwise string) string {
	for i := range formats {
		if s.tokenEnd(start, &formats[i]) > start {
			return formats[i].kind
		}
	}
	if s.telegramTokenEnd(s.run(start, digit, maxBotID)) > 0 {
		return telegramKind
	}
	return otherwise
}

// insideBlob reports whether at is in the middle of encoded data, where any short prefix turns up by chance.
func (s *scanner) insideBlob(at int) bool {
	const enough = 40
	start := s.runBack(at, urlSafe|plusSlash, enough)
	return at-start == enough && is(s.text[at-1], dash|underscore|plusSlash) &&
		has(s.text[start:at], upper) && choppy(s.text[start:at])
}

// awsSecretAfter finds the secret that follows its id with no name, as in the console's CSV file.
func (s *scanner) awsSecretAfter(id int) {
	start := s.skip(id, quote|blank|newline|symbol, 8)
	end := s.skip(start, alnum|plusSlash, 2*40)
	if key := s.decode(start, end); len(key) == 40 && has(key, upper) && has(key, lower) && choppy(key) {
		s.add(start, end, "aws-secret-key")
	}
}

const (
	telegramKind = "telegram-token"
	maxBotID     = 16
)

func (s *scanner) telegramToken(colon int) {
	end := s.telegramTokenEnd(colon)
	if end == 0 {
		return
	}
	start := s.runBack(colon, digit, maxBotID)
	if strings.HasSuffix(s.text[:start], "bot") {
		s.add(start, end, telegramKind)
		return
	}
	// The first digits may belong to an escape.
	for i := start; i <= start+4 && colon-i >= 5; i++ {
		if s.startsWord(i) {
			s.add(i, end, telegramKind)
			return
		}
	}
}

// telegramTokenEnd returns 0 if what follows a bot's id is not its secret.
func (s *scanner) telegramTokenEnd(colon int) int {
	if s.byteAt(colon) != ':' || colon-s.runBack(colon, digit, 5) < 5 {
		return 0
	}
	end := s.run(colon+1, urlSafe, maxName)
	body := s.text[colon+1 : end]
	if len(body) < 30 || len(body) > 46 || isFiller(body) || only(body, hexDigit|dash) && !strings.HasPrefix(body, "AA") {
		return 0
	}
	inURL := strings.HasSuffix(s.text[:s.runBack(colon, digit, maxBotID)], "/bot")
	if inURL && notWords(body) || strings.HasPrefix(body, "AA") || len(body) <= 35 && has(body, upper) && generated(body) {
		return end
	}
	return 0
}

func isJWT(body string) bool {
	header, rest, dotted := strings.Cut(body, ".")
	if !dotted && len(body) < maxJudged {
		return false
	}
	if strings.HasPrefix(rest, "eyJ") && strings.Contains(rest, ".") {
		return true
	}
	return len(body) > len(header)+16 && strings.Contains(decodeStart("eyJ"+header), `"alg"`) ||
		!dotted && strings.Contains(decodeStart("eyJ"+header), `"alg":"`)
}

func isEncodedKey(body string) bool {
	return strings.Contains(decodeStart("LS0tLS1CRUdJTi"+body[:50]), "PRIVATE KEY")
}

func isBedrockKey(body string) bool {
	return strings.HasPrefix(decodeStart(body), "BedrockAPIKey")
}

// decodeStart decodes as much of text as is base64.
func decodeStart(text string) string {
	plain, _ := base64.RawStdEncoding.AppendDecode(nil, []byte(strings.TrimRight(text, "=")))
	return string(plain)
}

func isSendGridKey(body string) bool {
	id, key, _ := strings.Cut(body, ".")
	return len(id) >= 16 && len(key) >= 16 && (len(id) == 22 && len(key) == 43 || generated(body))
}

func isWebhookPath(path string) bool {
	last := path[strings.LastIndexByte(path, '/')+1:]
	return len(last) >= 16 && len(last) < len(path) && !isFiller(last) && notWords(last)
}

func isDiscordWebhook(path string) bool {
	path = strings.TrimSuffix(strings.TrimSuffix(path, "/slack"), "/github")
	return strings.Contains(path, "webhooks/") && isWebhookPath(path)
}

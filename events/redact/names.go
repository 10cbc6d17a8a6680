package redact

import "strings"

// maxNameLength is the longest name of a variable, key or flag that is read.
const maxNameLength = 64

// sensitivity is the likelihood that a name holds a secret. A higher level needs less evidence from the value.
type sensitivity int

const (
	notSensitive sensitivity = iota
	ambiguous                // token, auth: only a long generated value
	credential               // api_key, client_secret
	password                 // any literal, even a dictionary word
)

const (
	// These may follow the significant word: API_KEY_PROD, secret_key_base.
	qualifiers = " prod production dev development staging stage test live local old new value val base b hex v " +
		"string str raw plain plaintext confirm confirmation primary secondary "
	credentialKeys = " api secret private priv access auth signing encryption master license licence account " +
		"client app application service shared subscription admin hmac jwt aes deploy consumer role "
	credentialTokens = " api access auth oauth refresh bearer bot secret private session security personal admin " +
		"service deploy github gh gitlab npm slack telegram discord vault hf "
	passwordAbbreviations = " pass pwd pw " // also a verb, a test result, a compiler pass or a directory
	passwordPrefixes      = " db database mysql pg postgres redis mongo rabbitmq smtp mail email ftp ssh user admin root proxy auth store key require "
	// These make a key or token an identifier: next_page_token, PUBLIC_KEY, TOKEN_ID.
	identifierWords = " public pub publishable site page next prev continuation pagination cursor sync resume cancel cancellation " +
		"idempotency cache partition sort foreign object storage row routing gpg host lock change " +
		"id ids name names path file dir url uri hash sha digest fingerprint type prefix header field address arn version "
)

// classifyName classifies a name by its last words.
func classifyName(name string) sensitivity {
	var buffer [8]string
	parts := buffer[:0]
	for word := range splitWords(name) {
		parts = append(parts, word)
	}
	for len(parts) > 1 && (inClass(parts[len(parts)-1][0], digit) || inWordList(parts[len(parts)-1], qualifiers)) {
		parts = parts[:len(parts)-1]
	}
	if len(parts) == 0 {
		return notSensitive
	}
	level := classifyWord(parts, len(parts)-1, isEnvName(name))
	if level != notSensitive || !isEnvName(name) {
		return level
	}
	// API_KEY_OPENAI
	for i := len(parts) - 1; i > 0 && !inWordList(parts[i], identifierWords); i-- {
		if classifyWord(parts, i-1, true) != notSensitive {
			return ambiguous
		}
	}
	return notSensitive
}

func classifyWord(parts []string, i int, env bool) sensitivity {
	word, before := parts[i], ""
	if i > 0 {
		before = parts[i-1]
	}
	if inWordList(word, passwordAbbreviations) {
		if inWordList(before, passwordPrefixes) || env && before != "" || len(parts) == 1 && !env {
			return password
		}
		return notSensitive
	}
	// Compounds count as two words: PGPASSWORD, apikey.
	for _, noun := range [...]string{"password", "passwd", "passphrase", "secret", "token", "key", "pass"} {
		if rest := len(word) - len(noun); rest > 0 && hasPrefixFold(word[rest:], noun) {
			before, word = word[:rest], noun
			if noun == "key" && !inWordList(before, credentialKeys) || noun == "pass" && !inWordList(before, passwordPrefixes) {
				return notSensitive
			}
			break
		}
	}
	switch {
	case inWordList(word, " password passwd passphrase pass "):
		return password
	case inWordList(before, " existing "), i > 1 && inWordList(parts[i-2], " public ") && inWordList(before, " key "):
		return notSensitive // a Helm chart's existingSecret and .NET's PublicKeyToken are names
	case inWordList(word, " secret authorization "):
		return credential
	case inWordList(before, identifierWords):
		return notSensitive
	case inWordList(word, " key ") && inWordList(before, credentialKeys), inWordList(word, " token ") && inWordList(before, credentialTokens):
		return credential
	case inWordList(word, " token auth credential credentials "), inWordList(word, " key pat ") && env && before != "":
		return ambiguous
	}
	return notSensitive
}

func isEnvName(name string) bool { return containsOnly(name, upper|digit|underscore) }

// isSecretLabel reports whether value is a label or variable named like its key, as in password: "new_password".
func isSecretLabel(value string) bool {
	return containsOnly(strings.TrimRight(value, ":?!"), letter|underscore|dash|dot|blank|plusSlash) &&
		hasWord(value, " password passwd pass pwd passphrase secret token key credential credentials auth ")
}

package conversation

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/message"
)

// Since 2.1.359 a blob has a digest in place of the data of an image or a document that another record holds.
const digestPrefix = "sha256:"

var digestMember = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"data":\s*"` + digestPrefix + `[0-9a-f]{64}"`)
})

// listDigests returns the digests that stand for data in a message's content, including its tool results.
func listDigests(content gjson.Result) (digests []gjson.Result) {
	if !content.IsArray() {
		return nil
	}
	for _, block := range content.Array() {
		source := block.Get("source")
		if data := source.Get("data"); source.Get("type").Str == "base64" && strings.HasPrefix(data.Str, digestPrefix) {
			digests = append(digests, data)
		}
		if block.Get("type").Str == message.TypeToolResult {
			digests = append(digests, listDigests(block.Get("content"))...)
		}
	}
	return digests
}

// lacksMedia reports whether content has a digest in place of data.
func lacksMedia(content gjson.Result) bool {
	return strings.Contains(content.Raw, `"`+digestPrefix) && len(listDigests(content)) > 0
}

// restoreMedia replaces each digest in a message with its data, if a record has that.
func (t *Thread) restoreMedia(whole string) string {
	digests := listDigests(gjson.Get(whole, "content"))
	return digestMember().ReplaceAllStringFunc(whole, func(member string) string {
		for _, digest := range digests {
			if data, found := t.loadMedia()[digest.Str]; found && strings.HasSuffix(member, digest.Raw) {
				return `"data":` + data
			}
		}
		return member
	})
}

// indexMedia returns the JSON strings of all base64 data in the records, by their digests.
func (t *Thread) indexMedia() map[string]string {
	media := map[string]string{}
	var visit func(key, value gjson.Result) bool
	visit = func(key, value gjson.Result) bool {
		switch {
		case value.Type == gjson.JSON:
			value.ForEach(visit)
		case value.Type == gjson.String && (key.Str == "data" || key.Str == "base64"):
			quoted := quoteJSON(value.Str)
			sum := sha256.Sum256(quoted)
			media[digestPrefix+hex.EncodeToString(sum[:])] = string(quoted)
		}
		return true
	}
	for _, r := range t.records {
		for _, value := range r.members {
			visit(gjson.Result{}, value)
		}
	}
	return media
}

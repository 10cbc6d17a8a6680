package conversation

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/message"
)

// hashMessage returns the client's hash of a message: the SHA-256 of its canonical JSON.
func hashMessage(raw string) string {
	value := decodeJSON(raw)
	if m, ok := value.(map[string]any); ok {
		m["content"] = asList(m["content"])
	}
	sum := sha256.Sum256(appendCanonical(nil, value))
	return hex.EncodeToString(sum[:])
}

// runningHash is the hash of a message that grows a record at a time. No byte is hashed twice.
type runningHash struct {
	state  hash.Hash
	blocks int
}

func (h *runningHash) addContent(content gjson.Result) {
	if h.state == nil {
		h.state = sha256.New()
		h.state.Write([]byte(`{"content":[`))
	}
	for _, block := range asList(decodeJSON(content.Raw)) {
		h.blocks++
		if h.blocks > 1 {
			h.state.Write([]byte{','})
		}
		h.state.Write(appendCanonical(nil, block))
	}
}

func (h *runningHash) computeHash(role message.Role) string {
	end, err := h.state.(hash.Cloner).Clone()
	if err != nil {
		panic(err) // SHA-256 can always be cloned
	}
	end.Write([]byte(`],"role":"` + role + `"}`))
	return hex.EncodeToString(end.Sum(nil))
}

// decodeJSON keeps numbers as written, which is already JavaScript's form. What is no JSON gives nil.
func decodeJSON(raw string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(raw))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

func asList(content any) []any {
	if s, ok := content.(string); ok {
		return []any{map[string]any{"type": message.TypeText, "text": s}}
	}
	list, _ := content.([]any)
	return list
}

// appendCanonical writes JSON as JavaScript does, with sorted keys and without cache_control at any depth.
func appendCanonical(out []byte, value any) []byte {
	switch value := value.(type) {
	case string:
		return appendString(out, value)
	case json.Number:
		return append(out, value...)
	case bool:
		return strconv.AppendBool(out, value)
	case []any:
		out = append(out, '[')
		for i, element := range value {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendCanonical(out, element)
		}
		return append(out, ']')
	case map[string]any:
		out = append(out, '{')
		keys := slices.DeleteFunc(slices.SortedFunc(maps.Keys(value), compareUTF16), func(key string) bool { return key == "cache_control" })
		for i, key := range keys {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendCanonical(append(appendString(out, key), ':'), value[key])
		}
		return append(out, '}')
	}
	return append(out, "null"...)
}

func compareUTF16(a, b string) int {
	return slices.CompareFunc(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)), cmp.Compare)
}

func appendString(out []byte, s string) []byte {
	const special, letters = "\"\\\b\t\n\f\r", `"\btnfr`
	out = append(slices.Grow(out, len(s)+2), '"')
	for _, c := range []byte(s) {
		if c >= ' ' && c != '"' && c != '\\' {
			out = append(out, c)
		} else if at := strings.IndexByte(special, c); at >= 0 {
			out = append(out, '\\', letters[at])
		} else {
			out = fmt.Appendf(out, `\u%04x`, c)
		}
	}
	return append(out, '"')
}

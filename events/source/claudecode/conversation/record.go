package conversation

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/message"
)

type kind int

const (
	other kind = iota // only a link in the chain
	user
	assistant
	attachment
	boundary
)

// record is a line that has a uuid.
type record struct {
	members
	kind      kind
	uuid      string
	content   gjson.Result // of a user's or an assistant's message
	replyID   string       // shared by the records of one reply
	callIDs   []string     // the tool calls that it makes
	resultIDs []string     // those whose results it holds

	index    int // parents come first
	parent   *record
	children []*record
	orphan   bool // its own parent is missing
}

// members is a JSON object's top level, split once.
type members map[string]gjson.Result

func (m members) parseTime() time.Time { return m["timestamp"].Time() }

func newRecord(m members) *record {
	r := &record{members: m, uuid: m["uuid"].Str}
	switch m["type"].Str {
	case "user":
		r.kind = user
		r.content = m["message"].Get("content")
	case "assistant":
		r.kind = assistant
		r.content = m["message"].Get("content")
		r.replyID = m["message"].Get("id").Str
		if r.replyID == "" {
			r.replyID = r.uuid
		}
	case "attachment":
		r.kind = attachment
	case "system":
		switch m["subtype"].Str {
		case "compact_boundary":
			r.kind = boundary
		case "local_command":
			r.kind = user
			r.content = m["content"]
		}
	}
	for _, block := range r.content.Array() {
		switch block.Get("type").Str {
		case message.TypeToolUse:
			r.callIDs = append(r.callIDs, block.Get("id").Str)
		case message.TypeToolResult:
			r.resultIDs = append(r.resultIDs, block.Get("tool_use_id").Str)
		}
	}
	return r
}

func (r *record) getModel() string { return r.members["message"].Get("model").Str }

// isSynthetic reports whether the client wrote this reply itself.
func (r *record) isSynthetic() bool { return r.getModel() == "<synthetic>" }

func (r *record) descendsFrom(ancestor *record) bool {
	for r != nil && r != ancestor {
		r = r.parent
	}
	return r != nil
}

func newTextBlock(s string) message.Block { return message.Block{Type: message.TypeText, Text: s} }

func quoteJSON(s string) json.RawMessage { return appendString(nil, s) }

// replaceLoneSurrogates replaces lone surrogate escapes with U+FFFD, as the client does before it sends or hashes them.
func replaceLoneSurrogates(line string) string {
	unit := func(at int) rune {
		if at+6 > len(line) || line[at:at+2] != `\u` {
			return 0
		}
		n, _ := strconv.ParseUint(line[at+2:at+6], 16, 16)
		return rune(n)
	}
	var fixed []byte
	for at := 0; at < len(line); at += 2 {
		skip := strings.IndexByte(line[at:], '\\')
		if skip < 0 {
			break
		}
		at += skip
		switch first := unit(at); {
		case !utf16.IsSurrogate(first):
		case utf16.DecodeRune(first, unit(at+6)) != unicode.ReplacementChar:
			at += 6
		default:
			if fixed == nil {
				fixed = []byte(line)
			}
			copy(fixed[at:], `\ufffd`)
		}
	}
	if fixed == nil {
		return line
	}
	return string(fixed)
}

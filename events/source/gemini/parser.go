package gemini

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
)

const (
	// maxCopyInterval is the longest time between two lines of one copy of the history.
	maxCopyInterval = 200 * time.Millisecond
	// maxLineHeadSize covers the fields before a message's content.
	maxLineHeadSize        = 160
	interruptedPlaceholder = "[The previous response was interrupted before it completed.]"
)

// parser turns a log of updates into entries. It applies no removal or patch: a rewound turn did happen, its tokens
// were spent, and a patch only shortens or reformats what the model is sent.
type parser struct {
	parserState
	// A message is written again for each state of its calls. These omit the repeats within a chunk, and the projection
	// omits the rest.
	lastReplyID string
	// lastResponse is the last line with a response and no calls, and lastResponseText its text without the final brace.
	lastResponse     transcriptLine
	lastResponseText string
	hasResult        map[string]bool // by the id of each call that has an entry
}

// parserState tells the messages that compression writes, a summary and copies under new ids, from new ones.
type parserState struct {
	// IsReopened is set from a resume or a compression until the next user message.
	IsReopened bool `json:"reopened,omitempty"`
	// Undecided is that message. It is a prompt if a $set follows, and otherwise a summary.
	Undecided *undecidedMessage `json:"undecided,omitempty"`
	// CopiedAt is the time of the last copy, until the patch that removes the originals.
	CopiedAt time.Time `json:"copied,omitzero"`
}

type undecidedMessage struct {
	ID      string             `json:"id"`
	Time    time.Time          `json:"time"`
	Entries []transcript.Entry `json:"entries"`
}

// NewParser implements source.Transcripts.
func (Source) NewParser(state []byte) source.Parser {
	p := &parser{hasResult: map[string]bool{}}
	if state != nil {
		_ = json.Unmarshal(state, &p.parserState) // State wrote it
	}
	return p
}

// State is nil except in the middle of a compression, or between a resume and its first prompt.
func (p *parser) State() []byte {
	if p.parserState == (parserState{}) {
		return nil
	}
	state, _ := json.Marshal(p.parserState) // a time that cannot be encoded cannot be parsed either
	return state
}

// ParseTail implements source.Transcripts. A line depends on those before it, so all are parsed before the first yield.
func (s Source) ParseTail(lines []byte, _ source.TailOptions) iter.Seq[transcript.Record] {
	p := s.NewParser(nil)
	var records []transcript.Record
	for line := range bytes.Lines(lines) {
		records = append(records, p.ParseLine(line))
	}
	slices.Reverse(records)
	return slices.Values(records)
}

func (p *parser) ParseLine(data []byte) transcript.Record {
	text := source.ViewAsString(source.TrimJSON(data))
	if !strings.HasSuffix(text, "}") {
		return transcript.Record{} // truncated, which gjson would not notice
	}
	line := p.decodeNewParts(text)
	if undecided := p.Undecided; undecided != nil {
		p.Undecided = nil
		if line.set.Exists() {
			p.applySet(line.set)
			return transcript.Record{UUID: undecided.ID, Time: undecided.Time, Entries: undecided.Entries}
		}
		if line.model == "" { // the line is the summary's acknowledgement, which has no entry
			p.CopiedAt = undecided.Time
			return newSummaryRecord(undecided.Entries[0].Text, undecided.Time)
		}
		record := p.parseMessage(line)
		record.Queued = undecided.Entries
		return record
	}
	switch {
	case line.id != "":
		return p.parseMessage(line)
	case line.set.Exists():
		return p.applySet(line.set)
	case line.removesMessages:
		p.CopiedAt = time.Time{}
	}
	return transcript.Record{Time: parseTime(line.timestamp), Title: line.summary}
}

// decodeNewParts is decodeLine without the parts that repeat earlier lines, which are most of a transcript. It knows
// them in the order of keys that Gemini CLI writes; in any other order a line is decoded whole.
func (p *parser) decodeNewParts(text string) transcriptLine {
	if strings.HasPrefix(text, `{"$patch"`) {
		return transcriptLine{removesMessages: true}
	}
	if rest, isUpdate := strings.CutPrefix(text, p.lastResponseText); isUpdate && strings.HasPrefix(rest, `,"toolCalls":[`) {
		line := p.lastResponse
		line.toolCalls = gjson.Parse(rest[len(`,"toolCalls":`):])
		return line
	}
	const resultsStart = `,"content":[{"functionResponse":{"id":"`
	if index := strings.Index(text[:min(len(text), maxLineHeadSize)], resultsStart); index > 0 {
		// The calls of one response get their results together.
		if callID, _, _ := strings.Cut(text[index+len(resultsStart):], `"`); p.hasResult[callID] {
			return decodeLine(text[:index] + "}")
		}
	}
	line := decodeLine(text)
	if line.messageType == "gemini" && !line.toolCalls.Exists() {
		p.lastResponse = line
		p.lastResponseText = text[:len(text)-1]
	}
	return line
}

// applySet returns the summary of a compression that releases without $patch write as a new list of all messages. The
// rest of such a list repeats earlier lines.
func (p *parser) applySet(set gjson.Result) transcript.Record {
	if strings.HasPrefix(set.Raw, `{"lastUpdated"`) && !strings.Contains(set.Raw, ",") {
		return transcript.Record{}
	}
	if strings.HasPrefix(set.Raw, `{"sessionId"`) {
		p.IsReopened = true
	}
	if !strings.Contains(set.Raw, snapshotStart) {
		return transcript.Record{Title: set.Get("summary").Str}
	}
	for _, message := range set.Get("messages").Array() {
		text := strings.TrimSpace(joinParts(message.Get("content")))
		if message.Get("type").Str == "user" && strings.HasPrefix(text, snapshotStart) {
			return newSummaryRecord(text, parseTime(message.Get("timestamp").Str))
		}
	}
	return transcript.Record{}
}

// newSummaryRecord derives the id from the text, because a later copy of the summary has a new id.
func newSummaryRecord(summary string, timestamp time.Time) transcript.Record {
	return transcript.Record{
		UUID: "summary-" + strconv.FormatUint(xxhash.Sum64String(summary), 16), Time: timestamp,
		Entries: []transcript.Entry{{Kind: transcript.Compaction}, {Kind: transcript.Injected, Text: summary}},
	}
}

func (p *parser) parseMessage(line transcriptLine) transcript.Record {
	record := transcript.Record{UUID: line.id, Time: parseTime(line.timestamp)}
	switch line.messageType {
	case "gemini":
		p.addResponse(&record, line)
	case "user":
		return p.parseUserMessage(record, line)
	case "info", "warning", "error":
		record.Entries = line.parseNotice()
	}
	return record
}

func (p *parser) parseUserMessage(record transcript.Record, line transcriptLine) transcript.Record {
	if !p.CopiedAt.IsZero() && record.Time.Sub(p.CopiedAt) <= maxCopyInterval {
		p.CopiedAt = record.Time
		return transcript.Record{}
	}
	p.CopiedAt = time.Time{}
	if strings.HasPrefix(line.content.Raw, `[{"functionResponse"`) || line.content.Get("0.functionResponse").Exists() {
		p.addResponseParts(&record, line.content)
		return record
	}
	record.Entries = splitInput(joinParts(line.content))
	if len(record.Entries) == 0 {
		return transcript.Record{Time: record.Time}
	}
	first := &record.Entries[0]
	if typed := joinParts(line.displayContent); strings.HasPrefix(typed, "/") && first.Kind == transcript.Prompt && !strings.HasPrefix(first.Text, "/") {
		first.Kind = transcript.Injected // the expansion of a custom command
		record.Entries = slices.Insert(record.Entries, 0, transcript.Entry{Kind: transcript.Command, Text: typed})
	}
	switch {
	case strings.HasPrefix(record.Entries[0].Text, snapshotStart):
		p.IsReopened = false
		p.CopiedAt = record.Time
		return newSummaryRecord(record.Entries[0].Text, record.Time)
	case p.IsReopened:
		p.IsReopened = false
		for i := range record.Entries {
			record.Entries[i].Time = record.Time
		}
		p.Undecided = &undecidedMessage{ID: record.UUID, Time: record.Time, Entries: record.Entries}
		return transcript.Record{}
	}
	return record
}

// addResponseParts adds the results that toolCalls lacks, such as that of a call during which Gemini CLI was killed.
func (p *parser) addResponseParts(record *transcript.Record, parts gjson.Result) {
	parts.ForEach(func(_, part gjson.Result) bool {
		id := part.Get("functionResponse.id").Str
		if hasResult, hasCall := p.hasResult[id]; id != "" && !hasResult {
			response := part.Get("functionResponse")
			result := parseResponse(response.Get("response"))
			// Without its call the part can be the copy of a result that has a different id in toolCalls.
			if hasCall || result.errorMessage != "" {
				p.hasResult[strings.Clone(id)] = true
				record.Entries = append(record.Entries, result.toEntry(id, response.Get("name").Str))
			}
		}
		return true
	})
}

func (p *parser) addResponse(record *transcript.Record, line transcriptLine) {
	record.Usage = line.parseUsage()
	text := joinParts(line.content)
	if line.content.IsArray() && line.model == "" && !line.tokens.IsObject() && !line.toolCalls.Exists() {
		// No model wrote it. A prompt can directly follow the placeholder, and so must not be taken for a copy.
		if text != interruptedPlaceholder && (text != "" || line.content.Get("#.functionCall").Raw != "[]") {
			p.CopiedAt = record.Time
		}
		return
	}
	p.parserState = parserState{}
	if line.id != p.lastReplyID && strings.TrimSpace(text) != "" {
		p.lastReplyID = line.id
		record.Entries = append(record.Entries, transcript.Entry{Kind: transcript.Reply, Text: text})
	}
	var spawns []transcript.Spawn
	line.forEachToolCall(func(call toolCall) {
		hasResult, hasCall := p.hasResult[call.id]
		if !hasCall {
			record.Entries = append(record.Entries, newCallEntry(call.id, call.name, call.arguments))
		}
		if !hasResult && call.hasEnded() {
			record.Entries = append(record.Entries, call.toResultEntry())
		}
		if call.agent != "" {
			spawns = append(spawns, transcript.Spawn{Agent: call.agent, AgentType: call.arguments.Get("agent_name").Str, CallID: call.id})
		}
		p.hasResult[strings.Clone(call.id)] = hasResult || call.hasEnded()
	})
	if len(spawns) > 0 {
		record.Spawn = spawns[0]
		record.OtherSpawns = spawns[1:]
	}
}

package codex

import (
	"bytes"
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
)

// parserState is what a line's meaning depends on of the earlier lines.
type parserState struct {
	ThreadID   string `json:"thread,omitempty"`
	IsSubagent bool   `json:"subagent,omitempty"`
	Dir        string `json:"dir,omitempty"`
	Model      string `json:"model,omitempty"`
	TurnID     string `json:"turn,omitempty"`
	// Originator is the program that started the thread, and Attendance is that of the current turn.
	Originator string            `json:"originator,omitempty"`
	Attendance events.Attendance `json:"attendance,omitempty"`
	// StartedAt is the time of every line in the unversioned format, which has one only in its header.
	StartedAt time.Time `json:"started_at,omitzero"`
	// FirstOwnOrdinal ends a subagent's copy of its parent's history.
	FirstOwnOrdinal int64 `json:"first_own_ordinal,omitempty"`
	// Origin is the thread whose history the file begins with a copy of, and IsReplaying is set during that copy.
	Origin      string `json:"origin,omitempty"`
	IsReplaying bool   `json:"replaying,omitempty"`
	HasTask     bool   `json:"has_task,omitempty"` // a subagent has received its task
	// HasItems says that each command's end has a record of its own.
	HasItems bool `json:"has_items,omitempty"`
	usageState
	// OpenCalls has the number of entries of each call without a result, by id.
	OpenCalls   map[string]int         `json:"open_calls,omitempty"`
	OpenScripts map[string]*openScript `json:"open_scripts,omitempty"`
}

type parser struct {
	parserState
	record transcript.Record // of the current line
}

// NewParser implements source.Transcripts.
func (Source) NewParser(state []byte) source.Parser { return newParser(state) }

func newParser(state []byte) *parser {
	p := &parser{parserState: parserState{OpenCalls: map[string]int{}, OpenScripts: map[string]*openScript{}}}
	if state != nil {
		_ = json.Unmarshal(state, &p.parserState) // State wrote it
	}
	return p
}

// AlwaysHasState implements source.SequentialParser.
func (p *parser) AlwaysHasState() {}

// State implements source.Parser.
func (p *parser) State() []byte {
	state, _ := json.Marshal(p.parserState) // a time that cannot be encoded cannot be parsed either
	return state
}

// ParseTail implements source.Transcripts. A line's meaning depends on earlier ones, so it parses them all first.
func (Source) ParseTail(lines []byte, _ source.TailOptions) iter.Seq[transcript.Record] {
	return func(yield func(transcript.Record) bool) {
		p := newParser(nil)
		var records []transcript.Record
		for line := range bytes.Lines(lines) {
			records = append(records, p.ParseLine(line))
		}
		for _, record := range slices.Backward(records) {
			if !yield(record) {
				return
			}
		}
	}
}

// ParseLine implements source.Parser. The types come first in a line, so one that is skipped is not scanned.
func (p *parser) ParseLine(line []byte) transcript.Record {
	line = source.TrimJSON(line)
	if !bytes.HasSuffix(line, []byte("}")) {
		return transcript.Record{} // truncated, which gjson would not notice
	}
	envelope := source.ParseJSON(line)
	if p.FirstOwnOrdinal > 0 {
		if ordinal := envelope.Get("ordinal"); ordinal.Exists() && ordinal.Int() < p.FirstOwnOrdinal {
			return transcript.Record{}
		}
		p.FirstOwnOrdinal = 0
	}
	p.record = transcript.Record{Time: p.StartedAt}
	if timestamp, err := time.Parse(time.RFC3339, envelope.Get("timestamp").Str); err == nil {
		p.record.Time = timestamp.UTC()
	}
	p.parseEnvelope(envelope)
	if p.IsReplaying && p.IsSubagent {
		return transcript.Record{}
	}
	if p.IsReplaying {
		p.record.Origin = p.Origin
	}
	if !p.IsSubagent {
		p.record.Attendance = p.Attendance
	}
	for i := range p.record.Entries {
		p.record.Entries[i].Time = p.record.Time
	}
	return p.record
}

func (p *parser) parseEnvelope(envelope gjson.Result) {
	switch recordType := envelope.Get("type").Str; recordType {
	case "response_item":
		p.parseResponseItem(getPayload(envelope))
	case "event_msg":
		p.parseEvent(getPayload(envelope))
	case "token_usage_record":
		p.parseUsageRecord(getPayload(envelope))
	case "session_meta":
		p.parseSessionMeta(getPayload(envelope).Map())
	case "turn_context":
		payload := getPayload(envelope)
		p.Dir = cmp.Or(payload.Get("cwd").Str, p.Dir)
		p.Model = cmp.Or(payload.Get("model").Str, p.Model)
		p.startTurn(payload.Get("turn_id").Str)
	case "compacted":
		p.addEntry(transcript.Entry{Kind: transcript.Compaction})
	default:
		p.parseUnversioned(envelope, recordType)
	}
}

func getPayload(envelope gjson.Result) gjson.Result { return getNested(envelope, `"payload":`) }

func (p *parser) parseSessionMeta(fields map[string]gjson.Result) {
	h := decodeHeader(fields)
	if p.ThreadID != "" {
		if h.threadID != p.ThreadID { // an earlier version's fork copies its ancestors' headers
			p.Origin = cmp.Or(p.Origin, h.threadID)
			p.RootThreadID = h.threadID
		}
		return
	}
	p.ThreadID = h.threadID
	p.RootThreadID = h.threadID
	p.IsSubagent = h.session != h.threadID || fields["source"].Get("subagent").Exists()
	p.Dir = fields["cwd"].Str
	p.Origin = fields["forked_from_id"].Str
	p.FirstOwnOrdinal = fields["subagent_history_start_ordinal"].Int()
	p.InheritsTotal = fields["history_base"].IsObject() || p.FirstOwnOrdinal > 0
	if p.InheritsTotal {
		p.Origin = ""
	}
	p.record.Dir = p.Dir
	p.record.Branch = fields["git"].Get("branch").Str
	p.Originator = fields["originator"].Str
	p.Attendance = classifyTurn(p.Originator, "")
}

// startTurn detects a fork's copy of an earlier turn, which has new timestamps but an id older than the fork.
func (p *parser) startTurn(turnID string) {
	if turnID == "" {
		return
	}
	p.TurnID = turnID
	p.IsReplaying = p.Origin != "" && isTimeOrderedID(turnID) && isTimeOrderedID(p.ThreadID) && turnID < p.ThreadID
}

func (p *parser) parseEvent(payload gjson.Result) {
	switch payload.Get("type").Str {
	case "item_completed":
		p.parseItem(getNested(payload, `"item":`))
	case "token_count":
		p.parseTokenCount(payload)
	case "task_started":
		p.Attendance = classifyTurn(p.Originator, payload.Get("turn_attribution.turn_trigger").Str)
		p.startTurn(payload.Get("turn_id").Str)
	case "task_complete":
		p.endTurn()
		if failure := payload.Get("error.message").Str; failure != "" {
			p.addEntry(transcript.Entry{Kind: transcript.Failure, Text: cmp.Or(gjson.Get(failure, "error.message").Str, failure), Failed: true})
		}
	case "turn_aborted":
		p.endTurn()
		if payload.Get("reason").Str == "interrupted" {
			p.addEntry(transcript.Entry{Kind: transcript.Interrupt})
		}
	case "thread_name_updated":
		p.record.Title = payload.Get("thread_name").Str
	// Versions without items write the rest.
	case "user_message":
		p.addPrompt(payload.Get("message").Str)
	case "agent_message":
		p.addReply(payload.Get("message").Str)
	case "exec_command_end":
		p.addCommand(payload.Get("call_id").Str, decodeItem(payload))
	case "patch_apply_end":
		p.addFileChange(payload.Get("call_id").Str, decodeItem(payload))
	}
}

// parseItem ignores the items that a response item also reports in full.
func (p *parser) parseItem(object gjson.Result) {
	itemType := object.Get("type").Str
	if itemType == "Reasoning" {
		return
	}
	it := decodeItem(object)
	switch itemType {
	case "UserMessage":
		p.HasItems = true
		p.record.UUID = it.id
		p.addPrompt(joinContent(it.content))
	case "AgentMessage":
		p.record.UUID = it.id
		p.addReply(joinContent(it.content))
	case "Plan":
		p.addReply(it.text)
	case "HookPrompt":
		p.addEntry(transcript.Entry{Kind: transcript.Injected, Text: joinContent(it.content)})
	case "CommandExecution":
		p.addCommand(it.id, it)
	case "FileChange":
		p.addFileChange(it.id, it)
	case "McpToolCall":
		p.addMCPCall(it)
	case "SubAgentActivity":
		if it.kind == "started" {
			p.record.Spawn = transcript.Spawn{Agent: it.agentThreadID, CallID: it.id}
		}
	}
}

func (p *parser) addEntry(entry transcript.Entry) { p.record.Entries = append(p.record.Entries, entry) }

func (p *parser) addPrompt(text string) {
	if p.IsSubagent {
		p.addEntry(transcript.Entry{Kind: transcript.Delegation, Text: text})
		return
	}
	p.addEntry(newPromptEntry(text))
}

func (p *parser) addReply(text string) {
	p.InheritsTotal = false
	if strings.TrimSpace(text) != "" {
		p.addEntry(transcript.Entry{Kind: transcript.Reply, Text: text})
	}
}

// parseUnversioned reads the first format, whose lines are a header and bare response items.
func (p *parser) parseUnversioned(line gjson.Result, itemType string) {
	switch {
	case itemType == "" && isUnversionedHeader(line):
		p.ThreadID = line.Get("id").Str
		p.StartedAt = p.record.Time
		p.record.Branch = line.Get("git.branch").Str
	case itemType != "message":
		p.parseResponseItem(line)
	case line.Get("role").Str == "assistant":
		p.addReply(joinContent(line.Get("content")))
	case line.Get("role").Str == "user":
		text := joinContent(line.Get("content"))
		if strings.HasPrefix(text, "<environment_context>") {
			p.Dir = cmp.Or(findWorkingDir(text), p.Dir)
			p.record.Dir = p.Dir
		} else if !strings.HasPrefix(text, "<user_instructions>") {
			p.addPrompt(text)
		}
	}
}

func findWorkingDir(environmentContext string) string {
	for _, label := range []string{"<cwd>", "Current working directory: "} {
		if _, rest, found := strings.Cut(environmentContext, label); found {
			dir, _, _ := strings.Cut(rest, "\n")
			dir, _, _ = strings.Cut(dir, "</")
			return dir
		}
	}
	return ""
}

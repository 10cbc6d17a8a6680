package claudecode

import (
	"bytes"
	"iter"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
)

// ParseTail implements source.Transcripts.
func (Source) ParseTail(lines []byte, options source.TailOptions) iter.Seq[transcript.Record] {
	return func(yield func(transcript.Record) bool) {
		for remaining := lines; len(remaining) > 0; {
			start := bytes.LastIndexByte(remaining[:len(remaining)-1], '\n') + 1
			line := remaining[start:]
			remaining = remaining[:start]
			var record transcript.Record
			if options.OmitToolOutput && isToolResult(line) {
				record.Entries = []transcript.Entry{{Kind: transcript.ToolResult}}
			} else {
				record = parseLine(line)
			}
			if !yield(record) {
				return
			}
		}
	}
}

// isToolResult reads only the start of a line. Inside a JSON string the quotes that it looks for would be escaped.
func isToolResult(line []byte) bool {
	return bytes.Contains(line[:min(len(line), 1024)], []byte(`"type":"tool_result"`))
}

// recordBuilder builds the record of one line.
type recordBuilder struct {
	transcript.Record
	line        *fastjson.Value
	recordType  string
	isSidechain bool
}

func parseLine(line []byte) (record transcript.Record) {
	decodeValue(line, func(value *fastjson.Value) { record = buildRecord(value).Record })
	return record
}

func buildRecord(line *fastjson.Value) recordBuilder {
	b := recordBuilder{line: line, recordType: copyString(line, "type"), isSidechain: line.GetBool("isSidechain")}
	line.GetObject().Visit(b.setField)
	b.Teammate = !b.isSidechain && isTeammate(line)
	if b.isSidechain && b.Agent == "" {
		b.Agent = transcript.InlineAgent
	}
	switch {
	case b.recordType == "assistant":
		b.addAssistantMessage(line.Get("message"))
	case b.recordType == "user":
		b.addUserMessage(line.Get("message", "content"))
	case b.recordType == "attachment" && hasString(line.Get("attachment"), "type", "queued_command"):
		b.addUserMessage(line.Get("attachment", "prompt"))
	case b.recordType == "progress":
		b.Usage = parseProgressUsage(line.Get("data", "message"))
	case b.recordType == "cost-state":
		b.CostReport = parseCostState(line)
	case hasString(line, "subtype", "compact_boundary"):
		b.addEntry(transcript.Entry{Kind: transcript.Compaction})
	}
	return b
}

func (b *recordBuilder) setField(name []byte, value *fastjson.Value) {
	switch string(name) {
	case "uuid":
		b.UUID = copyString(value)
	case "sessionId":
		b.Session = copyString(value)
	case "requestSessionId":
		b.Origin = copyString(value)
	case "agentId":
		b.Agent = copyString(value)
	case "timestamp":
		timestamp, _ := time.Parse(time.RFC3339, copyString(value))
		b.Time = timestamp.UTC()
	case "cwd":
		b.Dir = copyString(value)
	case "entrypoint":
		b.Attendance = classifyEntrypoint(copyString(value))
	case "gitBranch":
		b.Branch = copyString(value)
	case "aiTitle", "customTitle":
		b.Title = copyString(value)
	}
}

// isTeammate reports whether a member of an agent team, other than its lead, wrote the line.
func isTeammate(line *fastjson.Value) bool {
	return !hasString(line, "teamName", "") && !hasString(line, "agentName", "") && !hasString(line, "agentName", "team-lead")
}

func (b *recordBuilder) addEntry(entry transcript.Entry) {
	entry.Time = b.Time
	entry.Agent = b.Agent
	b.Entries = append(b.Entries, entry)
}

func (b *recordBuilder) addAssistantMessage(message *fastjson.Value) {
	b.Usage = parseUsage(b.line)
	b.addAssistantText(copyString(message, "content"))
	for _, block := range message.GetArray("content") {
		switch string(block.GetStringBytes("type")) {
		case "tool_use":
			b.addEntry(newCallEntry(copyString(block, "id"), copyString(block, "name"), block.Get("input")))
		case "text":
			b.addAssistantText(copyString(block, "text"))
		}
	}
}

func (b *recordBuilder) addAssistantText(text string) {
	switch {
	case strings.TrimSpace(text) == "":
	case b.line.GetBool("isApiErrorMessage"):
		b.addEntry(transcript.Entry{Kind: transcript.Failure, Text: text, Failed: true})
	case hasString(b.line.Get("message"), "model", syntheticModel):
		b.addEntry(transcript.Entry{Kind: transcript.Injected, Text: text})
	default:
		b.addEntry(transcript.Entry{Kind: transcript.Reply, Text: text})
	}
}

// addUserMessage takes content that is either a string or a list of blocks.
func (b *recordBuilder) addUserMessage(content *fastjson.Value) {
	text := copyString(content)
	for _, block := range content.GetArray() {
		if hasString(block, "type", "tool_result") {
			b.addEntry(newResultEntry(b.line, block))
		} else {
			text = joinLines(text, formatBlock(block))
		}
	}
	hasContent := hasType(content, fastjson.TypeString) || len(content.GetArray()) > 0
	if !hasContent || len(b.Entries) > 0 {
		return
	}
	entry := classifyInput(text)
	switch {
	case b.line.GetBool("isMeta") || b.line.GetBool("isCompactSummary"):
		entry = transcript.Entry{Kind: transcript.Injected, Text: text}
	case b.isSidechain && entry.Kind != transcript.Injected:
		entry = transcript.Entry{Kind: transcript.Delegation, Text: text}
	}
	b.addEntry(entry)
}

package claudecode

import (
	"encoding/json"

	"github.com/valyala/fastjson"

	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
)

// parser adds to parseLine what depends on earlier lines.
type parser struct {
	queue promptQueue
	// savedOutputs is by call id. It needs no place in State, because an output is in the same chunk as its result.
	savedOutputs map[string]string
}

var _ source.QueueParser = (*parser)(nil)

// NewParser implements source.Transcripts.
func (Source) NewParser(state []byte) source.Parser {
	p := &parser{savedOutputs: map[string]string{}}
	if state != nil {
		_ = json.Unmarshal(state, &p.queue) // State wrote it
	}
	return p
}

func (p *parser) ParseLine(line []byte) (record transcript.Record) {
	if output, isOutput := decodeSavedOutput(line); isOutput {
		p.savedOutputs[output.CallID] = output.Text
		return record
	}
	decodeValue(line, func(value *fastjson.Value) {
		b := buildRecord(value)
		b.Queued = p.queue.applyRecord(&b)
		record = b.Record
	})
	for i, entry := range record.Entries {
		if text, saved := p.savedOutputs[entry.CallID]; saved && entry.Kind == transcript.ToolResult {
			record.Entries[i].Text = text
		}
	}
	return record
}

// State is nil while the queue is empty, as it is at the end of most chunks.
func (p *parser) State() []byte {
	if p.queue.Length == 0 && len(p.queue.Prompts) == 0 {
		return nil
	}
	state, _ := json.Marshal(p.queue) // a time that cannot be encoded cannot be parsed either
	return state
}

// ListQueued implements source.QueueParser.
func (p *parser) ListQueued() (entries []transcript.Entry) {
	for _, prompt := range p.queue.Prompts {
		entries = append(entries, prompt.toEntry())
	}
	return entries
}

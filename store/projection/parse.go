package projection

import (
	"fmt"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/registry"
)

// ParsedEvent is an event with the costly part of applying it done. That part needs no state, and so runs in parallel.
type ParsedEvent struct {
	event   events.Event
	source  source.Source
	corrupt bool  // the message is not a complete event, so event has only some fields of its header
	failure error // why the event is skipped

	hook  source.HookEvent
	chunk source.ParsedChunk
	pages []pageBody // for each of chunk.Threads
	// isDeferred says that the chunk's lines are not parsed yet, because that needs the previous chunk's state.
	isDeferred bool
}

// NewCorruptEvent stands for a message that is not a complete event. header has the fields that could be read.
func NewCorruptEvent(header events.Event) ParsedEvent {
	return ParsedEvent{event: header, corrupt: true}
}

// AsSkipped stands for an event that cannot be applied. The projection reports it, and keeps its sequence for forget.
func (p ParsedEvent) AsSkipped(cause error) ParsedEvent {
	return ParsedEvent{event: p.event, corrupt: p.corrupt, failure: cause}
}

// Seq is the event's sequence.
func (p ParsedEvent) Seq() uint64 { return p.event.Seq }

// ParseEvent prepares an event for Batch.ApplyEvent.
func ParseEvent(event events.Event) ParsedEvent {
	adapter, err := registry.Lookup(event.Source)
	if err != nil {
		return ParsedEvent{event: event, failure: err}
	}
	if _, isSequential := adapter.NewParser(nil).(source.SequentialParser); isSequential && event.Kind == events.TranscriptChunk {
		if chunk, err := events.DecodePayload[events.Chunk](event); err == nil && chunk.Start > 0 {
			return ParsedEvent{event: event, source: adapter, chunk: source.ParsedChunk{Chunk: chunk}, isDeferred: true}
		}
	}
	return parseWithSource(event, adapter, nil)
}

func parseWithSource(event events.Event, adapter source.Source, parserState []byte) (parsed ParsedEvent) {
	parsed = ParsedEvent{event: event, source: adapter}
	defer func() {
		if cause := recover(); cause != nil {
			parsed = parsed.AsSkipped(fmt.Errorf("panic while parsing: %v", cause))
		}
	}()
	switch event.RetentionClass() {
	case events.RetentionHook:
		parsed.hook = adapter.DecodeHook(event.Data)
	case events.RetentionTranscript:
		chunk, err := source.ParseChunk(event, adapter.NewParser(parserState))
		if err != nil {
			return parsed.AsSkipped(err)
		}
		parsed.chunk = chunk
		for _, thread := range chunk.Threads {
			parsed.pages = append(parsed.pages, encodePageBody(thread.Entries))
		}
	}
	return parsed
}

package claudecode

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"github.com/hookwake/hookwake/events/transcript"
)

// maxQueuedPrompts bounds the parser's state.
const maxQueuedPrompts = 64

// promptQueue follows queue-operation records to find the prompts that get no record of their own.
//
// A prompt typed during a turn is enqueued. It is then dequeued and becomes a user record, or the user takes it back, or
// it is removed and given to the model in mid-turn. For that last case only newer clients write an attachment, which
// precedes the next reply. Older records do not say which item left the queue, so prompts are matched by their text.
type promptQueue struct {
	Length   int            `json:"length,omitempty"`   // including items that no person typed
	Dequeued bool           `json:"dequeued,omitempty"` // since the last reply
	Prompts  []queuedPrompt `json:"prompts,omitempty"`  // that have no entry yet
	// ChangedAt is the time of the last operation. Operations are written at once, and so can precede earlier messages.
	ChangedAt time.Time `json:"changed,omitzero"`
}

type queuedPrompt struct {
	Text string    `json:"text"`
	Time time.Time `json:"time"`
	// MaybeRemoved is set once any item has been removed while this one was in the queue.
	MaybeRemoved bool `json:"removed,omitempty"`
	Withdrawn    bool `json:"withdrawn,omitempty"` // back in the editor, from where it may be sent again
}

func (p queuedPrompt) toEntry() transcript.Entry {
	return transcript.Entry{Kind: transcript.Queued, Time: p.Time, Text: p.Text, PrefaceSize: measurePreface(p.Text)}
}

// applyRecord returns the entries of the prompts that the record shows to have no record of their own.
func (q *promptQueue) applyRecord(b *recordBuilder) []transcript.Entry {
	switch {
	case b.recordType == "queue-operation":
		return q.applyOperation(b.line, b.Time)
	case b.isSidechain:
	case b.recordType == "assistant" && !q.isAhead(b.Time):
		q.Dequeued = false
		if q.Length == 0 {
			return q.extractEntries(func(_ int, prompt queuedPrompt) bool { return !prompt.Withdrawn })
		}
	case b.recordType != "assistant" && len(b.Entries) == 1 && b.Entries[0].Kind != transcript.ToolResult:
		return q.applyInput(b.Entries[0], b.recordType == "user" && !q.isAhead(b.Time))
	}
	return nil
}

// isAhead reports whether the queue has changed since a record was made.
func (q *promptQueue) isAhead(timestamp time.Time) bool {
	return !timestamp.IsZero() && timestamp.Before(q.ChangedAt)
}

func (q *promptQueue) applyOperation(record *fastjson.Value, timestamp time.Time) []transcript.Entry {
	q.ChangedAt = timestamp
	operation := copyString(record, "operation")
	text := strings.TrimSpace(joinContentText(record.Get("content")))
	if operation == "enqueue" {
		q.Length++
		if !isTypedPrompt(text) {
			return nil
		}
		// The client can enqueue one prompt many times, and the user can send one again that was taken back.
		q.Prompts = slices.DeleteFunc(q.Prompts, func(prompt queuedPrompt) bool {
			return prompt.Text == text || prompt.Withdrawn && strings.Contains(text, prompt.Text)
		})
		q.Prompts = append(q.Prompts, queuedPrompt{Text: strings.Clone(text), Time: timestamp})
		excessCount := len(q.Prompts) - maxQueuedPrompts
		return q.extractEntries(func(index int, _ queuedPrompt) bool { return index < excessCount })
	}
	q.Length = max(0, q.Length-1)
	q.Dequeued = q.Dequeued || operation == "dequeue"
	for i, prompt := range q.Prompts {
		if cmp.Or(text, prompt.Text) == prompt.Text {
			q.Prompts[i].MaybeRemoved = prompt.MaybeRemoved || operation == "remove"
			q.Prompts[i].Withdrawn = prompt.Withdrawn || operation == "popAll" || operation == "popOne"
		}
	}
	return nil
}

// isTypedPrompt excludes the client's notifications, and slash commands, which always wait for the turn to end.
func isTypedPrompt(text string) bool {
	tag, _, _ := strings.Cut(text, ">")
	isNotification := strings.HasPrefix(text, `{"task_id"`) || strings.HasPrefix(tag, "<") && strings.HasSuffix(tag, "-notification")
	return text != "" && !isNotification && decodePrompt(text).Kind == transcript.Prompt
}

// applyInput drops the prompts that input is the record of. opensTurn is false for an attachment.
func (q *promptQueue) applyInput(input transcript.Entry, opensTurn bool) []transcript.Entry {
	isRecorded := func(prompt queuedPrompt) bool {
		// Several prompts can be joined into one. A compaction summary quotes prompts without being their record.
		return input.StartsTurn() && strings.Contains(input.Text, prompt.Text) || strings.TrimSpace(input.Text) == prompt.Text
	}
	hasLeft := func(prompt queuedPrompt) bool { return prompt.MaybeRemoved || prompt.Withdrawn }
	if first := slices.IndexFunc(q.Prompts, isRecorded); first >= 0 {
		q.Prompts = slices.DeleteFunc(q.Prompts, isRecorded)
		return q.extractEntries(func(index int, prompt queuedPrompt) bool { return index < first && hasLeft(prompt) })
	}
	if input.Kind != transcript.Prompt || !opensTurn {
		return nil
	}
	if !q.Dequeued { // the prompt bypassed the queue, which is therefore empty, whatever a killed client left in it
		q.Length = 0
		return q.extractEntries(func(int, queuedPrompt) bool { return true })
	}
	if next := slices.IndexFunc(q.Prompts, func(prompt queuedPrompt) bool { return !hasLeft(prompt) }); next >= 0 {
		q.Prompts = slices.Delete(q.Prompts, next, next+1) // its record has other text, such as an expanded paste
	}
	return nil
}

// extractEntries removes the prompts that match, and returns their entries.
func (q *promptQueue) extractEntries(matches func(index int, prompt queuedPrompt) bool) (entries []transcript.Entry) {
	var remaining []queuedPrompt
	for i, prompt := range q.Prompts {
		if matches(i, prompt) {
			entries = append(entries, prompt.toEntry())
		} else {
			remaining = append(remaining, prompt)
		}
	}
	q.Prompts = remaining
	return entries
}

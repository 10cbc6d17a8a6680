package triage

import (
	"context"
	"errors"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers"
	"github.com/hookwake/hookwake/workers/triage/score"
)

// ReevaluationSpec is the consumer for memories that an earlier version of triage noted as confident. They come from
// before an upgrade, from a restored export, or from an older worker on a shared broker.
func ReevaluationSpec() workers.Spec {
	return newSpec(workerName+"-reevaluation", stream.KindSubject(events.MemoryNoted))
}

// NewReevaluationHandler returns the handler for ReevaluationSpec. It notes such a memory again, with the confidence
// that the current rules give it. Until then the projection lists it as a candidate.
func NewReevaluationHandler(log *stream.Log) workers.Handler {
	return func(ctx context.Context, task workers.Task) error {
		memory, err := events.DecodePayload[events.Memory](task.Event)
		if err != nil {
			return workers.Permanent(err)
		}
		if !memory.NeedsReevaluation() || memory.Category == events.SessionSummary {
			return nil
		}
		client := store.Client{Conn: log.Conn}.AsOf(task.Event.Seq)
		note, err := reevaluateMemory(ctx, client, task.Event, memory)
		if errors.Is(err, store.ErrNotFound) {
			return nil // the session was forgotten
		}
		if err != nil {
			return err
		}
		_, err = log.Append(ctx, note)
		return err
	}
}

// reevaluateMemory returns the event that supersedes original, whose payload is memory.
func reevaluateMemory(ctx context.Context, client store.Client, original events.Event, memory events.Memory) (events.Event, error) {
	session, err := client.GetSession(ctx, original.Session)
	if err != nil {
		return events.Event{}, err
	}
	dialogue, err := loadSourceConversation(ctx, client, session, memory)
	if err != nil {
		return events.Event{}, err
	}
	finding := memory.Finding
	finding.Confident = false
	statedAt := original.Time
	for _, statement := range score.FindStatements(dialogue.messages, events.TriageSettings{}) {
		if statement.Confident && statement.Category == finding.Category && statement.Text == finding.Text {
			finding.Confident = true
			statedAt = dialogue.getTime(statement, original.Time)
		}
	}
	note := events.NewMemoryEvent(memory.Project, original.Session, events.TriageSource, finding)
	note.ID = events.DeriveID("reevaluation", original.ID)
	note.Time = statedAt
	note.Historic = original.Historic
	return note, nil
}

// loadSourceConversation returns the messages from which memory can be confirmed.
func loadSourceConversation(ctx context.Context, client store.Client, session store.Detail, memory events.Memory) (conversation, error) {
	if !memory.Category.IsRule() {
		return conversation{}, nil
	}
	if session.State != store.Archived {
		return triageJob{client: client, marker: events.Event{Historic: true}}.loadConversation(ctx, session)
	}
	// Only the quote is left. Its speaker is known for a preference alone, which was never confident unless the user said it.
	if memory.Category != events.Preference || !session.HasUserActivity() {
		return conversation{}, nil
	}
	return conversation{messages: []score.Message{{Role: score.User, Text: memory.Text}}, entries: []store.Entry{{}}}, nil
}

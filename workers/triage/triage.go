// Package triage notes, after each turn and for each imported session, what a later session should know.
package triage

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers"
	"github.com/hookwake/hookwake/workers/triage/score"
)

const workerName = "triage"

// LiveSpec is the consumer for turns as they end. An interrupted turn has no marker, so closing counts too.
func LiveSpec() workers.Spec {
	return newSpec(workerName, stream.LiveSubject(stream.AnyToken, events.TurnSettled), stream.LiveSubject(stream.AnyToken, events.SessionClosed))
}

// HistorySpec is the consumer for imported sessions, which must not hold up live ones.
func HistorySpec() workers.Spec {
	return newSpec(workerName+"-history", stream.HistoricSubject(stream.AnyToken, events.SessionImported))
}

func newSpec(queue string, subjects ...string) workers.Spec {
	return workers.Spec{Name: workerName, Queue: queue, Subjects: subjects, DeliverExisting: true, MaxAttempts: 8, MaxBackoff: 30 * time.Second}
}

// NewHandler returns the handler for LiveSpec and HistorySpec.
func NewHandler(log *stream.Log) workers.Handler {
	return func(ctx context.Context, task workers.Task) error {
		marker, err := events.DecodePayload[events.Marker](task.Event)
		if err != nil {
			return workers.Permanent(err)
		}
		if marker.Triage.Disabled {
			return nil
		}
		t := triageJob{store.Client{Conn: log.Conn}.AsOf(task.Event.Seq), task.Event, marker.Triage}
		notes, err := t.buildMemoryEvents(ctx)
		if errors.Is(err, store.ErrNotFound) {
			return nil // the session is empty, or was forgotten
		}
		if err == nil {
			_, err = log.Append(ctx, notes...)
		}
		return err
	}
}

// triageJob is the marker being triaged.
type triageJob struct {
	client   store.Client
	marker   events.Event
	settings events.TriageSettings
}

// buildMemoryEvents returns the events for the findings that the log does not have yet.
func (t triageJob) buildMemoryEvents(ctx context.Context) ([]events.Event, error) {
	session, err := t.client.GetSession(ctx, t.marker.Session)
	if err != nil || session.Project == "" {
		return nil, err
	}
	dialogue, err := t.loadConversation(ctx, session)
	if err != nil {
		return nil, err
	}
	defaultTime := t.marker.Time
	if t.marker.Historic {
		defaultTime = session.Updated
	}
	var notes []events.Event
	for _, statement := range score.FindStatements(dialogue.messages, t.settings) {
		note := events.NewMemoryEvent(session.Project, session.ID, events.TriageSource, statement.Finding)
		note.Time = dialogue.getTime(statement, defaultTime)
		if statement.Confident { // a rule that is repeated in a later turn becomes the newest again
			note.ID = events.DeriveID(note.ID, strconv.Itoa(dialogue.entries[statement.EntryIndex].Turn))
		}
		notes = append(notes, note)
	}
	summary, active, err := t.summarizeSession(ctx, session, dialogue.messages)
	if err != nil {
		return nil, err
	}
	if active {
		note := events.NewMemoryEvent(session.Project, session.ID, events.TriageSource, summary)
		note.Time = defaultTime
		notes = append(notes, note)
	}
	refs := make([]store.EventRef, len(notes))
	for i := range notes {
		notes[i].Historic = t.marker.Historic
		refs[i] = store.EventRef{Session: session.ID, ID: notes[i].ID}
	}
	known, err := t.client.HasEvents(ctx, refs...)
	var fresh []events.Event
	for i := range known {
		if !known[i] {
			fresh = append(fresh, notes[i])
		}
	}
	return fresh, err
}

func (t triageJob) summarizeSession(ctx context.Context, session store.Detail, messages []score.Message) (events.Finding, bool, error) {
	activity := score.Activity{
		ToolCallCount: session.ToolCalls, DistinctToolCount: len(session.Tools),
		TurnCount: session.Prompts + session.SlashCommands + session.ShellEscapes, FirstPrompt: session.FirstPrompt,
	}
	for _, m := range slices.Backward(messages) {
		if m.Role == score.Assistant {
			activity.LastReply = m.Text
			break
		}
	}
	if _, active := score.SummarizeActivity(activity, t.settings); !active {
		return events.Finding{}, false, nil
	}
	files, err := t.client.ListChangedFiles(ctx, session.ID)
	for _, file := range files {
		activity.Files = append(activity.Files, session.RelativePath(file.Path))
	}
	summary, active := score.SummarizeActivity(activity, t.settings)
	return summary, active, err
}

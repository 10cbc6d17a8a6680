package triage

import (
	"context"
	"slices"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers/triage/score"
)

const (
	// initialEntryLimit is how many entries are read at first. That is enough for most turns.
	initialEntryLimit = 256
	// maxTextLength is how much of one message is read.
	maxTextLength = 64 << 10
)

// conversation is the messages to score, and the entries that their EntryIndex refers to.
type conversation struct {
	messages []score.Message
	entries  []store.Entry
}

func newConversation(session store.Detail, entries []store.Entry) conversation {
	transcriptEntries := make([]transcript.Entry, len(entries))
	for i, entry := range entries {
		transcriptEntries[i] = entry.Entry
	}
	messages := score.ExtractMessages(transcriptEntries)
	// An old transcript does not say whether a script wrote it. Only a second prompt shows that a person did.
	isImported := session.Activity.LastHookID == ""
	mayBeScripted := isImported && session.Attendance == events.AttendanceUnknown && !session.HasUserActivity()
	for i := range messages {
		entryTime := entries[messages[i].EntryIndex].Time
		// A person who resumes a scripted session did not type its earlier prompts.
		precedesAttendance := !session.LastUnattendedAt.IsZero() && !entryTime.After(session.LastUnattendedAt)
		messages[i].Unattended = session.Attendance == events.Unattended || precedesAttendance || mayBeScripted
	}
	return conversation{messages: messages, entries: entries}
}

// getTime returns when a statement was made, or defaultTime if the transcript does not say. The turn number is added
// in nanoseconds, so that of two rules with the same timestamp the later one replaces the earlier.
func (c conversation) getTime(statement score.Statement, defaultTime time.Time) time.Time {
	entry := c.entries[statement.EntryIndex]
	if entry.Time.IsZero() {
		entry.Time = defaultTime
	}
	return entry.Time.Add(time.Duration(entry.Turn))
}

// loadConversation returns all of an imported session, and of a live one what was recent when the turn ended.
func (t triageJob) loadConversation(ctx context.Context, session store.Detail) (conversation, error) {
	request := store.TimelineRequest{Session: session.ID, MessagesOnly: true, MaxTextLength: maxTextLength, Limit: initialEntryLimit}
	if t.marker.Historic {
		request.Limit = 0
	}
	for ; ; request.Limit *= 4 {
		timeline, err := t.client.GetTimeline(ctx, request)
		if err != nil {
			return conversation{}, err
		}
		isComplete := request.Limit == 0 || request.Limit >= timeline.Total
		loaded := newConversation(session, t.selectEntries(session, timeline.Entries, isComplete))
		if t.marker.Historic {
			return loaded, nil
		}
		recent := score.SelectRecent(loaded.messages, t.settings)
		if isComplete || len(recent) < len(loaded.messages) {
			loaded.messages = prependPrompt(loaded.messages, recent)
			return loaded, nil
		}
	}
}

// prependPrompt adds the prompt of a turn that is longer than the window. No other turn would ever read it.
func prependPrompt(all, recent []score.Message) []score.Message {
	for i, m := range slices.Backward(all) {
		if m.Role == score.User {
			if i < len(all)-len(recent) {
				return append([]score.Message{m}, recent...)
			}
			break
		}
	}
	return recent
}

// selectEntries omits a partial first turn, the turns after the marker, and the entries that a fork inherited.
func (t triageJob) selectEntries(session store.Detail, timeline []store.Entry, startsAtTurn bool) []store.Entry {
	hasLaterHook := !t.marker.Historic && session.Activity.LastHookAt.After(t.marker.Time)
	var entries []store.Entry
	for _, e := range timeline {
		if e.StartsTurn() && hasLaterHook && e.Time.After(t.marker.Time) {
			break
		}
		if main := session.Threads[""]; main != nil && e.Position < main.Inherited && main.Inherited < main.Entries {
			continue
		}
		startsAtTurn = startsAtTurn || e.StartsTurn()
		if startsAtTurn {
			entries = append(entries, e)
		}
	}
	return entries
}

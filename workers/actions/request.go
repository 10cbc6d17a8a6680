package actions

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/backoff"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
)

const (
	// checkpointTimeout is how long a run waits for the checkpoints worker, which may not be running.
	checkpointTimeout      = 30 * time.Second
	checkpointPollInterval = 10 * time.Millisecond
	maxPromptLength        = 2000
)

// waitForCheckpoint returns once the checkpoints worker has published the changes up to event, or after the timeout.
func (w Worker) waitForCheckpoint(ctx context.Context, event events.Event) error {
	deadline := time.Now().Add(checkpointTimeout)
	for !w.Queues.HasProcessed(ctx, w.CheckpointsQueue, event.Seq) && time.Now().Before(deadline) {
		if err := backoff.Sleep(ctx, checkpointPollInterval); err != nil {
			return err
		}
	}
	return nil
}

// checkUnobservedShellCalls reports whether session ran shell commands, and no checkpoint was taken for event.
func checkUnobservedShellCalls(ctx context.Context, client store.Client, session store.Detail, event events.Event) (bool, error) {
	hasReceipt, err := client.HasEvents(ctx, store.EventRef{Session: session.ID, ID: events.DeriveCheckpointReceiptID(event.ID)})
	if err != nil || hasReceipt[0] {
		return false, err
	}
	for _, agent := range append(session.Subagents(), "") {
		timeline, err := client.GetTimeline(ctx, store.TimelineRequest{Session: session.ID, Agent: agent, MessagesOnly: true, MaxTextLength: 1})
		if err != nil || slices.ContainsFunc(timeline.Entries, func(entry store.Entry) bool { return entry.ToolClass == transcript.ToolShell }) {
			return true, err
		}
	}
	return false, nil
}

// readPrompts returns what the user typed in each turn.
func readPrompts(ctx context.Context, client store.Client, session string) (map[int]string, error) {
	timeline, err := client.GetTimeline(ctx, store.TimelineRequest{Session: session, MessagesOnly: true, MaxTextLength: maxPromptLength})
	prompts := map[int]string{}
	for _, entry := range timeline.Entries {
		if entry.StartsTurn() {
			prompts[entry.Turn] = entry.TypedText()
		}
	}
	return prompts, err
}

// getOwnTitle returns "" for the default title, which only repeats the first prompt.
func getOwnTitle(session store.Detail) string {
	if strings.HasPrefix(plain.TruncateLine(session.FirstPrompt, maxPromptLength), strings.TrimRight(session.Title, " …")) {
		return ""
	}
	return session.Title
}

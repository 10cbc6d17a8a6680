package client

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/events/transcript/replay"
	"github.com/hookwake/hookwake/store"
)

// ErrNoTranscript is returned when the requests of a thread are needed but the log has only its hook events.
var ErrNoTranscript = errors.New("the log has no transcript of it, and only a transcript shows its requests")

func getReplayer(session store.Detail) (source.Replayer, error) {
	adapter := registry.Get(session.Source)
	replayer, supported := adapter.(source.Replayer)
	if !supported {
		return nil, fmt.Errorf("the transcripts of %s do not record the messages that were sent", adapter.Title())
	}
	return replayer, nil
}

// ReadThread reads one thread's transcript back from the log.
func (c *Client) ReadThread(ctx context.Context, storeClient store.Client, session store.Detail, agent string) (replay.Thread, error) {
	if session.State == store.Archived {
		return nil, fmt.Errorf("that session is archived; `hookwake restore %s` brings it back", plain.ShellQuote(session.Archive))
	}
	replayer, err := getReplayer(session)
	if err != nil {
		return nil, err
	}
	if thread := session.Threads[agent]; thread == nil || thread.Entries == 0 {
		return nil, ErrNoTranscript
	}
	transcriptAgent := agent
	if agent == transcript.InlineAgent {
		transcriptAgent = ""
	}
	var lines []byte
	err = c.fetchEvents(ctx, storeClient, store.SequenceRequest{Session: session.ID, Classes: []events.RetentionClass{events.RetentionTranscript}, Agent: &transcriptAgent},
		func(e events.Event) { lines = append(lines, e.Lines...) })
	return replayer.ReadThread(lines, agent), err
}

// RebuildContext rebuilds a thread's messages. The parameter at selects the current messages (""), those sent in the
// request with that number, or those sent in the last request ("last").
func (c *Client) RebuildContext(ctx context.Context, storeClient store.Client, session store.Detail, agent, at string) (replay.Context, error) {
	thread, err := c.ReadThread(ctx, storeClient, session, agent)
	switch {
	case errors.Is(err, ErrNoTranscript) && at == "":
		var hookEvents []events.Event
		query := store.SequenceRequest{Session: session.ID, Classes: []events.RetentionClass{events.RetentionHook}}
		if err := c.fetchEvents(ctx, storeClient, query, func(e events.Event) { hookEvents = append(hookEvents, e) }); err != nil {
			return replay.Context{}, err
		}
		replayer, err := getReplayer(session)
		if err != nil {
			return replay.Context{}, err
		}
		return replayer.ReplayHooks(hookEvents, agent)
	case err != nil:
		return replay.Context{}, err
	case at == "":
		return thread.CurrentContext()
	case at == "last":
		return thread.ContextAt(len(thread.Requests()))
	}
	number, err := strconv.Atoi(at)
	if err != nil {
		return replay.Context{}, fmt.Errorf("invalid request %q: expected a request number, counted from 1, or last", at)
	}
	return thread.ContextAt(number)
}

func (c *Client) fetchEvents(ctx context.Context, storeClient store.Client, query store.SequenceRequest, handleEvent func(events.Event)) error {
	seqs, err := storeClient.ListSequences(ctx, query)
	if err != nil {
		return err
	}
	return c.Log.FetchEvents(ctx, seqs, func(e events.Event) error {
		handleEvent(e)
		return nil
	}, nil)
}

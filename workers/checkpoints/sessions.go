package checkpoints

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store"
)

const (
	maxStepsPerSession = 10_000
	maxCachedSteps     = 20_000
	timelinePageSize   = 100
)

// activityReader reads from the log what the sessions of this host were doing.
type activityReader struct {
	log   *stream.Log
	mu    sync.Mutex
	steps map[uint64]hookStep // by sequence
}

// readActivities returns the sessions that were active in the work tree at top since a time.
func (r *activityReader) readActivities(ctx context.Context, client store.Client, top string, since time.Time) ([]*activity, error) {
	live, errLive := client.ListSessions(ctx, store.SessionFilter{Live: true})
	recent, errRecent := client.ListSessions(ctx, store.SessionFilter{Period: store.Period{Since: since}})
	if err := errors.Join(errLive, errRecent); err != nil {
		return nil, err
	}
	var activities []*activity
	isRead := map[string]bool{}
	for _, session := range append(live, recent...) {
		if session.Host != r.log.Host || isRead[session.ID] {
			continue
		}
		isRead[session.ID] = true
		read, err := r.readActivity(ctx, client, session, top, since)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		if read != nil {
			activities = append(activities, read)
		}
	}
	return activities, nil
}

func (r *activityReader) readActivity(ctx context.Context, client store.Client, session store.Session, top string, since time.Time) (*activity, error) {
	steps, err := r.readSteps(ctx, client, session.ID, since)
	if err != nil || !slices.ContainsFunc(steps, func(step hookStep) bool { return step.top == top || isInside(top, step.resolvedPath) }) {
		return nil, err
	}
	agents := []string{""}
	for _, step := range steps {
		if !slices.Contains(agents, step.agent) && step.callID != "" && step.time.After(since.Add(-ownFileHookTimeout)) {
			agents = append(agents, step.agent)
		}
	}
	var entries []store.Entry
	for _, agent := range agents {
		thread, err := readEntries(ctx, client, session.ID, agent, maxTime(steps[0].time, since.Add(-ownFileHookTimeout)))
		if err != nil && (agent == "" || !errors.Is(err, store.ErrNotFound)) {
			return nil, err
		}
		entries = append(entries, thread...)
	}
	end := session.Updated
	if session.State.Live() {
		end = time.Now()
	}
	return buildActivity(session.ID, steps, entries, end), nil
}

// readSteps returns a session's hook events from the last prompt before since.
func (r *activityReader) readSteps(ctx context.Context, client store.Client, session string, since time.Time) (steps []hookStep, err error) {
	seqs, err := client.ListSequences(ctx, store.SequenceRequest{Session: session, Classes: []events.RetentionClass{events.RetentionHook}, Limit: maxStepsPerSession})
	if err != nil {
		return nil, err
	}
	for _, seq := range slices.Backward(seqs) {
		step, err := r.readStep(ctx, seq)
		if err != nil {
			return nil, err
		}
		if step.kind != "" {
			steps = append(steps, step)
		}
		if step.kind == events.UserPromptSubmit && step.time.Before(since) {
			break
		}
	}
	slices.Reverse(steps)
	return steps, nil
}

// readStep returns the zero step for an event that is historic, unreadable or from another host.
func (r *activityReader) readStep(ctx context.Context, seq uint64) (hookStep, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if step, isCached := r.steps[seq]; isCached {
		return step, nil
	}
	event, err := r.log.GetEvent(ctx, seq)
	if err != nil && !stream.IsUnreadable(err) {
		return hookStep{}, err
	}
	var step hookStep
	if err == nil && !event.Historic && event.Host == r.log.Host {
		step = decodeStep(event)
	}
	if r.steps == nil || len(r.steps) >= maxCachedSteps {
		r.steps = map[uint64]hookStep{}
	}
	r.steps[seq] = step
	return step, nil
}

func decodeStep(event events.Event) hookStep {
	hook := registry.ForEvent(event).DecodeHook(event.Data)
	capture := cmp.Or(event.Capture, &events.Capture{})
	// The strings are cloned, because they would keep the whole payload in the cache.
	step := hookStep{
		kind: event.Kind, time: event.Time, agent: strings.Clone(hook.Agent), callID: strings.Clone(hook.Call.CallID), class: hook.Call.ToolClass,
		top:      strings.Clone(cmp.Or(checkout.FindWorkTree(hook.Dir), checkout.FindWorkTree(capture.Location.Dir))),
		duration: hook.CallDuration, needsInput: hook.NeedsInput, hasBackground: hook.HasBackgroundTask,
	}
	if capture.File != nil {
		step.file = *capture.File
		step.resolvedPath = checkout.ResolveExistingPrefix(capture.File.Path)
	}
	for _, file := range capture.OtherFiles {
		step.otherFiles = append(step.otherFiles, writtenFile{file, checkout.ResolveExistingPrefix(file.Path)})
	}
	step.isDenied = capture.HasGuardDecision("deny")
	step.isUnconfirmed = hook.Unconfirmed
	step.originalHash = hook.HashOriginalContent(step.file)
	step.tool = strings.Clone(hook.Call.Tool)
	step.signature = source.ComputeCallSignature(hook.Call)
	return step
}

// readEntries returns the end of a thread, without its text, from before since.
func readEntries(ctx context.Context, client store.Client, session, agent string, since time.Time) ([]store.Entry, error) {
	for limit := timelinePageSize; ; limit *= 4 {
		timeline, err := client.GetTimeline(ctx, store.TimelineRequest{Session: session, Agent: agent, Limit: limit, MaxTextLength: 1})
		if err != nil || limit >= timeline.Total || len(timeline.Entries) == 0 || timeline.Entries[0].Time.Before(since) {
			for i := range timeline.Entries {
				timeline.Entries[i].Agent = agent
			}
			return timeline.Entries, err
		}
	}
}

func isInside(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

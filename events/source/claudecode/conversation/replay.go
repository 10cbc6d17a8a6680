// Package conversation rebuilds the messages array of a Claude Code thread from its transcript.
//
// Newer clients list each request's messages by hash. Those are looked up (lookup.go), which proves them.
// Everything else is reconstructed from the conversation's records by the client's own rules (path.go and
// assemble.go), which gives a valid conversation but no proof. A Context says which method made it.
package conversation

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hookwake/hookwake/events/transcript/replay"
)

// Requests lists the thread's requests in order. For a client that records none, each reply stands for one.
func (t *Thread) Requests() []replay.Request {
	requests := make([]replay.Request, len(t.requests))
	for i, r := range t.requests {
		requests[i] = r.Request
	}
	return requests
}

// VerifyRequests checks every request against the hashes that the client recorded.
func (t *Thread) VerifyRequests() []replay.Check {
	t.resolve()
	checks := make([]replay.Check, len(t.requests))
	for i, r := range t.requests {
		checks[i] = r.buildCheck()
	}
	return checks
}

// ContextAt returns the messages as they were sent in request n, counted from 1.
func (t *Thread) ContextAt(n int) (replay.Context, error) {
	switch {
	case len(t.records) == 0 && len(t.requests) == 0:
		return replay.Context{}, t.newEmptyError()
	case len(t.requests) == 0:
		return replay.Context{}, fmt.Errorf("there is no request %d: this thread has made none", n)
	case n < 1 || n > len(t.requests):
		return replay.Context{}, fmt.Errorf("there is no request %d: this thread has requests 1 to %d", n, len(t.requests))
	}
	r := t.requests[n-1]
	if c, ok := t.lookUpByHash(r); ok {
		return t.finishContext(c)
	}
	return t.reconstructContext(t.buildPath(r.leaf, r.before, 0), r.target)
}

// CurrentContext returns the conversation as it stands, with the final reply and whatever else followed the last request.
func (t *Thread) CurrentContext() (replay.Context, error) {
	if len(t.records) == 0 {
		return replay.Context{}, t.newEmptyError()
	}
	leaf := t.records[len(t.records)-1]
	for leaf.kind == other && leaf.index > 0 {
		leaf = t.records[leaf.index-1]
	}
	path := t.buildPath(leaf, len(t.records), 0)
	var called target
	if len(t.requests) > 0 {
		last := t.requests[len(t.requests)-1]
		called = last.target
		// A compaction or a rewind since then takes the request off the path.
		if leaf.descendsFrom(last.leaf) {
			if c, ok := t.lookUpByHash(last); ok {
				return t.finishContext(t.extendContext(c, last, path))
			}
		}
	}
	return t.reconstructContext(path, called)
}

// extendContext adds to a request's context the records of the path that came after it.
func (t *Thread) extendContext(c replay.Context, r *request, path []*record) replay.Context {
	path = slices.DeleteFunc(path, func(p *record) bool { return p.index < r.before })
	later, notes := repairMessages(assembleMessages(path, r.target, r.target.effort))
	if len(later) > 0 {
		c.Messages = append(c.Messages, later...)
		c.Notes = append(c.Notes, notes...)
		c.Method += fmt.Sprintf(" What followed it (%s) is reconstructed from the transcript's records.", formatCount(len(later), "message"))
	}
	return c
}

func (t *Thread) reconstructContext(path []*record, called target) (replay.Context, error) {
	c := replay.Context{Method: "Reconstructed from the transcript's records; no hash proves it, and text that the client added on sending may be missing."}
	c.Messages, c.Notes = repairMessages(assembleMessages(path, called, ""))
	if slices.ContainsFunc(path, func(r *record) bool { return r.orphan }) {
		c.Notes = append(c.Notes, "A record's parent is missing; the record before it was taken instead.")
	}
	return t.finishContext(ensureUserFirst(c))
}

func (t *Thread) finishContext(c replay.Context) (replay.Context, error) {
	if len(c.Messages) == 0 {
		return replay.Context{}, t.newEmptyError()
	}
	if t.unreadableCount > 0 {
		c.Notes = append(c.Notes, fmt.Sprintf("Skipped %s that could not be read.", formatCount(t.unreadableCount, "line")))
	}
	return c, nil
}

func (t *Thread) newEmptyError() error {
	if t.agent == "" {
		return replay.ErrEmpty
	}
	return fmt.Errorf("%w for the agent %q", replay.ErrEmpty, t.agent)
}

func (r *request) buildCheck() replay.Check {
	check := replay.Check{Request: r.Request, Status: replay.Reconstructed}
	if r.last == nil {
		return check
	}
	check.Messages = r.last.length
	check.Masked = r.last.masked
	check.Reconstructed = r.last.unverified
	switch {
	case check.Reconstructed > 0:
	case check.Masked > 0:
		check.Status = replay.Masked
	default:
		check.Status = replay.Exact
	}
	return check
}

func formatCount(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func compareIndexes(a, b *record) int { return cmp.Compare(a.index, b.index) }

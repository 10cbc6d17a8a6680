package conversation

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/events/transcript/replay"
)

// Thread is the transcript of the main conversation or of one subagent. It is safe for concurrent use.
type Thread struct {
	agent           string
	unreadableCount int // lines

	records  []*record
	byUUID   map[string]*record
	replies  map[string][]*record // by message id
	results  map[string]*record   // by tool call
	mentions map[string][]*record // attachments, by the tool call that they name

	requests []*request
	blobs    map[string]string // messages by their recorded hash
	resolve  func()            // finds the message of every listed hash, once

	loadMedia func() map[string]string // calls indexMedia, once
}

// ReadThread reads transcript lines, which may repeat or be truncated. A line nested over 10,000 deep is skipped.
//
// An empty agent selects the main thread. Subagents that an early client stored inline have no id:
// transcript.Inline selects the requests of them all, and CurrentContext gives the last one's conversation.
func ReadThread(lines []byte, agent string) *Thread {
	t := &Thread{
		agent: agent, byUUID: map[string]*record{}, replies: map[string][]*record{}, results: map[string]*record{},
		mentions: map[string][]*record{}, blobs: map[string]string{},
	}
	var records []*record
	var listed []*request
	seen := map[string]bool{}
	markSeen := func(id string) (isNew bool) {
		isNew = id != "" && !seen[id]
		seen[id] = true
		return isNew
	}
	for line := range bytes.Lines(lines) {
		line = source.TrimJSON(line)
		if len(line) == 0 {
			continue
		}
		if line[0] != '{' || !json.Valid(line) {
			t.unreadableCount++
			continue
		}
		m := members(gjson.Parse(replaceLoneSurrogates(strings.ToValidUTF8(string(line), "\ufffd"))).Map())
		switch m["type"].Str {
		case "api-request-blob":
			t.blobs[m["hash"].Str] = m["message"].Raw
		case "api-request":
			if m["agentId"].Str == agent && markSeen("request "+m["id"].Str) {
				listed = append(listed, &request{members: m, before: len(records)})
			}
		default:
			if t.ownsRecord(m) && markSeen(m["uuid"].Str) {
				records = append(records, newRecord(m))
				t.byUUID[m["uuid"].Str] = records[len(records)-1]
			}
		}
	}
	t.linkRecords(t.sortParentsFirst(records))
	t.positionRequests(listed)
	t.resolve = sync.OnceFunc(t.resolveHashes)
	t.loadMedia = sync.OnceValue(t.indexMedia)
	return t
}

func (t *Thread) ownsRecord(m members) bool {
	sidechain := m["isSidechain"].Bool()
	if t.agent == "" {
		return !sidechain
	}
	return sidechain && cmp.Or(m["agentId"].Str, transcript.InlineAgent) == t.agent
}

// sortParentsFirst keeps file order, but holds a record back until its parent has appeared.
func (t *Thread) sortParentsFirst(records []*record) []*record {
	ordered := make([]*record, 0, len(records))
	placed := map[*record]bool{}
	waiting := map[*record][]*record{}
	place := func(r *record) {
		for queue := []*record{r}; len(queue) > 0; queue = queue[1:] {
			if next := queue[0]; !placed[next] {
				placed[next] = true
				ordered = append(ordered, next)
				queue = append(queue, waiting[next]...)
			}
		}
	}
	for _, r := range records {
		if parent := t.byUUID[r.members["parentUuid"].Str]; parent != nil && !placed[parent] {
			waiting[parent] = append(waiting[parent], r)
		} else {
			place(r)
		}
	}
	for _, r := range records { // those in a cycle
		place(r)
	}
	return ordered
}

// linkRecords builds the tree and its indexes. A parent always has the lower index, so every walk ends.
func (t *Thread) linkRecords(records []*record) {
	t.records = records
	for i, r := range records {
		r.index = i
	}
	anchors := map[*record]*record{} // where the last compaction put the records that it preserved
	for i, r := range records {
		if id := r.members["parentUuid"].Str; id != "" && i > 0 && r.kind != boundary {
			r.parent = t.byUUID[id]
			if anchor := anchors[r.parent]; anchor != nil && anchor.index < i {
				r.parent = anchor
			}
			if r.parent == nil || r.parent.index >= i {
				r.parent = records[i-1]
				r.orphan = true
			}
			r.parent.children = append(r.parent.children, r)
		}
		switch r.kind {
		case boundary:
			clear(anchors)
			anchor, preserved := t.listPreserved(r)
			for _, p := range preserved {
				anchors[p] = anchor
			}
		case assistant:
			t.replies[r.replyID] = append(t.replies[r.replyID], r)
		case attachment:
			if call := r.members["attachment"].Get("toolUseID").Str; call != "" {
				t.mentions[call] = append(t.mentions[call], r)
			}
		}
		for _, call := range r.resultIDs {
			t.results[call] = cmp.Or(t.results[call], r)
		}
	}
}

// request is a Request with its position in the thread.
type request struct {
	replay.Request
	members        // its own record, if it has one
	target  target // the model called
	leaf    *record
	before  int   // only records of a lower index were sent
	replied bool  // so leaf is certain
	last    *slot // the end of its list of hashes; nil if that is unknown
}

// positionRequests finds where each listed request stands, and adds one for each reply that has none.
func (t *Thread) positionRequests(listed []*request) {
	byID := map[string]*request{}
	for _, r := range listed {
		params := r.members["params"]
		r.Time = r.parseTime()
		r.target = target{model: params.Get("model").Str, effort: params.Get("output_config.effort").Str}
		// The request can be written before the prompt that it holds.
		for ; r.before < len(t.records); r.before++ {
			if next := t.records[r.before]; next.kind == assistant || next.parseTime().After(r.Time) {
				break
			}
		}
		if r.before > 0 {
			r.leaf = t.records[r.before-1]
		}
		byID[r.members["id"].Str] = r
	}
	t.requests = listed
	for _, reply := range t.records {
		if reply.kind != assistant || reply != t.replies[reply.replyID][0] || reply.isSynthetic() {
			continue
		}
		r := byID[reply.members["requestRef"].Str]
		if r == nil {
			if origin := reply.members["requestSessionId"].Str; origin != "" && origin != reply.members["sessionId"].Str {
				continue // a fork's copy
			}
			r = &request{Request: replay.Request{Time: reply.parseTime()}}
			t.requests = append(t.requests, r)
		}
		if !r.replied {
			r.replied = true
			r.leaf = reply.parent
			r.before = reply.index
			r.target = target{model: reply.getModel(), effort: reply.members["perTurnEffort"].Str}
		}
	}
	if len(t.requests) > len(listed) {
		slices.SortStableFunc(t.requests, func(a, b *request) int { return cmp.Compare(a.before, b.before) })
	}
	for i, r := range t.requests {
		r.Number = i + 1
	}
}

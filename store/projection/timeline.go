package projection

import (
	"bytes"
	"encoding/json"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
)

func (v view) getTimeline(request store.TimelineRequest) (store.Timeline, error) {
	r, err := v.openThread(request.Session, request.Agent)
	if err != nil {
		return store.Timeline{}, err
	}
	from := r.findStart(request.From, request.Turn, request.Limit)
	entries := r.readRange(from, r.findEnd(from, request.Limit))
	moveResultsAfterCalls(entries)
	timeline := store.Timeline{Entries: []store.Entry{}, Total: r.total, TokensByTurn: map[int]events.Tokens{}}
	for _, entry := range entries {
		v.addToTimeline(&timeline, request, r.sessionKey, entry)
	}
	return timeline, nil
}

// moveResultsAfterCalls moves each result that precedes its call to just after it. Positions stay ascending.
func moveResultsAfterCalls(entries []store.Entry) {
	callIndexes := map[string]int{}
	for i := len(entries) - 1; i >= 0; i-- {
		entry := entries[i]
		if entry.Kind == transcript.ToolCall && entry.CallID != "" {
			callIndexes[entry.CallID] = i
		}
		callIndex, isEarly := callIndexes[entry.CallID]
		if entry.Kind != transcript.ToolResult || !isEarly {
			continue
		}
		entry.Tool = entries[callIndex].Tool
		entry.Position = entries[callIndex].Position
		entry.Turn = entries[callIndex].Turn
		for j := i; j < callIndex; j++ {
			entries[j] = entries[j+1]
			entries[j].Position--
			if entries[j].Kind == transcript.ToolCall {
				callIndexes[entries[j].CallID] = j
			}
		}
		entries[callIndex] = entry
	}
}

func (v view) addToTimeline(timeline *store.Timeline, request store.TimelineRequest, sessionKey string, entry store.Entry) {
	switch {
	case request.MessagesOnly && entry.Kind == transcript.ToolResult:
		return
	case request.MessagesOnly && entry.Kind == transcript.ToolCall:
		entry.Text = ""
		entry.Old = ""
		entry.New = ""
	case request.Collapsed && entry.Kind == transcript.ToolResult && !entry.Failed:
		entry.Text = ""
		entry.Patch = ""
	case entry.Kind == transcript.ToolCall:
		if request.Collapsed && entry.Text != "" {
			entry.Old = ""
			entry.New = ""
		}
		entry.Outputs = v.loadHookOutputs(sessionKey, entry.CallID)
	}
	if request.MaxTextLength > 0 {
		truncateEntry(&entry.Entry, request.MaxTextLength)
	}
	v.addTurnTokens(timeline.TokensByTurn, sessionKey, entry.Turn)
	timeline.Entries = append(timeline.Entries, entry)
}

func (v view) loadHookOutputs(sessionKey, callID string) (outputs map[string]json.RawMessage) {
	for name, output := range v.scanPrefix(hookOutputsBucket, sessionKey+hashKey(callID)) {
		setMapValue(&outputs, string(name), bytes.Clone(output))
	}
	return outputs
}

func (v view) addTurnTokens(tokensByTurn map[int]events.Tokens, sessionKey string, turn int) {
	if _, known := tokensByTurn[turn]; !known && turn > 0 {
		r := valueReader(v.getValue(turnsBucket, sessionKey+encodeUint(uint64(turn))))
		tokensByTurn[turn] = r.readTotals().amount.Tokens
	}
}

// listProvisionalEntries returns what hooks have reported beyond the transcript, for all threads.
func (v view) listProvisionalEntries(sessionKey string, detail store.Detail) []store.Entry {
	var entries []store.Entry
	turn := 0
	if main := detail.Threads[""]; main != nil {
		turn = main.Turns
	}
	for _, value := range v.scanPrefix(provisionalBucket, sessionKey) {
		entry := store.Entry{Entry: decodeProvisionalEntry(value)}
		if isDelivered(entry.Entry, entries) {
			continue
		}
		if entry.StartsTurn() {
			turn++
		}
		if entry.Agent == "" {
			entry.Turn = turn
		}
		entries = append(entries, entry)
	}
	return entries
}

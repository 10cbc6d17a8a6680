package projection

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
)

// maxJoinDistance is how many entries before and after a range are searched for the calls and results that it lacks.
const maxJoinDistance = 500

// formatEntryID returns the dedup key, which hooks and the transcript share. Texts repeat, so an entry without a call
// id also has its time.
func formatEntryID(entry transcript.Entry) string {
	id := strconv.FormatUint(source.ComputeDedupKey(entry), 36)
	if entry.CallID != "" {
		return id
	}
	return id + "-" + strconv.FormatInt(max(0, entry.Time.UnixMilli()), 36)
}

// findEntry returns the entry that an ID names. A hook and the transcript give one entry slightly different times, so
// of the entries with the ID's dedup key the nearest in time is taken.
func (r threadReader) findEntry(id string) (nearest store.Entry, found bool) {
	keyText, timeText, hasTime := strings.Cut(id, "-")
	key, err := strconv.ParseUint(keyText, 36, 64)
	if err != nil {
		return store.Entry{}, false
	}
	milliseconds, _ := strconv.ParseInt(timeText, 36, 64)
	measureDistance := func(entry store.Entry) int64 {
		difference := max(0, entry.Time.UnixMilli()) - milliseconds
		return max(difference, -difference)
	}
	for entry := range r.scanEntriesBackward() {
		if source.ComputeDedupKey(entry.Entry) != key {
			continue
		}
		if !hasTime || measureDistance(entry) == 0 {
			return entry, true
		}
		if !found || measureDistance(entry) < measureDistance(nearest) {
			nearest = entry
			found = true
		}
	}
	return nearest, found
}

// joinResults returns a step for each entry, except for a result whose call is among the entries. The order of a call
// and its result does not matter: some clients write the result first.
func joinResults(entries []store.Entry) []store.Step {
	hasCall := map[string]bool{}
	results := map[string]*transcript.Entry{}
	for i, entry := range entries {
		switch {
		case entry.CallID == "":
		case entry.Kind == transcript.ToolCall:
			hasCall[entry.CallID] = true
		case entry.Kind == transcript.ToolResult:
			results[entry.CallID] = &entries[i].Entry
		}
	}
	steps := make([]store.Step, 0, len(entries))
	for i, entry := range entries {
		switch {
		case entry.Kind != transcript.ToolResult:
			steps = append(steps, store.Step{Entry: entry, Result: results[entry.CallID]})
		case !hasCall[entry.CallID]:
			steps = append(steps, store.Step{Entry: entry, Result: &entries[i].Entry})
		}
	}
	return steps
}

// readSteps returns the steps whose entries are in the range [from, to).
func (r threadReader) readSteps(from, to int) []store.Step {
	steps := joinResults(r.readRange(from-maxJoinDistance, to+maxJoinDistance))
	return slices.DeleteFunc(steps, func(step store.Step) bool { return step.Position < from || step.Position >= to })
}

// findStep returns the position of the step that holds the entry with an ID, and that entry's kind.
func (r threadReader) findStep(id string) (position int, kind transcript.Kind, found bool) {
	entry, found := r.findEntry(id)
	if entry.Kind != transcript.ToolResult || entry.CallID == "" {
		return entry.Position, entry.Kind, found
	}
	for _, other := range r.readRange(entry.Position-maxJoinDistance, entry.Position+maxJoinDistance) {
		if other.Kind == transcript.ToolCall && other.CallID == entry.CallID {
			return other.Position, entry.Kind, true
		}
	}
	return entry.Position, entry.Kind, true
}

func (v view) getSteps(request store.StepsRequest) (store.StepRange, error) {
	r, err := v.openThread(request.Session, request.Agent)
	if err != nil {
		return store.StepRange{}, err
	}
	targetPosition, targetKind, hasTarget := r.findStep(request.Target)
	if hasTarget && request.EntriesBeforeTarget != nil {
		request.From = new(targetPosition - *request.EntriesBeforeTarget)
	}
	from := r.findStart(request.From, request.Turn, request.Limit)
	to := r.findEnd(from, request.Limit)
	result := store.StepRange{Steps: r.readSteps(from, to), From: from, To: to, Total: r.total, TokensByTurn: map[int]events.Tokens{}, HasTarget: hasTarget}
	for i := range result.Steps {
		step := &result.Steps[i]
		maxTextLength := request.MaxTextLength
		if hasTarget && step.Position == targetPosition {
			step.Match = targetKind
			maxTextLength = store.MaxStepLength
		}
		v.completeStep(step, r.sessionKey, maxTextLength)
		v.addTurnTokens(result.TokensByTurn, r.sessionKey, step.Turn)
	}
	return result, nil
}

// completeStep adds the ID, the hooks' outputs and the diff, and then truncates the texts.
func (v view) completeStep(step *store.Step, sessionKey string, maxTextLength int) {
	step.ID = formatEntryID(step.Entry.Entry)
	truncate := func(text *string) {
		if truncated := plain.Truncate(*text, cmp.Or(maxTextLength, store.MaxStepLength), "…"); truncated != *text {
			*text = truncated
			step.Truncated = true
		}
	}
	if step.Kind == transcript.ToolCall {
		step.Outputs = v.loadHookOutputs(sessionKey, step.CallID)
	}
	if step.ToolClass == transcript.ToolFileWrite {
		step.Diff = computeDiff(step.Entry.Entry, step.Result)
		truncate(&step.Diff.Patch)
		if step.Match == "" { // a search can match text that is in no hunk
			step.Old = ""
			step.New = ""
		}
	}
	if step.Result != nil {
		step.Result.Patch = ""
		truncate(&step.Result.Text)
	}
	if step.Kind == transcript.ToolResult { // Result has both
		step.Text = ""
		step.Patch = ""
	}
	truncate(&step.Text)
	truncate(&step.Old)
	truncate(&step.New)
}

func (v view) listCalls(request store.CallsRequest) ([]store.Step, error) {
	detail, err := v.loadVisibleDetail(request.Session)
	if err != nil {
		return nil, err
	}
	calls := []store.Step{}
	for _, agent := range slices.Sorted(maps.Keys(detail.Threads)) {
		r := v.newThreadReader(detail, agent)
		for _, step := range joinResults(r.readRange(0, r.total)) {
			hasOutcome := step.Result != nil && store.GetCallOutcome(*step.Result) == request.Outcome
			if hasOutcome && (request.File == "" || writesFile(step.Entry.Entry, request.File)) {
				calls = append(calls, step)
			}
		}
	}
	slices.SortStableFunc(calls, func(a, b store.Step) int { return a.Time.Compare(b.Time) })
	calls = applyLimit(calls, request.Limit)
	for i := range calls {
		v.completeStep(&calls[i], v.findSessionKey(request.Session), request.MaxTextLength)
	}
	return calls, nil
}

// writesFile reports whether call writes to path. A hook records the absolute path of a call that names a relative one.
func writesFile(call transcript.Entry, path string) bool {
	if call.ToolClass != transcript.ToolFileWrite {
		return false
	}
	written := filepath.Clean(call.Text)
	return written == filepath.Clean(path) || !filepath.IsAbs(written) && strings.HasSuffix(path, "/"+written)
}

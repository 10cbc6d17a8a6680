package projection

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/store/pricing"
)

// testResponse describes an assistant record. The default model costs $1 per million input tokens.
type testResponse struct {
	id, model     string
	minute        int // after baseTime
	input, output int
	usageFields   string // each with a leading comma
	messageFields string
	recordFields  string
}

func formatMinute(minute int) string {
	return baseTime.Add(time.Duration(minute) * time.Minute).Format(time.RFC3339)
}

func (r testResponse) String() string {
	const format = `{"type":"assistant","timestamp":%q,"message":{"id":%q,"model":%q,"usage":{"input_tokens":%d,"output_tokens":%d%s}%s}%s}`
	return fmt.Sprintf(format, formatMinute(r.minute), r.id, cmp.Or(r.model, "claude-haiku-4-5"), r.input, r.output, r.usageFields, r.messageFields, r.recordFields)
}

// testCostState describes a cost-state record of one model, counted from baseTime plus startMinute.
type testCostState struct {
	model       string
	startMinute int
	input       int
	dollars     float64 // by default the list price of the default model
	guessed     bool
}

func (c testCostState) String() string {
	const format = `{"type":"cost-state","startTime":%d,"modelUsage":{%q:{"inputTokens":%d,"costUSD":%v}},"hasUnknownModelCost":%t}`
	start := baseTime.Add(time.Duration(c.startMinute) * time.Minute)
	return fmt.Sprintf(format, start.UnixMilli(), cmp.Or(c.model, "claude-haiku-4-5"), c.input, cmp.Or(c.dollars, float64(c.input)/1e6), c.guessed)
}

type testFile struct {
	session, agent string
	lines          []any
}

func newTestFile(session string, lines ...any) testFile {
	return testFile{session: session, lines: lines}
}

func (f testFile) buildChunks(linesPerChunk int) (chunks []events.Event) {
	var offset int64
	for lines := range slices.Chunk(f.lines, linesPerChunk) {
		var text []byte
		for _, line := range lines {
			text = fmt.Appendln(text, line)
		}
		chunk := events.New(events.TranscriptChunk, "", f.session, events.Chunk{Path: f.session + f.agent, Agent: f.agent, Start: offset, End: offset + int64(len(text))})
		chunk.Lines = text
		offset += int64(len(text))
		chunks = append(chunks, chunk)
	}
	return chunks
}

// buildSnapshot returns what retention leaves of the file.
func (f testFile) buildSnapshot(t *testing.T) events.Event {
	parsed, err := source.ParseChunk(f.buildChunks(len(f.lines))[0], registry.Default().NewParser(nil))
	requireNoError(t, err)
	return events.New(events.SessionArchived, "", f.session, events.Snapshot{Archive: "archive", Summary: []byte("{}"), Usage: parsed.UsageRecords()})
}

// forEachReading applies files in each way that must give the same usage.
func forEachReading(t *testing.T, files []testFile, check func(name string, db testDB)) {
	var whole, reversed, snapshots []events.Event
	for _, file := range files {
		whole = append(whole, file.buildChunks(len(file.lines))...)
		reversed = append(file.buildChunks(1), reversed...)
		snapshots = append(snapshots, file.buildSnapshot(t))
	}
	for name, log := range map[string][]events.Event{
		"twice": slices.Concat(whole, whole), "by line, last file first": reversed, "archived": snapshots, "restored": slices.Concat(snapshots, whole),
	} {
		db := openTestDB(t)
		db.applyEvents(log...)
		check(name, db)
	}
}

func queryUsage(db testDB, request store.UsageRequest) []store.UsageRow {
	return runQuery[[]store.UsageRow](db, "usage", request)
}

func formatProgress(response testResponse) string {
	return `{"type":"progress","timestamp":"` + formatMinute(response.minute) + `","data":{"type":"agent_progress","message":` + response.String() + `}}`
}

func TestUsage_CountsEachResponseOnce(t *testing.T) {
	type r = testResponse
	const firstRequest, secondRequest, streaming = `,"requestId":"a"`, `,"requestId":"b"`, `,"stop_reason":null`
	for name, test := range map[string]struct {
		files         []testFile
		input, output int64
	}{
		"growing output": {[]testFile{newTestFile("s", r{id: "m", input: 5, output: 1}, r{id: "m", input: 5, output: 427}, r{id: "m", input: 5, output: 3})}, 5, 427},
		"growing prompt": {[]testFile{newTestFile("s", r{id: "m", input: 5, output: 1, messageFields: streaming}, r{id: "m", input: 50, output: 9})}, 50, 9},
		"one line lacks the request id": {
			[]testFile{newTestFile("s", r{id: "m", input: 5, output: 1, recordFields: firstRequest}, r{id: "m", input: 5, output: 2})}, 5, 2,
		},
		"agent_progress": {[]testFile{
			newTestFile("s", formatProgress(r{id: "m2", output: 50}), formatProgress(r{id: "m3", output: 1}), r{id: "m1", output: 7}),
			{"s", "b", []any{r{id: "m3", output: 400, recordFields: firstRequest}}},
		}, 0, 457},
		"one id, two requests": {
			[]testFile{newTestFile("s", r{id: "m", input: 5, recordFields: firstRequest}, r{id: "m", input: 5, recordFields: secondRequest})}, 10, 0,
		},
		"one id, three prompts": {[]testFile{newTestFile("s", r{id: "m", input: 1}, r{id: "m", input: 2}), newTestFile("t", r{id: "m", input: 4})}, 7, 0},
		"one id and request id in two sessions": {[]testFile{
			newTestFile("s", r{id: "m", input: 5, recordFields: firstRequest + `,"requestRef":"x"`}),
			newTestFile("t", r{id: "m", input: 5, recordFields: firstRequest + `,"requestRef":"y"`}),
		}, 10, 0},
		"a fork's copies of a repeated id": {[]testFile{
			newTestFile("s", r{id: "m", input: 1, recordFields: firstRequest}, r{id: "m", input: 2, recordFields: secondRequest}),
			newTestFile("t", r{id: "m", input: 1, recordFields: firstRequest}, r{id: "m", input: 2, recordFields: secondRequest}),
		}, 3, 0},
		"a fork's zeroed copy": {[]testFile{
			newTestFile("s", r{id: "m", input: 5, output: 9}), newTestFile("t", r{id: "m", recordFields: `,"requestSessionId":"s"`}),
		}, 5, 9},
		"a side question's copy": {[]testFile{
			newTestFile("s", r{id: "m", input: 5, output: 9, recordFields: firstRequest}),
			{"s", "aside", []any{r{id: "m", input: 500, output: 9, recordFields: secondRequest}}},
		}, 5, 9},
	} {
		forEachReading(t, test.files, func(reading string, db testDB) {
			if total := store.SumUsage(queryUsage(db, store.UsageRequest{})); total.Input != test.input || total.Output != test.output {
				t.Errorf("%s, %s: total = %+v, expected %d input and %d output", name, reading, total, test.input, test.output)
			}
		})
	}
}

func TestUsage_PricesTranscriptFields(t *testing.T) {
	const fallbacks = `,"iterations":[{"type":"message","input_tokens":7},{"type":"fallback_message","model":"claude-sonnet-4-6","input_tokens":1000000},` +
		`{"type":"fallback_message","model":"claude-opus-4-7","input_tokens":1000000}]`
	const halves = `,"iterations":[{"type":"message","input_tokens":60000},{"type":"message","input_tokens":60000}]`
	for name, test := range map[string]struct {
		response testResponse
		expected float64
	}{
		"advisor": {testResponse{model: "claude-sonnet-4-6", input: 1000, output: 200, usageFields: `,"iterations":[{"type":"message","input_tokens":400,"output_tokens":50},` +
			`{"type":"advisor_message","model":"claude-opus-4-7","input_tokens":100000,"output_tokens":4000},{"type":"message","input_tokens":600,"output_tokens":150}]`}, 0.606},
		"fast":                 {testResponse{model: "claude-opus-4-8", input: 100_000, output: 20_000, usageFields: `,"speed":"fast"`}, 2},
		"US and searches":      {testResponse{input: 1e6, usageFields: `,"inference_geo":"us","server_tool_use":{"web_search_requests":2,"web_fetch_requests":5}`}, 1.12},
		"too many hour writes": {testResponse{usageFields: `,"cache_creation_input_tokens":1000000,"cache_creation":{"ephemeral_1h_input_tokens":9000000}`}, 2},
		"complete breakdown":   {testResponse{model: "claude-haiku-5-5", input: 120_000, usageFields: halves}, 0.012},
		"incomplete breakdown": {testResponse{model: "claude-haiku-5-5", input: 130_000, usageFields: halves}, 0.065},
		"fallback":             {testResponse{input: 1e6, usageFields: fallbacks}, 8},
		"refused fallback":     {testResponse{input: 1e6, usageFields: fallbacks, messageFields: `,"stop_reason":"refusal"`}, 3},
	} {
		test.response.id = "m"
		forEachReading(t, []testFile{newTestFile("s", test.response)}, func(reading string, db testDB) {
			total := store.SumUsage(queryUsage(db, store.UsageRequest{}))
			if cost := (pricing.Prices{}).ComputeCost(total.Models); math.Abs(*cost.Dollars-test.expected) > 1e-9 || total.Messages != 1 {
				t.Errorf("%s, %s: %v for %+v, expected %v", name, reading, *cost.Dollars, total, test.expected)
			}
		})
	}
}

func TestUsage_ReconcilesWithCostState(t *testing.T) {
	type r = testResponse
	type state = testCostState
	const newModel = "claude-haiku-4-9"
	first := r{id: "m1", minute: 1, input: 1e6}
	second := r{id: "m2", minute: 2, input: 2e6}
	inherited := first
	inherited.recordFields = `,"requestSessionId":"s"`
	parent := newTestFile("s", first, state{input: 5e6})
	for name, test := range map[string]struct {
		files    []testFile
		expected string // each session's millions of input tokens, and cost
	}{
		"compaction":            {[]testFile{parent}, "s 5 $5.00"},
		"the last record wins":  {[]testFile{newTestFile("s", first, state{input: 9e6}, second, state{input: 4e6})}, "s 4 $4.00"},
		"invalid last record":   {[]testFile{newTestFile("s", first, state{input: 5e6}, state{input: 9e6, dollars: -1})}, "s 5 $5.00"},
		"resumed and live":      {[]testFile{newTestFile("s", first, state{input: 5e6}, second)}, "s 7 $7.00"},
		"killed first run":      {[]testFile{newTestFile("s", first, second, state{startMinute: 2, input: 25e5})}, "s 3.5 $3.50"},
		"killed second run":     {[]testFile{newTestFile("s", first, state{input: 1e6}, second, r{id: "m3", minute: 3, input: 1e6}, state{input: 2e6})}, "s 4 $4.00"},
		"subagent":              {[]testFile{parent, {"s", "a", []any{second}}}, "s 5 $5.00"},
		"resumed with subagent": {[]testFile{newTestFile("s", first, state{input: 5e6}, second), {"s", "a", []any{r{id: "m3", minute: 3, input: 1e6}}}}, "s 8 $8.00"},
		"another model":         {[]testFile{newTestFile("s", first, strings.Replace(state{input: 1e6}.String(), `"modelUsage":{`, `"modelUsage":{"claude-opus-5":{"inputTokens":1000000,"costUSD":5},`, 1))}, "s 2 $6.00"},
		"provider's spelling":   {[]testFile{newTestFile("s", first, state{model: "us.anthropic.claude-haiku-4-5-20251001-v1:0", input: 2e6})}, "s 2 $2.00"},
		"gateway's alias":       {[]testFile{newTestFile("s", first, state{model: "team-default", input: 2e6, dollars: 8, guessed: true})}, "s 2 $2.00"},
		"organization's prices": {[]testFile{newTestFile("s", first, state{input: 1e6, dollars: 0.8})}, "s 1 $0.80"},
		"new model, live":       {[]testFile{newTestFile("s", r{id: "m", model: newModel, input: 1e6})}, "s 1 ~$1.00"},
		"new model, finished":   {[]testFile{newTestFile("s", r{id: "m", model: newModel, input: 1e6}, state{model: newModel, input: 2e6, dollars: 7})}, "s 2 $7.00"},
		"new model, guessed":    {[]testFile{newTestFile("s", r{id: "m", model: "other", input: 1e6}, state{model: "other", input: 1e6, dollars: 4, guessed: true})}, "s 1 ~$4.00"},
		"fork":                  {[]testFile{parent, newTestFile("t", inherited, second, state{input: 8e6})}, "s 5 $5.00, t 3 $3.00"},
		"fork without copies":   {[]testFile{parent, newTestFile("t", second, state{input: 8e6})}, "s 5 $5.00, t 3 $3.00"},
		"fork with an opening record": {
			[]testFile{parent, newTestFile("t", state{input: 5e6}, inherited, second, state{input: 8e6})}, "s 5 $5.00, t 3 $3.00",
		},
		"fork, and the parent continues": {
			[]testFile{newTestFile("s", first, state{input: 5e6}, r{id: "m3", minute: 3, input: 2e6}, state{input: 7e6}), newTestFile("t", inherited, second, state{input: 8e6})},
			"s 7 $7.00, t 3 $3.00",
		},
		"fork of a parent whose record is lost": {[]testFile{newTestFile("s", first), newTestFile("t", inherited, second, state{input: 8e6})}, "s 1 $1.00, t 2 $2.00"},
	} {
		forEachReading(t, test.files, func(reading string, db testDB) {
			var sessions []string
			for _, row := range queryUsage(db, store.UsageRequest{By: []store.Dimension{store.BySession}}) {
				cost := pricing.Prices{}.ComputeCost(row.Models).String()
				sessions = append(sessions, fmt.Sprint(row.Session, " ", float64(row.Input)/1e6, " ", cost))
				if session := runQuery[store.Detail](db, "session", row.Session); session.Tokens != row.Tokens || (pricing.Prices{}).ComputeCost(session.Models).String() != cost {
					t.Errorf("%s, %s: the session has %+v, and usage %+v", name, reading, session.Models, row)
				}
			}
			slices.Sort(sessions)
			if actual := strings.Join(sessions, ", "); actual != test.expected {
				t.Errorf("%s, %s: %s, expected %s", name, reading, actual, test.expected)
			}
		})
	}
}

func TestUsage_GroupsByPeriod(t *testing.T) {
	const day = 24 * 60 // baseTime is Saturday, 2 January 2027, 03:00 UTC
	type r = testResponse
	db := openTestDB(t)
	db.applyEvents(newTestFile("s",
		r{id: "1", minute: -2 * day, input: 1}, testCostState{startMinute: -3 * day, input: 3},
		r{id: "2", minute: 50, input: 10}, r{id: "3", minute: 299, input: 20}, r{id: "4", minute: 300, input: 40},
		r{id: "5", minute: 2 * day, input: 100}, testCostState{startMinute: -3 * day, input: 177},
	).buildChunks(1)...)
	for _, test := range []struct {
		request  store.UsageRequest
		expected string
	}{
		{store.UsageRequest{By: []store.Dimension{store.ByDay}}, "2026-12-31=3 2027-01-02=70 2027-01-04=104"},
		{store.UsageRequest{By: []store.Dimension{store.ByWeek}}, "2026-12-28=73 2027-01-04=104"},
		{store.UsageRequest{By: []store.Dimension{store.ByWeek}, Zone: store.Zone{{Offset: -8 * 3600}}}, "2026-12-28=177"},
		{store.UsageRequest{By: []store.Dimension{store.ByMonth}}, "2026-12=3 2027-01=174"},
		{store.UsageRequest{By: []store.Dimension{store.ByBlock}}, "31T03-08/15m0s=3 02T03-08/4h15m0s=30 02T08-13/15m0s=40 04T03-08/15m0s=104"},
		{store.UsageRequest{By: []store.Dimension{store.ByBlock}, Period: store.Period{Since: baseTime.Add(2 * time.Hour), Until: baseTime.Add(5 * time.Hour)}}, "02T03-08/4h15m0s=20"},
	} {
		var groups []string
		for _, row := range queryUsage(db, test.request) {
			label := row.Day + row.Week + row.Month
			if !row.Start.IsZero() {
				label = fmt.Sprint(row.Start.Format("02T15-"), row.End.Format("15/"), row.ComputeUsedDuration(time.Time{}))
			}
			groups = append(groups, fmt.Sprint(label, "=", row.Input))
		}
		if actual := strings.Join(groups, " "); actual != test.expected {
			t.Errorf("%+v: %s, expected %s", test.request, actual, test.expected)
		}
	}
}

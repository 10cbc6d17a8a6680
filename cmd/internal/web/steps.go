package web

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/display"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
)

const (
	maxMessageLength          = 20_000 // characters of a prompt, a reply or an edit in a timeline
	maxOutputLength           = 3_000  // of a tool's arguments or output
	maxSummaryLength          = 200
	maxDiffLines              = 80
	maxEntriesPerSubagent     = 60  // of each subagent, inside the call that started it
	maxSubagentEntriesPerPage = 600 // of all subagents on a page
)

// step is a store.Step prepared for display. A call is joined with the subagent that it started.
type step struct {
	store.Step
	highlighter
	Session      string
	IsLive       bool          // the session is
	HasContexts  bool          // the session has
	Tokens       events.Tokens // of the turn that it opens
	PromptPrefix string        // text that an editor or the client inserted before a prompt
	// Summary is a call's main argument. If that is a path, Summary is its last element and Directory the rest.
	Summary, Directory string
	Location           string // its turn or subagent, in a list that is not a timeline
	Notes              []display.HookNote
	DiffLines          []diffLine
	TurnDiff           *turnDiff // of the turn that it opens
	Nested             *subagent
	Found              bool
	Open               bool
}

// newStep formats source, and shortens its texts unless it is the step that the request names.
func newStep(session store.Detail, source store.Step) *step {
	s := &step{Step: source, Session: session.ID, IsLive: session.State.Live(), HasContexts: session.HasContexts(), Open: source.Match != ""}
	switch s.Kind {
	case transcript.ToolCall:
		s.Summary = session.RelativePath(s.Text)
		if s.ToolClass == transcript.ToolFileWrite || s.ToolClass == transcript.ToolFileRead && path.IsAbs(s.Text) {
			s.Directory, s.Summary = path.Split(s.Summary)
		}
		s.Summary = plain.TruncateLine(s.Summary, maxSummaryLength)
		s.Notes = display.ParseHookNotes(s.Entry)
	case transcript.Prompt:
		if typed := s.TypedText(); typed != "" {
			s.PromptPrefix = strings.TrimSuffix(strings.TrimSpace(s.Text), typed)
			s.Text = typed
		}
	}
	if s.Diff != nil {
		s.DiffLines = parseDiffLines(s.Diff)
	}
	if s.Match == "" {
		s.truncateOutput()
	}
	return s
}

func (s *step) truncateOutput() {
	truncate := func(text *string) {
		if truncated := plain.Truncate(*text, maxOutputLength, "…"); truncated != *text {
			*text = truncated
			s.Truncated = true
		}
	}
	if s.Result != nil {
		truncate(&s.Result.Text)
	}
	if s.Kind == transcript.ToolCall || s.Kind == transcript.Injected {
		truncate(&s.Text)
		truncate(&s.New)
	}
	if len(s.DiffLines) > maxDiffLines {
		s.DiffLines = s.DiffLines[:maxDiffLines]
		s.Truncated = true
	}
}

// ElementID stays the same when the transcript replaces a hook's entry, so that an update keeps the step's folds.
func (s *step) ElementID() string {
	if s.StartsTurn() && s.Agent == "" {
		return fmt.Sprint("turn-", s.Turn)
	}
	return "step-" + s.ID
}

// Verdict is "denied" if the guard denied the call, or else how the call ended if it did not succeed, or else "asked"
// if the guard asked about it.
func (s *step) Verdict() string {
	switch i := slices.IndexFunc(s.Notes, display.HookNote.Stopped); {
	case i >= 0 && s.Notes[i].Action == "deny":
		return "denied"
	case s.Result != nil && s.Result.Failed:
		return string(store.GetCallOutcome(*s.Result))
	case i >= 0:
		return "asked"
	}
	return ""
}

// ShowsResult is false if a diff or the subagent's last reply already shows the result.
func (s *step) ShowsResult() bool {
	shownInSubagent := s.Nested != nil && len(s.Nested.Steps) > 0 && s.Nested.To == s.Nested.Total
	return s.Result.Failed || s.Match == transcript.ToolResult || s.Diff == nil && !shownInSubagent
}

// ShowsArguments is false if a diff or a subagent's thread stands for the arguments, and hides no match of a search.
func (s *step) ShowsArguments() bool {
	if s.Diff == nil && s.Nested == nil {
		return true
	}
	isMatchInDiff := slices.ContainsFunc(s.DiffLines, func(line diffLine) bool { return s.hasMatch(line.Text) })
	return s.Match == transcript.ToolCall && !isMatchInDiff && s.hasMatch(s.Text+" "+s.Old+" "+s.New)
}

// FormatProse returns a reply as Markdown blocks, or as plain text if a match of the search spans their delimiters.
func (s *step) FormatProse() []markdownBlock {
	blocks := parseMarkdown(s.Text)
	if s.hasMatch(s.Text) && !s.markSpans(blocks) {
		blocks = []markdownBlock{{Spans: []textSpan{{Text: s.Text}}}}
		s.markSpans(blocks)
	}
	return blocks
}

// FormatDuration returns the duration of the call, or "" if it is unknown or under two seconds.
func (s *step) FormatDuration() string {
	if s.Result == nil || s.Time.IsZero() || s.Result.Time.Sub(s.Time) < 2*time.Second {
		return ""
	}
	return plain.FormatDuration(s.Result.Time.Sub(s.Time))
}

type subagent struct {
	ID string
	*store.Thread
	stepRange
}

// stepRange holds the steps for the entries of a thread in the range [From, To).
type stepRange struct {
	Steps           []*step
	From, To, Total int
	HasTarget       bool
}

// stepBuilder reads the steps of a session's threads for one page.
type stepBuilder struct {
	store               store.Client
	session             store.Detail
	subagentEntryBudget int
	visitedAgents       map[string]bool // threads already on the page, by agent ID
}

func (b *stepBuilder) buildSteps(ctx context.Context, query store.StepsRequest) (stepRange, error) {
	query.Session = b.session.ID
	query.MaxTextLength = maxMessageLength
	source, err := b.store.GetSteps(ctx, query)
	if err != nil {
		return stepRange{}, err
	}
	result := stepRange{From: source.From, To: source.To, Total: source.Total, HasTarget: source.HasTarget}
	for _, sourceStep := range source.Steps {
		s := newStep(b.session, sourceStep)
		s.Tokens = source.TokensByTurn[s.Turn]
		if err := b.attachSubagent(ctx, s); err != nil {
			return stepRange{}, err
		}
		result.Steps = append(result.Steps, s)
	}
	return result, nil
}

// attachSubagent attaches the first steps of a subagent's thread to the call that started it.
func (b *stepBuilder) attachSubagent(ctx context.Context, s *step) (err error) {
	if s.ToolClass != transcript.ToolSubagent {
		return nil
	}
	// The inline thread is several subagents in one, so it belongs to no one call.
	ids := slices.DeleteFunc(b.session.Subagents(), func(id string) bool { return id == transcript.InlineAgent })
	i := slices.IndexFunc(ids, func(id string) bool {
		thread := b.session.Threads[id]
		// Older clients do not record the spawning call, so match the task text in the call's input.
		task := strings.TrimSuffix(thread.Task, "…")
		return !b.visitedAgents[id] && (thread.SpawnedBy == s.CallID || thread.SpawnedBy == "" && task != "" && strings.Contains(s.New, ": "+task))
	})
	if i < 0 {
		return nil
	}
	b.visitedAgents[ids[i]] = true
	s.Nested = &subagent{ID: ids[i], Thread: b.session.Threads[ids[i]]}
	if b.subagentEntryBudget > 0 {
		b.subagentEntryBudget -= min(maxEntriesPerSubagent, max(1, s.Nested.Entries))
		s.Nested.stepRange, err = b.buildSteps(ctx, store.StepsRequest{Agent: ids[i], From: new(0), Limit: maxEntriesPerSubagent})
	}
	return err
}

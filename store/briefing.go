package store

import (
	"context"
	"time"

	"github.com/hookwake/hookwake/events"
)

const (
	// BriefingsQuery takes a project's path, or "" for every project.
	BriefingsQuery Query[string, []BriefingContent] = "briefings"
	// BriefedSessionsQuery takes a session's id.
	BriefedSessionsQuery Query[string, []string] = "briefed-sessions"
)

// BriefingContent is what a project's briefing is composed from.
type BriefingContent struct {
	Project  string          `json:"project"`
	Memories []Memory        `json:"memories,omitempty"` // the confident and the kept ones
	Sessions []RecentSession `json:"sessions,omitempty"` // the most recent first
}

// RecentSession holds the facts that a briefing states about an attended session.
type RecentSession struct {
	ID      string    `json:"id"`
	Updated time.Time `json:"updated"`
	// Title omits any sentence that states a rule, which only its memory's status may put into a briefing.
	Title     string         `json:"title,omitempty"`
	Branch    string         `json:"branch,omitempty"`
	State     State          `json:"state"`
	Outcome   events.Outcome `json:"outcome,omitempty"`
	Files     []string       `json:"files,omitempty"` // the last few that it changed, relative to the project
	FileCount int            `json:"file_count,omitempty"`
}

// ListBriefingContents returns the content for the project at projectPath, or with "" for every project. It omits a
// project that has none.
func (c Client) ListBriefingContents(ctx context.Context, projectPath string) ([]BriefingContent, error) {
	return BriefingsQuery.Run(ctx, c, projectPath)
}

// GetBriefingContent returns the content for the project at projectPath, which may be empty.
func (c Client) GetBriefingContent(ctx context.Context, projectPath string) (BriefingContent, error) {
	contents, err := c.ListBriefingContents(ctx, projectPath)
	if err != nil || len(contents) == 0 || contents[0].Project != projectPath {
		return BriefingContent{Project: projectPath}, err
	}
	return contents[0], nil
}

// ListBriefedSessions returns the ids of the other sessions whose briefings named a session or quoted its memories.
func (c Client) ListBriefedSessions(ctx context.Context, session string) ([]string, error) {
	return BriefedSessionsQuery.Run(ctx, c, session)
}

// HasUserActivity reports whether a person worked in the session. Where attendance is unknown, a second prompt shows it.
func (s Session) HasUserActivity() bool {
	if s.Attendance == events.AttendanceUnknown {
		return s.Prompts > 1
	}
	return s.Attendance == events.Attended && s.Prompts+s.ToolCalls > 0
}

package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/display"
	"github.com/hookwake/hookwake/events/process"
	"github.com/hookwake/hookwake/store"
)

// caller is the session that made a tool call, with its connection.
type caller struct {
	client *client.Client
	store  store.Client
	// session is empty if the caller is not recorded.
	session store.Detail
	callID  string
	// project is an absolute path, and never empty, which as a filter would match every project.
	project         string
	seesAllProjects bool
}

func (s *server) runAsCaller(ctx context.Context, callID string, run func(caller) error) error {
	settings, err := s.LoadSettings()
	if err != nil {
		return err
	}
	return s.connection.RunQuery(ctx, func(connection client.Connection) (err error) {
		c := caller{client: connection.Client, callID: callID, seesAllProjects: settings.MCP.AllProjects}
		c.store, err = connection.NewStoreClient(ctx)
		if err != nil {
			return err
		}
		c.session, err = c.findSession(ctx, s.Session)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		c.project = cmp.Or(c.session.Project, s.Project)
		if !filepath.IsAbs(c.project) {
			return fmt.Errorf("the project %q of the calling session is not an absolute path", c.project)
		}
		return run(c)
	})
}

// findSession prefers the call's id, since the server outlives the session that started it.
func (c caller) findSession(ctx context.Context, initialSession string) (store.Detail, error) {
	detail, err := c.store.FindCaller(ctx, store.CallRef{Host: c.client.Log.Host, CallID: c.callID, AncestorPIDs: listAncestors()})
	if !errors.Is(err, store.ErrNotFound) {
		return detail, err
	}
	detail, err = c.store.GetSession(ctx, initialSession)
	if err != nil || detail.State == store.Closed {
		return store.Detail{}, err
	}
	return detail, nil
}

// listAncestors returns the pids of the coding agent and of any wrappers between it and this process.
func listAncestors() (pids []int) {
	const maxDepth = 4
	for pid := os.Getppid(); pid > 0 && len(pids) < maxDepth; pid, _ = process.Inspect(pid) {
		pids = append(pids, pid)
	}
	return pids
}

// selectProject returns the filter for the project that a call names, by default for all that the caller may see.
func (c caller) selectProject(name string) (string, error) {
	switch {
	case name == "." || name == c.project:
		return c.project, nil
	case c.seesAllProjects:
		return name, nil
	case name == "" || name == filepath.Base(c.project):
		return c.project, nil
	}
	return "", fmt.Errorf("project %q is not visible: the user's settings limit this server to %s", name, c.project)
}

// projectInput is the argument that selects a project.
type projectInput struct {
	Project string `json:"project,omitempty" jsonschema:"a project's name or path, if the user has made other projects visible; . is this one"`
}

// filterInput is the arguments that select sessions.
type filterInput struct {
	projectInput
	Since string `json:"since,omitempty" jsonschema:"from this date (2027-01-31), day (yesterday) or span ago (7d, 12h)"`
	Until string `json:"until,omitempty" jsonschema:"up to and including this date, day or span ago"`
}

func (c caller) parseFilter(input filterInput) (filter store.SessionFilter, err error) {
	if input.Since != "" {
		filter.Period.Since, err = display.ParseTime(input.Since, time.Now())
		if err != nil {
			return filter, fmt.Errorf("invalid since %q: %w", input.Since, err)
		}
	}
	if input.Until != "" {
		filter.Period.Until, err = display.ParseEndTime(input.Until, time.Now())
		if err != nil {
			return filter, fmt.Errorf("invalid until %q: %w", input.Until, err)
		}
	}
	filter.Project, err = c.selectProject(input.Project)
	return filter, err
}

package web

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/cmd/internal/hookconfig"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers/briefings"
)

type projectTab struct {
	Path, Label string
	Candidates  int
}

type memoryRow struct {
	store.Memory
	SuccessorText string // of the memory that ReplacedBy names
	ExceedsLimit  bool   // it is confident or kept, but the briefing has no space for it
}

type memoryList struct {
	Memories  []memoryRow
	Count     int
	NextLimit int
}

type memoriesBody struct {
	Project                         string
	Projects                        []projectTab
	Candidates, Remembered, Dropped memoryList
	Briefing                        string
	BriefingsDisabled               bool
}

func handleMemories(ctx context.Context, request *requestContext) error {
	limit := request.parseIntField("limit", defaultListLimit)
	all, err := request.store.ListMemories(ctx, store.MemoryFilter{Statuses: store.MemoryStatuses()})
	err = cmp.Or(err, request.formErr)
	if err != nil {
		return err
	}
	body := memoriesBody{Project: request.form.Get("project")}
	if body.Project == "" && len(all) > 0 {
		body.Project = all[0].Project
	}
	candidates := map[string]int{}
	for _, m := range all {
		count := candidates[m.Project]
		if m.Status == store.Candidate {
			count++
		}
		candidates[m.Project] = count
	}
	paths := slices.Collect(maps.Keys(candidates))
	if i := slices.IndexFunc(all, func(m store.Memory) bool { return strings.EqualFold(getProjectName(m.Project), body.Project) }); i >= 0 {
		body.Project = all[i].Project
	}
	for _, path := range paths {
		body.Projects = append(body.Projects, projectTab{path, getProjectLabel(path, paths), candidates[path]})
	}
	slices.SortFunc(body.Projects, func(a, b projectTab) int {
		return cmp.Or(cmp.Compare(getProjectName(a.Path), getProjectName(b.Path)), cmp.Compare(a.Path, b.Path))
	})
	content, err := request.store.GetBriefingContent(ctx, body.Project)
	if err != nil {
		return err
	}
	briefing := briefings.Compose(content)
	rows := buildMemoryRows(all, body.Project, briefing.Manifest)
	newList := func(statuses ...store.MemoryStatus) memoryList {
		matching := slices.DeleteFunc(slices.Clone(rows), func(row memoryRow) bool { return !slices.Contains(statuses, row.Status) })
		first, nextLimit := truncateList(matching, limit)
		return memoryList{first, len(matching), nextLimit}
	}
	body.Candidates = newList(store.Candidate)
	body.Remembered = newList(store.Confident, store.Kept)
	body.Dropped = newList(store.Dropped)
	body.Briefing = briefing.Text
	body.BriefingsDisabled = !hookconfig.IsEnabled(request.Settings().Briefing.Enabled)
	return renderPage(request, "memories", pageData[memoriesBody]{Title: "Memories", Tab: "memories", Live: true, Body: body})
}

// buildMemoryRows returns a row for each of memories that belongs to project.
func buildMemoryRows(memories []store.Memory, project string, manifest events.BriefingManifest) []memoryRow {
	textByID := map[string]string{}
	for _, memory := range memories {
		textByID[memory.ID] = memory.Text
	}
	var rows []memoryRow
	for _, memory := range memories {
		if memory.Project == project {
			exceedsLimit := memory.Status.IsBriefed() && !slices.Contains(manifest.MemoryIDs, memory.ID)
			rows = append(rows, memoryRow{Memory: memory, SuccessorText: textByID[memory.ReplacedBy], ExceedsLimit: exceedsLimit})
		}
	}
	return rows
}

func newMemoryChoiceHandler(choice events.Kind) pageHandler {
	return func(ctx context.Context, request *requestContext) error {
		chosen, err := request.ChooseMemories(ctx, choice, request.form.Get("id"))
		if err != nil {
			return err
		}
		return request.redirect(buildURL("memories", nil, "project", chosen[0].Project))
	}
}

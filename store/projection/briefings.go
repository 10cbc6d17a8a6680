package projection

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
)

const (
	maxRecentSessions  = 3
	maxFilesPerSession = 4
	// maxBriefedIDs bounds each list in sessionInternal.Briefed.
	maxBriefedIDs = 200
)

// titleSentencePattern matches one sentence of a title.
var titleSentencePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`.+?(?:[.!?]\s+|[。！？]|$)`)
})

// applyBriefing records the briefing that a hook gave to the session.
func (s *session) applyBriefing(manifest *events.BriefingManifest) {
	if manifest == nil {
		return
	}
	s.Briefing = *manifest
	briefed := &s.Internal.Briefed
	briefed.MemoryIDs = addBriefedIDs(briefed.MemoryIDs, manifest.MemoryIDs)
	briefed.SessionIDs = addBriefedIDs(briefed.SessionIDs, manifest.SessionIDs)
}

func addBriefedIDs(known, added []string) []string {
	for _, id := range added {
		if !slices.Contains(known, id) {
			known = appendBounded(known, id, maxBriefedIDs)
		}
	}
	return known
}

func (v view) listBriefingContents(project string) ([]store.BriefingContent, error) {
	memories, err := v.listMemories(store.MemoryFilter{Project: project, Exact: project != "", Statuses: store.MemoryStatuses()})
	if err != nil {
		return nil, err
	}
	memoriesByProject := map[string][]store.Memory{}
	contents := map[string]store.BriefingContent{}
	for _, memory := range memories {
		memoriesByProject[memory.Project] = append(memoriesByProject[memory.Project], memory)
		if memory.Status.IsBriefed() {
			content := contents[memory.Project]
			content.Project = memory.Project
			content.Memories = append(content.Memories, memory)
			contents[memory.Project] = content
		}
	}
	isBriefable := func(listed listing) bool {
		return listed.project != "" && listed.state != store.Archived && listed.hasUserActivity
	}
	for _, listed := range v.selectListingsFunc(store.SessionFilter{Project: project}, isBriefable) {
		if content := contents[listed.project]; len(content.Sessions) < maxRecentSessions {
			content.Project = listed.project
			content.Sessions = append(content.Sessions, v.describeRecentSession(listed.id, memoriesByProject[listed.project]))
			contents[listed.project] = content
		}
	}
	return slices.SortedFunc(maps.Values(contents), func(a, b store.BriefingContent) int { return cmp.Compare(a.Project, b.Project) }), nil
}

func (v view) describeRecentSession(id string, projectMemories []store.Memory) store.RecentSession {
	detail := v.loadDetail(v.findSessionKey(id))
	var files []changedFile
	for _, value := range v.scanPrefix(filesBucket, v.findSessionKey(id)) {
		files = append(files, decodeJSON[changedFile](value))
	}
	slices.SortStableFunc(files, func(a, b changedFile) int { return b.getLastPromptTime().Compare(a.getLastPromptTime()) })
	recent := store.RecentSession{
		ID: id, Updated: detail.Updated, Title: removeRules(detail.Title, projectMemories), Branch: detail.Branch,
		State: detail.State, Outcome: detail.Outcome, FileCount: len(files),
	}
	for _, file := range applyLimit(files, maxFilesPerSession) {
		path := strings.TrimPrefix(file.Path, detail.Location.Dir+"/")
		if filepath.IsAbs(path) {
			path = detail.RelativePath(file.Path)
		}
		recent.Files = append(recent.Files, path)
	}
	return recent
}

// removeRules returns title without the sentences that repeat a preference, a constraint or a decision in memories.
// A default title is the first prompt, and would otherwise brief a rule that was dropped or replaced.
func removeRules(title string, memories []store.Memory) string {
	sentences := titleSentencePattern().FindAllString(title, -1)
	sentenceWords := map[string]wordSet{}
	for _, sentence := range sentences {
		sentenceWords[sentence] = extractWords(sentence)
	}
	for _, memory := range memories {
		if memory.Category.IsRule() && len(sentences) > 0 {
			memoryWords := extractWords(memory.Text)
			sentences = slices.DeleteFunc(sentences, func(sentence string) bool { return sentenceWords[sentence].overlaps(memoryWords) })
		}
	}
	return strings.TrimSpace(strings.Join(sentences, ""))
}

func (v view) listBriefedSessions(id string) ([]string, error) {
	project := v.loadDetail(v.findSessionKey(id)).Project
	if project == "" {
		return nil, nil
	}
	memories, err := v.listMemories(store.MemoryFilter{Project: project, Exact: true, Session: id, Statuses: store.MemoryStatuses()})
	if err != nil {
		return nil, err
	}
	briefedSessions := []string{}
	for _, listed := range v.selectListings(store.SessionFilter{Project: project}) {
		briefed := decodeJSON[session](v.getValue(detailsBucket, v.findSessionKey(listed.id))).Internal.Briefed
		isQuoted := func(memory store.Memory) bool { return slices.Contains(briefed.MemoryIDs, memory.ID) }
		if listed.id != id && (slices.Contains(briefed.SessionIDs, id) || slices.ContainsFunc(memories, isQuoted)) {
			briefedSessions = append(briefedSessions, listed.id)
		}
	}
	return briefedSessions, nil
}

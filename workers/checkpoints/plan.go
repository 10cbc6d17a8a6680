package checkpoints

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/checkout"
)

// Step is what a plan does with one path.
type Step struct {
	Path   string // absolute
	Status Status // empty if the path is left as it is
	Note   string
}

// Plan is an undo, or the reversal of one, that is ready to apply.
type Plan struct {
	FromTurn int
	Steps    []Step // the files that change
	Skipped  []Step // the files that the turns changed, but that are left as they are
	// Conflicts are the later edits that the plan would lose. A plan with one cannot be applied.
	Conflicts []Step

	store   Store
	session string
	kind    recordKind
	trees   []*treePlan
}

// treePlan is the part of a plan in one work tree.
type treePlan struct {
	history
	contents contentSet
	changes  map[string]change // by path, from the current version to the one to restore
	// omissionReasons has, by hash, the contents that must not enter the store, although the plan replaces or writes them.
	omissionReasons map[string]string
	namesByDir      map[string][]string // a cache of sorted listings
}

// PlanUndo plans to revert query.Turn and the later turns. The default is the last turn with a change that is not undone.
func (s Store) PlanUndo(ctx context.Context, query Query) (*Plan, error) {
	histories, err := s.prepareHistories(ctx, query)
	if err != nil {
		return nil, err
	}
	plan := &Plan{FromTurn: cmp.Or(query.Turn, findLastChangedTurn(histories)), store: s, session: query.Session, kind: recordUndo}
	isSelected := func(turn int) bool { return turn >= plan.FromTurn }
	for _, h := range histories {
		changes := slices.DeleteFunc(h.listActiveChanges(), func(c change) bool { return !isSelected(c.Turn) })
		plan.addTree(ctx, h, computeNetChanges(changes))
	}
	for _, file := range listUnrecordedFiles(histories, query.Files, isSelected) {
		plan.Skipped = append(plan.Skipped, Step{Path: file.Path, Note: omittedNoCheckpoint})
	}
	return plan, nil
}

// PlanRedo plans to reverse the session's last undo.
func (s Store) PlanRedo(ctx context.Context, query Query) (*Plan, error) {
	histories, err := s.prepareHistories(ctx, query)
	if err != nil {
		return nil, err
	}
	var latest time.Time
	for _, h := range histories {
		for _, undo := range h.listActiveUndos() {
			latest = maxTime(latest, undo.Time)
		}
	}
	plan := &Plan{store: s, session: query.Session, kind: recordRedo}
	for _, h := range histories {
		if undos := h.listActiveUndos(); len(undos) > 0 && undos[len(undos)-1].Time.Equal(latest) {
			plan.FromTurn = undos[len(undos)-1].FromTurn
			plan.addTree(ctx, h, undos[len(undos)-1].Changes)
		}
	}
	return plan, nil
}

func (s Store) prepareHistories(ctx context.Context, query Query) ([]history, error) {
	if err := s.RecoverUndo(ctx); err != nil {
		return nil, err
	}
	return s.loadUsableHistories(query)
}

// findLastChangedTurn ignores a turn whose changes cancel out, or are all ambiguous or to ignored files.
func findLastChangedTurn(histories []history) int {
	lastTurn := 1
	for _, h := range histories {
		changesByTurn := map[int][]change{}
		for _, c := range h.listActiveChanges() {
			changesByTurn[c.Turn] = append(changesByTurn[c.Turn], c)
		}
		for turn, changes := range changesByTurn {
			if slices.ContainsFunc(computeNetChanges(changes), func(c change) bool { return c.Ambiguous == "" && !c.isIgnored() && c.concernsFile() }) {
				lastTurn = max(lastTurn, turn)
			}
		}
	}
	return lastTurn
}

// IsEmpty reports whether applying the plan would change nothing.
func (p *Plan) IsEmpty() bool {
	return !slices.ContainsFunc(p.trees, func(tree *treePlan) bool { return len(tree.changes) > 0 })
}

// ListWorkTrees returns the work trees that the plan changes.
func (p *Plan) ListWorkTrees() (tops []string) {
	for _, tree := range p.trees {
		tops = append(tops, tree.top)
	}
	return tops
}

// addTree plans to revert changes, which are sorted by path and then by time.
func (p *Plan) addTree(ctx context.Context, h history, changes []change) {
	if len(changes) == 0 {
		return
	}
	if checkout.FindWorkTree(h.top) != h.top {
		p.Conflicts = append(p.Conflicts, Step{Path: h.top, Note: "it is no longer a git work tree"})
		return
	}
	tree := &treePlan{
		history: h, contents: h.tree.loadContents(ctx, h.top, changes), changes: map[string]change{},
		omissionReasons: map[string]string{}, namesByDir: map[string][]string{},
	}
	p.trees = append(p.trees, tree)
	notes := map[string]string{}
	isLeft := map[string]bool{}
	for _, c := range slices.Backward(changes) {
		planned, isPlanned := tree.changes[c.Path]
		if !isPlanned {
			planned = change{Path: c.Path, Before: tree.readCurrentVersion(c.Path)}
			planned.After = planned.Before
		}
		if isLeft[c.Path] {
			continue
		}
		result := tree.revertChange(c, planned.After)
		step := Step{Path: filepath.Join(h.top, c.Path), Note: result.note}
		switch {
		case result.isConflict:
			p.Conflicts = append(p.Conflicts, step)
			isLeft[c.Path] = true
		case result.isSkipped && c.concernsFile():
			p.Skipped = append(p.Skipped, step)
			isLeft[c.Path] = c.Ambiguous == ""
		case !result.isSkipped:
			planned.After = result.version
			tree.changes[c.Path] = planned
			notes[c.Path] = cmp.Or(notes[c.Path], result.note)
		}
	}
	maps.DeleteFunc(tree.changes, func(_ string, c change) bool { return c.Before.equal(c.After) })
	p.Conflicts = append(p.Conflicts, tree.planDirectories()...)
	for _, path := range slices.Sorted(maps.Keys(tree.changes)) {
		if c := tree.changes[path]; c.concernsFile() {
			p.Steps = append(p.Steps, Step{Path: filepath.Join(h.top, path), Status: getStatus(c.Before, c.After), Note: notes[path]})
		}
	}
}

func (t *treePlan) readCurrentVersion(path string) version {
	current, stat := t.statPath(path)
	switch {
	case !current.isFile():
		return current
	case stat.Size > maxFileSize:
		current.Omitted = omittedTooLarge
		return current
	}
	content, _, err := readFile(filepath.Join(t.top, path), stat)
	if err != nil {
		current.Omitted = omittedUnreadable
		return current
	}
	current.Hash = events.ContentHash(content)
	t.contents[current.Hash] = content
	return current
}

// statPath sees what a scan does: a path is absent if it is below a symbolic link, or exists only in another letter case.
func (t *treePlan) statPath(path string) (version, fileStat) {
	if dir := filepath.Dir(path); dir != "." {
		if parent, _ := t.statPath(dir); !parent.isDir() {
			return version{}, fileStat{}
		}
	}
	var info unix.Stat_t
	if unix.Lstat(filepath.Join(t.top, path), &info) != nil || !t.isListed(path) {
		return version{}, fileStat{}
	}
	stat := newFileStat(&info)
	return version{Exists: true, Mode: stat.getFileMode(), ChangedAt: time.Unix(0, stat.ChangedAt)}, stat
}

// isListed reports whether the directory of path has exactly that name. A case-insensitive file system finds a file
// that was renamed from README to readme under both, so undo would remove the one and not restore the other.
func (t *treePlan) isListed(path string) bool {
	dir := filepath.Dir(path)
	if _, isCached := t.namesByDir[dir]; !isCached {
		entries, _ := os.ReadDir(filepath.Join(t.top, dir))
		for _, entry := range entries {
			t.namesByDir[dir] = append(t.namesByDir[dir], entry.Name())
		}
	}
	_, isFound := slices.BinarySearch(t.namesByDir[dir], filepath.Base(path))
	return isFound
}

// planDirectories keeps the directories that are not left empty, and creates the missing parents of restored files.
func (t *treePlan) planDirectories() (conflicts []Step) {
	addConflict := func(path, note string) {
		conflicts = append(conflicts, Step{Path: filepath.Join(t.top, path), Note: note})
	}
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(t.changes))) {
		c := t.changes[path]
		if !c.Before.isDir() || c.After.isDir() {
			continue
		}
		children, err := os.ReadDir(filepath.Join(t.top, path))
		remains := func(child fs.DirEntry) bool {
			planned, isPlanned := t.changes[filepath.Join(path, child.Name())]
			return !isPlanned || planned.After.Exists
		}
		if err == nil && !slices.ContainsFunc(children, remains) {
			continue
		}
		if c.After.Exists {
			addConflict(path, "it is now a directory with other files")
		}
		delete(t.changes, path)
	}
	for _, path := range slices.Sorted(maps.Keys(t.changes)) {
		for dir := filepath.Dir(path); dir != "." && t.changes[path].After.Exists; dir = filepath.Dir(dir) {
			parent, isPlanned := t.changes[dir]
			if !isPlanned {
				current, _ := t.statPath(dir)
				parent = change{Path: dir, Before: current, After: current}
			}
			if parent.After.isFile() {
				addConflict(path, fmt.Sprintf("%s is no longer a directory", dir))
			} else if !parent.After.Exists {
				parent.After = version{Exists: true, Mode: fs.ModeDir | 0o755}
				t.changes[dir] = parent
			}
		}
	}
	return conflicts
}

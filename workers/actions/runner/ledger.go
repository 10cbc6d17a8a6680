package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/workers/internal/journal"
)

// The state directory contains pending/PROJECT for a run in progress, and sessions/SESSION for a ledger and its
// backups.
const (
	pendingDir  = "pending"
	sessionsDir = "sessions"
	backupsDir  = "backups"
	ledgerFile  = "ledger.json"
)

// ledger records what earlier runs did for a session, so that a resumed session is not counted twice.
type ledger struct {
	Version int               `json:"version"`
	Results map[string]Result `json:"results"` // by job
	Top     string            `json:"top"`

	RunName string `json:"run_name"` // the run directory and run id from the environment
	RunID   string `json:"run_id"`
	RunDir  string `json:"run"` // the current path of the run directory

	LastTask       string         `json:"task"` // the last one completed
	CompletedTasks []string       `json:"completed"`
	SkillCounts    map[string]int `json:"skills"`
	LearningIDs    []string       `json:"learned"`

	CommittedTurn int `json:"committed_turn,omitempty"` // the last turn in one of the session's commits

	HasWork   bool                     `json:"worked"` // the session changed a file or completed a task
	Files     map[string]fileHistory   `json:"files"`
	ToolEdits map[string]toolEditState `json:"touched"`
}

func sessionDir(stateDir, session string) string {
	return filepath.Join(stateDir, sessionsDir, events.DeriveID(session))
}

func readLedger(stateDir, session string) (ledger, error) {
	l := ledger{
		Version: events.BaseVersion, Results: map[string]Result{}, SkillCounts: map[string]int{},
		Files: map[string]fileHistory{}, ToolEdits: map[string]toolEditState{},
	}
	path := filepath.Join(sessionDir(stateDir, session), ledgerFile)
	if err := readJSON(path, &l); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return l, err
	}
	if l.Version > events.BaseVersion {
		return l, fmt.Errorf("%s was %w", path, events.ErrNewerFormat)
	}
	return l, nil
}

func (l *ledger) save(stateDir, session string) error {
	if l == nil {
		return nil
	}
	return saveJSON(filepath.Join(sessionDir(stateDir, session), ledgerFile), *l)
}

func readJSON[T ledger | pendingRun](path string, target *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, target); err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	return nil
}

func saveJSON[T ledger | pendingRun](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	created := listMissingDirectories(filepath.Dir(path))
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	for _, directory := range created {
		if err := journal.SyncDirectory(filepath.Dir(directory)); err != nil {
			return err
		}
	}
	return journal.ReplaceFile(path, data)
}

// listMissingDirectories returns dir and its parents that do not exist, outermost first.
func listMissingDirectories(dir string) []string {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
		return nil
	}
	return append(listMissingDirectories(filepath.Dir(dir)), dir)
}

func isMissing(path string) bool { return len(listMissingDirectories(path)) > 0 }

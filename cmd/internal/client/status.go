package client

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/home"
)

// Executable identifies a build by its file.
type Executable struct {
	Path     string    `json:"path"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
}

func statExecutable(path string) Executable {
	info, err := os.Stat(path)
	if err != nil {
		return Executable{Path: path}
	}
	return Executable{path, info.Size(), info.ModTime()}
}

// CurrentExecutable describes the file of the running program.
func CurrentExecutable() Executable {
	path, _ := os.Executable()
	return statExecutable(path)
}

// IsReplaced reports whether e.Path is now a different file, which has not been modified for a second.
func (e Executable) IsReplaced() bool {
	current := statExecutable(e.Path)
	changed := current.Size != e.Size || !current.Modified.Equal(e.Modified)
	return current.Size > 0 && changed && time.Since(current.Modified).Abs() > time.Second
}

// DaemonComponent is the key in DaemonStatus.ComponentErrors for errors that belong to no worker.
const DaemonComponent = "daemon"

// DaemonStatus is the content of a daemon's status file. Commands read a file because the broker may be unavailable.
type DaemonStatus struct {
	PID                int               `json:"pid"`
	Executable         Executable        `json:"program"`
	Background         bool              `json:"background"`
	ComponentErrors    map[string]string `json:"troubles"`
	DeadLetterCount    int               `json:"dead"`       // shown by `status` after the daemon has exited
	IdleGoroutineCount int               `json:"goroutines"` // when the daemon last became idle; growth indicates a leak
}

// DaemonStatusPath returns the status file of the process started with `serve --only`, or of the daemon if only is empty.
func DaemonStatusPath(dir home.Dir, only []home.Role) string {
	if len(only) == 0 {
		return dir.Path("daemon.json")
	}
	return dir.Path("daemon-" + string(only[0]) + ".json")
}

// ReadDaemonStatus returns the content of a status file, or the zero value if it cannot be read.
func ReadDaemonStatus(path string) DaemonStatus {
	var status DaemonStatus
	data, _ := os.ReadFile(path)
	_ = json.Unmarshal(data, &status) // the daemon may be in the middle of writing it
	return status
}

// readDefaultStatus returns the status of the daemon that runs without --only.
func readDefaultStatus(dir home.Dir) DaemonStatus {
	return ReadDaemonStatus(DaemonStatusPath(dir, nil))
}

// IdleGoroutineCount returns the daemon's number of goroutines when it last became idle.
func IdleGoroutineCount(dir home.Dir) int {
	return readDefaultStatus(dir).IdleGoroutineCount
}

// LastDeadLetterCount returns the number of dead letters that the daemon last recorded.
func LastDeadLetterCount(dir home.Dir) int {
	return readDefaultStatus(dir).DeadLetterCount
}

// ComponentErrors returns the current errors of the running processes of dir, each as "component: message".
func ComponentErrors(dir home.Dir) []string {
	var messages []string
	pids := DaemonPIDs(dir)
	entries, _ := os.ReadDir(string(dir))
	for _, entry := range entries {
		if match, _ := filepath.Match("daemon*.json", entry.Name()); !match {
			continue
		}
		status := ReadDaemonStatus(dir.Path(entry.Name()))
		if slices.Contains(pids, status.PID) {
			for _, component := range slices.Sorted(maps.Keys(status.ComponentErrors)) {
				messages = append(messages, fmt.Sprintf("%s: %s", component, status.ComponentErrors[component]))
			}
		}
	}
	return messages
}

// DaemonPIDs lists the processes that serve a home, the broker's first.
func DaemonPIDs(dir home.Dir) []int {
	var pids []int
	for _, role := range home.Roles() {
		if pid, held := dir.FindLockHolder(role); held && pid > 0 && !slices.Contains(pids, pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Package home defines the layout of hookwake's data directory, and starts its daemon.
package home

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/spool"
)

// Dir is a hookwake home.
type Dir string

// Find returns $HOOKWAKE_HOME, or else ~/.hookwake.
func Find() (Dir, error) {
	if dir := os.Getenv("HOOKWAKE_HOME"); dir != "" {
		return Resolve(dir)
	}
	if d := Default(); d != "" {
		return d, nil
	}
	return "", errors.New("neither HOOKWAKE_HOME nor HOME is set")
}

// Resolve returns the home at a path that a user wrote. It is absolute, because the daemon runs in another directory.
func Resolve(path string) (Dir, error) {
	absolute, err := filepath.Abs(ExpandTilde(path))
	return Dir(absolute), err
}

// ExpandTilde replaces a leading ~ with the user's home directory.
func ExpandTilde(path string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || rest[0] == '/') {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	return path
}

// Default is the home when no variable names one. It is empty if the user has no home directory.
func Default() Dir {
	user, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	dir, _ := Resolve(filepath.Join(user, ".hookwake"))
	return dir
}

// Path returns a path in the home.
func (d Dir) Path(names ...string) string {
	return filepath.Join(append([]string{string(d)}, names...)...)
}

// Config is the user's settings file.
func (d Dir) Config() string { return d.Path("config.toml") }

// Spool holds the events on their way to the stream.
func (d Dir) Spool() spool.Dir { return spool.Dir(d.Path("spool")) }

// Stream is the embedded broker's storage.
func (d Dir) Stream() string { return d.Path("stream") }

// Socket is where the embedded broker listens.
func (d Dir) Socket() string { return d.Path("broker.sock") }

// Projection is the bbolt file.
func (d Dir) Projection() string { return d.Path("contexts.db") }

// Briefings holds a file for each project that has memories.
func (d Dir) Briefings() string { return d.Path("briefings") }

// Briefing is the file that a new session of the project is given.
func (d Dir) Briefing(project string) string {
	return filepath.Join(d.Briefings(), events.DeriveID(project)+".txt")
}

// Actions holds the journals and backups of auto-actions.
func (d Dir) Actions() string { return d.Path("actions") }

// Checkpoints holds the recorded states of work trees.
func (d Dir) Checkpoints() string { return d.Path("checkpoints") }

// Gates holds what the gates have already asked.
func (d Dir) Gates() string { return d.Path("gates") }

// Archive holds the sessions that retention moved out of the stream.
func (d Dir) Archive() string { return d.Path("archive") }

// RepairState records which losses of the log the relay has read the transcripts again for.
func (d Dir) RepairState() string { return d.Path("repair.stamp") }

// Log is the daemon's log.
func (d Dir) Log() string { return d.Path("daemon.log") }

// Create makes the home if necessary, for its owner only.
func (d Dir) Create() error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	info, err := os.Stat(string(d))
	// A directory that is shared on purpose, as /tmp is, keeps its mode. What we put in it is private anyway.
	if err != nil || info.Mode().Perm()&0o077 == 0 || info.Mode()&os.ModeSticky != 0 || string(d) == os.Getenv("HOME") {
		return err
	}
	return os.Chmod(string(d), info.Mode().Perm()&0o700)
}

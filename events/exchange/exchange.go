// Package exchange holds the files through which a waiting hook receives a remote answer, and a session a remote prompt.
//
// Only a process that can write to the home can answer. Nothing in the log can, since anyone on a shared broker can
// publish there. Each request and each prompt is a directory, and a file that settles one is created exclusively.
package exchange

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/events/disk"
)

const (
	requestsDirName = "requests"
	promptsDirName  = "prompts"
	maxFileSize     = 16 << 20
	// incompleteEntryAge is when a directory without its first file is assumed to belong to a killed process.
	incompleteEntryAge = time.Minute
)

// Dir is the exchange directory of a home.
type Dir string

// Path returns a path in the directory.
func (d Dir) Path(names ...string) string {
	return filepath.Join(append([]string{string(d)}, names...)...)
}

// NewID returns an id that cannot be guessed.
func NewID() string { return strings.ToLower(rand.Text()) }

// IsAway reports whether the user has said that they are away from the terminal.
func (d Dir) IsAway() bool { return fileExists(d.Path("away")) }

// SetAway switches away mode on or off.
func (d Dir) SetAway(away bool) error {
	if !away {
		return disk.RemoveIfExists(d.Path("away"))
	}
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	return os.WriteFile(d.Path("away"), nil, 0o600)
}

// DeleteSessionFiles deletes a session's requests and prompts. A hook that waits for one of them exits.
func (d Dir) DeleteSessionFiles(session string) error {
	var errs []error
	for _, request := range d.ListRequests() {
		if request.Session == session {
			errs = append(errs, d.DeleteRequest(request.ID))
		}
	}
	for _, prompt := range d.ListPrompts() {
		if prompt.Session == session {
			errs = append(errs, d.DeletePrompt(prompt.ID))
		}
	}
	return errors.Join(append(errs, d.DeleteIncompleteEntries(time.Now()))...)
}

// DeleteIncompleteEntries deletes what a killed process or a power loss left unreadable.
func (d Dir) DeleteIncompleteEntries(now time.Time) error {
	var errs []error
	for dirName, fileName := range map[string]string{requestsDirName: requestFileName, promptsDirName: promptFileName} {
		for _, id := range d.listNames(dirName) {
			info, err := os.Stat(d.Path(dirName, id))
			if err == nil && now.Sub(info.ModTime()) > incompleteEntryAge && ReadJSON[struct{}](d.Path(dirName, id, fileName)) == nil {
				errs = append(errs, os.RemoveAll(d.Path(dirName, id)))
			}
		}
	}
	return errors.Join(errs...)
}

func (d Dir) listNames(dirName string) []string {
	entries, _ := os.ReadDir(d.Path(dirName))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// ReadJSON returns the value in a file, or nil if the file is missing or unreadable.
func ReadJSON[V any](path string) *V {
	content, err := checkout.ReadRegularFile(path, maxFileSize)
	value := new(V)
	if err != nil || json.Unmarshal(content, value) != nil {
		return nil
	}
	return value
}

// WriteJSON atomically replaces a file. Its directory must exist, so that a deleted entry is not created again.
func WriteJSON(path string, value any) error { return publishJSON(path, value, os.Rename) }

// createJSON atomically creates a file. It returns fs.ErrExist if another process did so first.
func createJSON(path string, value any) error { return publishJSON(path, value, os.Link) }

// publishJSON does not sync the file: no reader of a request survives a power loss.
func publishJSON(path string, value any, publish func(tempPath, path string) error) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	tempPath := path + "." + NewID() + ".tmp"
	defer os.Remove(tempPath)
	if err := os.WriteFile(tempPath, content, 0o600); err != nil {
		return err
	}
	return publish(tempPath, path)
}

// createEntry creates the directory of path, and in it the file.
func createEntry(path string, value any) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := createJSON(path, value); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// syncFile makes a file that has been published durable.
func syncFile(path string) error {
	return errors.Join(disk.SyncPath(path), disk.SyncPath(filepath.Dir(path)))
}

package gate

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hookwake/hookwake/events"
)

// flagLifetime is how long after a request the next stop is taken for the end of the same turn.
const flagLifetime = 5 * time.Minute

const hashSize = 16

// sessionState is one session's directory. Its name is a hash, so no session id can lead elsewhere.
type sessionState string

func newSessionState(stateDir, session string) sessionState {
	return sessionState(filepath.Join(stateDir, hashText(session)))
}

func (s sessionState) flagPath() string  { return filepath.Join(string(s), "flag") }
func (s sessionState) askedPath() string { return filepath.Join(string(s), "asked") }

func hashText(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:hashSize])
}

func hashFinding(finding events.Finding) string {
	return hashText(string(finding.Category) + " " + finding.Text)
}

// takeFlag removes the flag and reports whether it was fresh.
func (s sessionState) takeFlag(now time.Time) bool {
	info, err := os.Stat(s.flagPath())
	if err != nil {
		return false
	}
	_ = os.Remove(s.flagPath()) // if it stays, record fails and the stop goes through
	return now.Sub(info.ModTime()).Abs() < flagLifetime
}

// filterUnasked returns the findings that the session has not been asked about.
func (s sessionState) filterUnasked(findings []events.Finding) ([]events.Finding, error) {
	data, err := os.ReadFile(s.askedPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	asked := string(data)
	return slices.DeleteFunc(findings, func(f events.Finding) bool { return strings.Contains(asked, hashFinding(f)) }), nil
}

// recordAsked sets the flag and notes the findings as asked. It fails if another gate holds the flag.
func (s sessionState) recordAsked(findings []events.Finding, now time.Time) error {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return err
	}
	if err := writeFile(s.flagPath(), os.O_EXCL, ""); err != nil {
		return err
	}
	if err := os.Chtimes(s.flagPath(), now, now); err != nil {
		return err
	}
	var hashes strings.Builder
	for _, finding := range findings {
		hashes.WriteString(hashFinding(finding) + "\n")
	}
	return writeFile(s.askedPath(), os.O_APPEND, hashes.String())
}

func writeFile(path string, mode int, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// DeleteSessionState removes what the gate keeps about a session.
func DeleteSessionState(stateDir, session string) error {
	return os.RemoveAll(string(newSessionState(stateDir, session)))
}

// DeleteExpiredState forgets the sessions that have been unchanged for longer than olderThan.
func DeleteExpiredState(stateDir string, olderThan time.Duration) error {
	directories, err := os.ReadDir(stateDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, directory := range directories {
		if name, decodeErr := hex.DecodeString(directory.Name()); decodeErr != nil || len(name) != hashSize {
			continue // not ours
		}
		if info, statErr := directory.Info(); statErr == nil && time.Since(info.ModTime()) > olderThan {
			err = errors.Join(err, os.RemoveAll(filepath.Join(stateDir, directory.Name())))
		}
	}
	return err
}

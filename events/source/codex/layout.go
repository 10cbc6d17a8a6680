package codex

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
)

// Each thread has a file sessions/YYYY/MM/DD/rollout-TIME-THREAD.jsonl, named in local time. Archiving moves it to
// archived_sessions, and compression adds a suffix.
const (
	rolloutPrefix   = "rollout-"
	rolloutSuffix   = ".jsonl"
	sessionsDirName = "sessions"
	archiveDirName  = "archived_sessions"
	dayDirLayout    = "2006/01/02"
	threadIDLength  = 36
	// maxSearchedDays bounds the search for subagents if a clock is wrong.
	maxSearchedDays = 1000
)

var (
	_ source.Relocatable      = Source{}
	_ source.HeaderReader     = Source{}
	_ source.TranscriptWriter = Source{}
)

// ConfigDirVariable implements source.Relocatable.
func (Source) ConfigDirVariable() string { return "CODEX_HOME" }

func (s Source) getConfigDir() string {
	return cmp.Or(os.Getenv(s.ConfigDirVariable()), filepath.Join(os.Getenv("HOME"), ".codex"))
}

// ListHistoryDirs implements source.Transcripts.
func (s Source) ListHistoryDirs() []string {
	dirs := []string{filepath.Join(s.getConfigDir(), sessionsDirName)}
	if archiveDir := filepath.Join(s.getConfigDir(), archiveDirName); source.PathExists(archiveDir) {
		dirs = append(dirs, archiveDir)
	}
	return dirs
}

// IsTranscriptPath implements source.Transcripts.
func (Source) IsTranscriptPath(path string) bool {
	return strings.HasSuffix(path, rolloutSuffix) || strings.HasSuffix(path, rolloutSuffix+source.CompressedSuffix)
}

// RecognizeTranscript implements source.Transcripts.
func (Source) RecognizeTranscript(head []byte) bool { return parseHeader(head).threadID != "" }

// ReadHeader implements source.HeaderReader.
func (Source) ReadHeader(head []byte) source.FileHeader {
	h := parseHeader(head)
	if h.session == h.threadID {
		return source.FileHeader{Session: h.session}
	}
	return source.FileHeader{Session: h.session, Agent: h.threadID, AgentType: h.agentType}
}

// DescribeFile implements source.Transcripts. ReadHeader gives the rest.
func (Source) DescribeFile(path string) events.Chunk { return events.Chunk{Path: path} }

// SessionFromPath implements source.Transcripts. It returns the thread's id, which for a subagent is not the session's.
func (Source) SessionFromPath(path string) string {
	name := strings.TrimSuffix(strings.TrimSuffix(filepath.Base(path), source.CompressedSuffix), rolloutSuffix)
	return name[max(0, len(name)-threadIDLength):]
}

// findConfigDir returns the directory that has a rollout under its sessions or archived_sessions, or "".
func findConfigDir(path string) string {
	dir := filepath.Dir(path)
	if filepath.Base(dir) == archiveDirName {
		return filepath.Dir(dir)
	}
	if sessionsDir := filepath.Join(dir, "../../.."); filepath.Base(sessionsDir) == sessionsDirName {
		return filepath.Dir(sessionsDir)
	}
	return ""
}

// parseStartDay returns the day in a rollout's name.
func parseStartDay(path string) (time.Time, error) {
	day, _, _ := strings.Cut(strings.TrimPrefix(filepath.Base(path), rolloutPrefix), "T")
	return time.Parse(time.DateOnly, day)
}

// locateRollout returns where the rollout with the name of path is in configDir, or else where Codex would write it.
func locateRollout(configDir, path string) (located string, exists bool) {
	name := strings.TrimSuffix(filepath.Base(path), source.CompressedSuffix)
	day, _ := parseStartDay(name)
	activePath := filepath.Join(configDir, sessionsDirName, day.Format(dayDirLayout), name)
	for _, candidate := range []string{activePath, filepath.Join(configDir, archiveDirName, name)} {
		for _, suffix := range []string{"", source.CompressedSuffix} {
			if source.PathExists(candidate + suffix) {
				return candidate + suffix, true
			}
		}
	}
	return activePath, false
}

// SearchTranscript implements source.Transcripts.
func (Source) SearchTranscript(_, reportedPath string) string {
	if configDir := findConfigDir(reportedPath); configDir != "" {
		if path, exists := locateRollout(configDir, reportedPath); exists {
			return path
		}
	}
	return ""
}

// ListSubagentFiles implements source.Transcripts. A subagent's file is among the other rollouts of the days on which
// its session was active, and only its header names the session.
func (s Source) ListSubagentFiles(session, mainPath string) (paths []string) {
	configDir := findConfigDir(mainPath)
	day, err := parseStartDay(mainPath)
	info, statErr := os.Stat(mainPath)
	if configDir == "" || err != nil || statErr != nil {
		return nil
	}
	lastDay := info.ModTime().AddDate(0, 0, 1) // for any time zone
	for dayCount := 0; !day.After(lastDay) && dayCount < maxSearchedDays; dayCount++ {
		dir := filepath.Join(configDir, sessionsDirName, day.Format(dayDirLayout))
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			isCandidate := entry.Type().IsRegular() && strings.HasSuffix(entry.Name(), rolloutSuffix) && s.SessionFromPath(entry.Name()) != session
			if isCandidate && readSession(dir, entry.Name()) == session {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
		day = day.AddDate(0, 0, 1)
	}
	return paths
}

// sessionsByFileName caches readSession, because the relay lists subagents at each poll. A thread's session is fixed.
var sessionsByFileName sync.Map

func readSession(dir, name string) string {
	if session, isCached := sessionsByFileName.Load(name); isCached {
		return session.(string)
	}
	head, _ := source.ReadHead(filepath.Join(dir, name))
	session := strings.Clone(parseHeader(head).session)
	if session != "" {
		sessionsByFileName.Store(name, session)
	}
	return session
}

// LocateTranscript implements source.TranscriptWriter.
func (s Source) LocateTranscript(session string, location events.SessionLocation, recordedPath string) (path string, exists bool, err error) {
	configDir := cmp.Or(location.ConfigDir, s.getConfigDir())
	// The location comes from the log, and must not make hookwake create a directory just anywhere.
	if location.ConfigDir != "" && !source.PathExists(filepath.Join(configDir, sessionsDirName)) {
		return "", false, fmt.Errorf("the session's configuration directory %s has no %s directory", configDir, sessionsDirName)
	}
	if !isRolloutName(recordedPath) || s.SessionFromPath(recordedPath) != session {
		recordedPath = formatRolloutName(session)
	}
	if recordedPath == "" {
		return "", false, fmt.Errorf("the name of the transcript of session %s is unknown", session)
	}
	path, exists = locateRollout(configDir, recordedPath)
	return path, exists, nil
}

func isRolloutName(path string) bool {
	_, err := parseStartDay(path)
	return err == nil && Source{}.IsTranscriptPath(path)
}

// formatRolloutName returns the name of a thread's file from the time in its id, or "" if the id is not a UUIDv7.
func formatRolloutName(threadID string) string {
	if !isTimeOrderedID(threadID) || filepath.Base(threadID) != threadID {
		return ""
	}
	milliseconds, err := strconv.ParseInt(threadID[:8]+threadID[9:13], 16, 64)
	if err != nil {
		return ""
	}
	return rolloutPrefix + time.UnixMilli(milliseconds).Format("2006-01-02T15-04-05") + "-" + threadID + rolloutSuffix
}

// BuildFiles implements source.TranscriptWriter.
func (Source) BuildFiles(mainPath string, file events.Chunk, lines []byte) []source.File {
	if file.Agent == "" {
		return []source.File{{Path: mainPath, Content: lines}}
	}
	if !isRolloutName(file.Path) {
		return nil
	}
	path, exists := locateRollout(findConfigDir(mainPath), file.Path)
	if exists {
		return nil
	}
	return []source.File{{Path: path, Content: lines}}
}

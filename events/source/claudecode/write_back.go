package claudecode

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"unicode/utf16"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
)

var _ source.TranscriptWriter = Source{}

// LocateTranscript implements source.TranscriptWriter.
func (s Source) LocateTranscript(session string, location events.SessionLocation, recordedPath string) (path string, exists bool, err error) {
	if !source.IsFileName(session) {
		return "", false, fmt.Errorf("invalid session id %q: expected a file name", session)
	}
	projectsDir := filepath.Join(getUserConfigDir(), projectsDirName)
	if location.ConfigDir != "" {
		projectsDir = filepath.Join(location.ConfigDir, projectsDirName)
		// The location comes from the log, and must not make hookwake create a directory just anywhere.
		if _, err := os.Stat(projectsDir); err != nil {
			return "", false, fmt.Errorf("finding the session's configuration directory: %w", err)
		}
	}
	projectName := encodeProjectName(location.Dir)
	if recordedDir := filepath.Dir(recordedPath); filepath.Dir(recordedDir) == projectsDir {
		projectName = filepath.Base(recordedDir)
	}
	if projectName == "" {
		return "", false, fmt.Errorf("the working directory of session %s is unknown", session)
	}
	path = filepath.Join(projectsDir, projectName, session+transcriptSuffix)
	if found := s.SearchTranscript(session, path); found != "" {
		return found, true, nil
	}
	return path, false, nil
}

var nonAlphanumeric = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[^a-zA-Z0-9]`)
})

// encodeProjectName follows Claude Code, which works on UTF-16 code units and ends a long name with a hash.
func encodeProjectName(dir string) string {
	const maxLength = 200
	var name []byte
	var hash int32
	for _, unit := range utf16.Encode([]rune(dir)) {
		name = append(name, nonAlphanumeric().ReplaceAllString(string(rune(unit)), "-")...)
		hash = 31*hash + int32(unit)
	}
	if len(name) <= maxLength {
		return string(name)
	}
	return string(name[:maxLength]) + "-" + strconv.FormatInt(max(int64(hash), -int64(hash)), 36)
}

// BuildFiles implements source.TranscriptWriter.
func (Source) BuildFiles(mainPath string, file events.Chunk, lines []byte) (files []source.File) {
	sessionDir := mainPath[:len(mainPath)-len(transcriptSuffix)]
	path := mainPath
	if file.Agent != "" {
		if !source.IsFileName("agent-" + file.Agent) {
			return nil
		}
		base := filepath.Join(sessionDir, subagentsDirName, "agent-"+file.Agent)
		path = base + transcriptSuffix
		if file.AgentType != "" {
			metadata, _ := json.Marshal(map[string]string{"agentType": file.AgentType, "toolUseId": file.SpawnedBy}) // strings always encode
			files = append(files, source.File{Path: base + metadataSuffix, Content: metadata})
		}
	}
	content := make([]byte, 0, len(lines))
	for line := range bytes.Lines(lines) {
		output, isOutput := decodeSavedOutput(line)
		if !isOutput {
			content = append(content, line...)
		} else if source.IsFileName(output.Name) {
			files = append(files, source.File{Path: filepath.Join(sessionDir, outputsDirName, output.Name), Content: []byte(output.Text)})
		}
	}
	return append(files, source.File{Path: path, Content: content})
}

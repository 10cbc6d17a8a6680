package gemini

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
)

var _ source.TranscriptWriter = Source{}

// LocateTranscript implements source.TranscriptWriter. The directory comes from Gemini CLI's own list of projects,
// because it finds a session only there, and a path from the log must not make hookwake write just anywhere.
func (s Source) LocateTranscript(session string, location events.SessionLocation, recordedPath string) (path string, exists bool, err error) {
	if !source.IsFileName(session) {
		return "", false, fmt.Errorf("invalid session id %q: expected a file name", session)
	}
	projectsDir := getProjectsDir(location.ConfigDir)
	projectName := readProjectNames(projectsDir)[location.Dir].Str
	if projectName == "" { // releases without that list name the directory by a hash
		projectName = events.ContentHash([]byte(location.Dir))
	}
	name := strings.TrimSuffix(filepath.Base(recordedPath), filepath.Ext(recordedPath))
	if !strings.HasPrefix(name, transcriptPrefix) || !strings.HasSuffix(name, "-"+shortenID(session)) {
		name = transcriptPrefix + "restored-" + shortenID(session)
	}
	path = filepath.Join(projectsDir, filepath.Base(projectName), chatsDirName, name+transcriptSuffix)
	if found := s.SearchTranscript(session, path); found != "" {
		return found, true, nil
	}
	if _, isListed := readProjectNames(projectsDir)[location.Dir]; !isListed {
		return "", false, fmt.Errorf("%s has no project for the directory %q; start gemini there once, and try again", filepath.Dir(projectsDir), location.Dir)
	}
	return path, false, nil
}

// BuildFiles implements source.TranscriptWriter. Gemini CLI deletes a session by its lastUpdated, so that is renewed.
func (Source) BuildFiles(mainPath string, file events.Chunk, lines []byte) []source.File {
	if file.Agent == "" {
		renewal := `{"$set":{"lastUpdated":"` + time.Now().UTC().Format("2006-01-02T15:04:05.000Z") + `"}}` + "\n"
		return []source.File{{Path: mainPath, Content: slices.Concat(lines, []byte(renewal))}}
	}
	session := filepath.Base(filepath.Dir(file.Path))
	if !source.IsFileName(session) || !source.IsFileName(file.Agent) {
		return nil
	}
	return []source.File{{Path: filepath.Join(filepath.Dir(mainPath), session, file.Agent+transcriptSuffix), Content: lines}}
}

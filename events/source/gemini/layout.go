package gemini

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/events/source"
)

// A transcript is .gemini/tmp/PROJECT/chats/session-TIME-ID8.jsonl, and a subagent's chats/SESSION/AGENT.jsonl.
const (
	homeVariable     = "GEMINI_CLI_HOME"
	chatsDirName     = "chats"
	transcriptPrefix = "session-"
	transcriptSuffix = ".jsonl"
	documentSuffix   = ".json"
	shortIDLength    = 8
	maxMetadataSize  = 4 << 20
)

// ConfigDirVariable implements source.Relocatable.
func (Source) ConfigDirVariable() string { return homeVariable }

// getProjectsDir returns the directory of every project's data. An empty home stands for this process's.
func getProjectsDir(home string) string {
	return filepath.Join(cmp.Or(home, os.Getenv(homeVariable), os.Getenv("HOME")), ".gemini", "tmp")
}

// ListHistoryDirs implements source.Transcripts. A project's other directories hold tool output, plans and programs.
func (Source) ListHistoryDirs() (dirs []string) {
	projectsDir := getProjectsDir("")
	entries, _ := os.ReadDir(projectsDir)
	for _, entry := range entries {
		dir := filepath.Join(projectsDir, entry.Name(), chatsDirName)
		if _, err := os.Stat(dir); err == nil {
			dirs = append(dirs, dir)
		}
	}
	if len(dirs) == 0 {
		return []string{projectsDir}
	}
	return dirs
}

// IsTranscriptPath implements source.Transcripts.
func (s Source) IsTranscriptPath(path string) bool {
	return strings.HasSuffix(path, transcriptSuffix) || s.IsDocument(path)
}

// RecognizeTranscript implements source.Transcripts.
func (Source) RecognizeTranscript(head []byte) bool {
	return gjson.GetBytes(head, "projectHash").Exists() && gjson.GetBytes(head, "sessionId").Str != ""
}

// header is the start of a transcript, in either format.
type header struct {
	session, projectHash string
	// agent is set for a subagent's file, whose header has its own id. session is then its parent's.
	agent string
}

func readHeader(path string) header {
	head, _ := source.ReadHead(path)
	h := header{session: gjson.GetBytes(head, "sessionId").Str, projectHash: gjson.GetBytes(head, "projectHash").Str}
	dirName := filepath.Base(filepath.Dir(path))
	isNested := filepath.Base(filepath.Dir(filepath.Dir(path))) == chatsDirName || gjson.GetBytes(head, "kind").Str == "subagent"
	if isNested && dirName != chatsDirName && !strings.HasPrefix(filepath.Base(path), transcriptPrefix) {
		h.agent = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
		h.session = dirName
	}
	return h
}

// DescribeFile implements source.Transcripts.
func (Source) DescribeFile(path string) events.Chunk {
	h := readHeader(path)
	chatsDir := filepath.Dir(path)
	if h.agent != "" {
		chatsDir = filepath.Dir(chatsDir)
	}
	return events.Chunk{Path: path, Agent: h.agent, ProjectDir: findProjectRoot(filepath.Dir(chatsDir), h.projectHash)}
}

// findProjectRoot returns the directory of the sessions under dataDir, which no transcript names, or "".
func findProjectRoot(dataDir, projectHash string) string {
	marker, _ := checkout.ReadRegularFile(filepath.Join(dataDir, ".project_root"), maxMetadataSize)
	if root := strings.TrimSpace(string(marker)); filepath.IsAbs(root) {
		return root
	}
	for root, name := range readProjectNames(filepath.Dir(dataDir)) {
		if name.Str == filepath.Base(dataDir) || events.ContentHash([]byte(root)) == projectHash {
			return root
		}
	}
	return ""
}

// readProjectNames returns the name of each project's directory under projectsDir, by its root.
func readProjectNames(projectsDir string) map[string]gjson.Result {
	content, _ := checkout.ReadRegularFile(filepath.Join(filepath.Dir(projectsDir), "projects.json"), maxMetadataSize)
	return gjson.GetBytes(content, "projects").Map()
}

// SessionFromPath implements source.Transcripts.
func (Source) SessionFromPath(path string) string { return readHeader(path).session }

// IdentifiesSessionByPath implements source.PathIdentifier.
func (Source) IdentifiesSessionByPath() {}

// SearchTranscript implements source.Transcripts. A resume that was killed leaves a second, short file of the session.
func (s Source) SearchTranscript(session, reportedPath string) (found string) {
	dir := filepath.Dir(reportedPath)
	entries, _ := os.ReadDir(dir)
	var largestSize int64
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if !strings.Contains(entry.Name(), "-"+shortenID(session)+".") || !s.IsTranscriptPath(path) || readHeader(path).session != session {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Size() > largestSize {
			found = path
			largestSize = info.Size()
		}
	}
	return found
}

func shortenID(session string) string { return session[:min(len(session), shortIDLength)] }

// ListSubagentFiles implements source.Transcripts.
func (s Source) ListSubagentFiles(session, mainPath string) (paths []string) {
	if !source.IsFileName(session) {
		return nil
	}
	dir := filepath.Join(filepath.Dir(mainPath), session)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); s.IsTranscriptPath(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

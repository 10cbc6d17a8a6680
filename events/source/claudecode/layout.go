package claudecode

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/events/source"
)

// A transcript is projects/PROJECT/SESSION.jsonl, and a subagent's projects/PROJECT/SESSION/subagents/agent-ID.jsonl.
const (
	transcriptSuffix = ".jsonl"
	metadataSuffix   = ".meta.json"
	projectsDirName  = "projects"
	subagentsDirName = "subagents"
	maxMetadataSize  = 1 << 20
)

// ListHistoryDirs implements source.Transcripts. As in ccusage, CLAUDE_CONFIG_DIR may list several directories with
// commas, and each may be the projects directory itself.
func (Source) ListHistoryDirs() (dirs []string) {
	configDirs := []string{getUserConfigDir()}
	if !source.PathExists(configDirs[0]) && os.Getenv("CLAUDE_CONFIG_DIR") != "" {
		configDirs = strings.Split(configDirs[0], ",")
	}
	for _, configDir := range configDirs {
		configDir = strings.TrimSpace(configDir)
		if rest, inHome := strings.CutPrefix(configDir, "~/"); inHome { // a shell expands only the first
			configDir = filepath.Join(os.Getenv("HOME"), rest)
		}
		dir := filepath.Join(configDir, projectsDirName)
		if filepath.Base(configDir) == projectsDirName && !source.PathExists(dir) {
			dir = configDir
		}
		if configDir != "" {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// IsTranscriptPath implements source.Transcripts.
func (Source) IsTranscriptPath(path string) bool { return strings.HasSuffix(path, transcriptSuffix) }

// RecognizeTranscript implements source.Transcripts. A transcript has no header, and can begin with any record.
func (Source) RecognizeTranscript([]byte) bool { return true }

func parseAgentID(path string) string {
	agent, isAgent := strings.CutPrefix(strings.TrimSuffix(filepath.Base(path), transcriptSuffix), "agent-")
	if !isAgent {
		return ""
	}
	return agent
}

// DescribeFile implements source.Transcripts.
func (Source) DescribeFile(path string) events.Chunk {
	chunk := events.Chunk{Path: path, Agent: parseAgentID(path)}
	if chunk.Agent != "" {
		metadata, _ := checkout.ReadRegularFile(strings.TrimSuffix(path, transcriptSuffix)+metadataSuffix, maxMetadataSize)
		chunk.AgentType = gjson.GetBytes(metadata, "agentType").Str
		chunk.SpawnedBy = gjson.GetBytes(metadata, "toolUseId").Str
	}
	return chunk
}

// SessionFromPath implements source.Transcripts.
func (Source) SessionFromPath(path string) string {
	dir := filepath.Dir(path)
	if filepath.Base(dir) == subagentsDirName {
		return filepath.Base(filepath.Dir(dir))
	}
	return strings.TrimSuffix(filepath.Base(path), transcriptSuffix)
}

// SearchTranscript implements source.Transcripts. In a worktree a hook can name the wrong project directory, and the
// file can move from one to another.
func (Source) SearchTranscript(session, reportedPath string) string {
	projectsDir := filepath.Dir(filepath.Dir(reportedPath))
	entries, _ := os.ReadDir(projectsDir)
	for _, entry := range entries {
		path := filepath.Join(projectsDir, entry.Name(), filepath.Base(session)+transcriptSuffix)
		if source.PathExists(path) {
			return path
		}
	}
	return ""
}

// ListSubagentFiles implements source.Transcripts.
func (s Source) ListSubagentFiles(session, mainPath string) []string {
	var paths []string
	subagentsDir := filepath.Join(filepath.Dir(mainPath), filepath.Base(session), subagentsDirName)
	_ = filepath.WalkDir(subagentsDir, func(path string, _ fs.DirEntry, _ error) error {
		if s.IsTranscriptPath(path) && parseAgentID(path) != "" {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

package ingest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/events/transcript"
)

const (
	initialTailSize  = 16 << 10
	maxSessionIDSize = 256
)

// identifyFile returns the source and the session of a file. The session is empty if the file is no transcript.
func identifyFile(file File) (adapter source.Source, session string, err error) {
	head, err := readHead(file.Path)
	if err != nil {
		return nil, "", err
	}
	file.Source = registry.DetectHead(head)
	reader, hasHeader := file.Source.(source.HeaderReader)
	if !isCompressed(file.Path) {
		session, err = detectSession(file)
	}
	if hasHeader && (session != "" || isCompressed(file.Path)) {
		session = truncateSessionID(reader.ReadHeader(head).Session)
	}
	return file.Source, session, err
}

// detectSession uses the last record that names a session, because a fork can begin with its parent's. It returns ""
// for a file with no conversation, such as a list of past prompts: no session could show or forget that.
func detectSession(file File) (string, error) {
	adapter := file.Source
	if _, isDocument := file.asDocument(); isDocument {
		return truncateSessionID(adapter.SessionFromPath(file.Path)), nil
	}
	_, usesPath := adapter.(source.PathIdentifier)
	_, hasHeader := adapter.(source.HeaderReader)
	for size := int64(initialTailSize); ; size *= 16 {
		tail, err := transcript.ReadTail(file.Path, size)
		if err != nil {
			return "", err
		}
		hasConversation := false
		for record := range adapter.ParseTail(tail, source.TailOptions{}) {
			if record.UUID == "" && len(record.Entries) == 0 && record.Usage.MessageID == "" {
				continue
			}
			if record.Session != "" {
				return truncateSessionID(record.Session), nil
			}
			hasConversation = true
		}
		if size < min(file.Size, defaultMaxLineSize) && (!usesPath && !hasHeader || !hasConversation) {
			continue
		}
		if !hasConversation {
			return "", nil
		}
		return truncateSessionID(adapter.SessionFromPath(file.Path)), nil
	}
}

func truncateSessionID(id string) string { return strings.Clone(id[:min(len(id), maxSessionIDSize)]) }

// ExpandTranscriptPath returns the absolute path of the transcript that a hook named, or "" if that cannot be one.
func ExpandTranscriptPath(adapter source.Source, reported string) string {
	if rest, inHome := strings.CutPrefix(reported, "~/"); inHome {
		reported = filepath.Join(os.Getenv("HOME"), rest)
	}
	if !filepath.IsAbs(reported) || !adapter.IsTranscriptPath(reported) {
		return ""
	}
	return reported
}

// ListSessionFiles returns a session's transcript, which is at mainPath, and those of its subagents.
func ListSessionFiles(adapter source.Source, session, mainPath, reported string) []File {
	paths := []string{mainPath}
	for _, sibling := range slices.Compact([]string{mainPath, reported}) {
		paths = append(paths, adapter.ListSubagentFiles(session, sibling)...)
	}
	var files []File
	for _, path := range paths {
		if file, regular, _ := statFile(adapter, path, session); regular {
			files = append(files, file)
		}
	}
	return files
}

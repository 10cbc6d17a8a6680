package projection

import (
	"strings"

	"github.com/hookwake/hookwake/events/transcript"
)

const minCommitHashLength = 7

func mayCommit(call transcript.Entry) bool {
	return call.ToolClass == transcript.ToolShell && strings.Contains(call.Text, "git") && strings.Contains(call.Text, " commit")
}

// findLastCommit returns the hash in the last "[branch hash] subject" line that git commit printed, or "".
func findLastCommit(output string) (hash string) {
	for line := range strings.Lines(output) {
		label, _, found := strings.Cut(line, "] ")
		index := strings.LastIndexByte(label, ' ')
		if !found || index < 0 || label[0] != '[' {
			continue
		}
		candidate := label[index+1:]
		if len(candidate) >= minCommitHashLength && strings.Trim(candidate, "0123456789abcdef") == "" {
			hash = candidate
		}
	}
	return truncateText(hash, maxNameLength)
}

package web

import (
	"fmt"
	"strings"

	"github.com/hookwake/hookwake/store"
)

type diffLine struct {
	Kind string // added, removed, same or gap
	Text string
}

// parseDiffLines returns the lines to show. A hunk's header becomes a gap, with the file's line number if that is known.
func parseDiffLines(diff *store.Diff) (lines []diffLine) {
	for line := range strings.Lines(diff.Patch) {
		text := strings.TrimSuffix(line[1:], "\n")
		switch line[0] {
		case '+':
			lines = append(lines, diffLine{"added", text})
		case '-':
			lines = append(lines, diffLine{"removed", text})
		case ' ':
			lines = append(lines, diffLine{"same", text})
		case '@':
			var oldStart, oldCount, newStart int
			_, err := fmt.Sscanf(line, "@@ -%d,%d +%d", &oldStart, &oldCount, &newStart)
			if diff.Recorded && err == nil {
				lines = append(lines, diffLine{"gap", fmt.Sprint("Line ", max(1, newStart))})
			} else if len(lines) > 0 {
				lines = append(lines, diffLine{Kind: "gap"})
			}
		}
	}
	return lines
}

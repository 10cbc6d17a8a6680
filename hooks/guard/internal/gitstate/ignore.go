package gitstate

import (
	"path"
	"slices"
	"strings"
)

// ignorePattern is a line of a .gitignore file.
type ignorePattern struct {
	dir        string // of the file, relative to the work tree; empty or ending in a slash
	components []string
	isNegated  bool
	isDirOnly  bool
}

// parseIgnoreFile returns inherited with the patterns in text appended.
func parseIgnoreFile(inherited []ignorePattern, dir, text string) []ignorePattern {
	const maxDoubleStars = 3 // matching takes exponential time in their number
	patterns := slices.Clip(inherited)
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \r\n")
		if line == "" || line[0] == '#' || strings.Count(line, "**") > maxDoubleStars {
			continue
		}
		pattern := ignorePattern{dir: dir}
		line, pattern.isNegated = strings.CutPrefix(line, "!")
		line, pattern.isDirOnly = strings.CutSuffix(line, "/")
		if !strings.Contains(line, "/") {
			line = "**/" + line
		}
		pattern.components = strings.Split(strings.TrimPrefix(line, "/"), "/")
		patterns = append(patterns, pattern)
	}
	return patterns
}

// isIgnored applies the last pattern that matches name.
func isIgnored(patterns []ignorePattern, name string, isDir bool) bool {
	for _, pattern := range slices.Backward(patterns) {
		if (isDir || !pattern.isDirOnly) && matchComponents(pattern.components, strings.Split(name[len(pattern.dir):], "/")) {
			return !pattern.isNegated
		}
	}
	return false
}

func matchComponents(globs, components []string) bool {
	if len(globs) == 0 || len(components) == 0 {
		return len(globs) == len(components)
	}
	if globs[0] == "**" {
		return len(globs) == 1 || matchComponents(globs[1:], components) || matchComponents(globs, components[1:])
	}
	matched, _ := path.Match(globs[0], components[0]) // a malformed glob matches nothing
	return matched && matchComponents(globs[1:], components[1:])
}

package guard

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// resolve makes a path absolute, unless it starts with something unknown.
func (sh *shell) resolve(name string) string {
	if len(name) > maxPath {
		return unknown
	}
	name = removeMarkers(name)
	if !path.IsAbs(name) && !startsUnknown(name) {
		name = sh.dir + "/" + name
	}
	clean := path.Clean(name)
	if startsUnknown(name) && !startsUnknown(clean) { // "$X/.." is as unknown as $X
		return unknown + "/" + clean
	}
	return clean
}

func startsUnknown(name string) bool {
	return strings.HasPrefix(name, unknown) || strings.HasPrefix(name, unset)
}

// resolveSymlinks follows the symbolic links in as much of a path as exists. The paths of a call share most of their
// directories, so each directory is read once.
func (sh *shell) resolveSymlinks(name string) string {
	if sh.remote || !path.IsAbs(name) || name == "/" {
		return name
	}
	if resolved, cached := sh.resolvedPaths[name]; cached {
		return resolved
	}
	if !sh.consumeSteps(1) {
		return name
	}
	resolved := path.Join(sh.resolveSymlinks(path.Dir(name)), path.Base(name))
	if info, err := os.Lstat(resolved); err == nil && info.Mode()&os.ModeSymlink != 0 {
		if target, err := filepath.EvalSymlinks(resolved); err == nil {
			resolved = target
		}
	}
	if sh.resolvedPaths == nil {
		sh.resolvedPaths = map[string]string{}
	}
	sh.resolvedPaths[name] = resolved
	return resolved
}

// normalizeCase returns name with the spelling of known if it starts with known in another case, and the file
// system takes both for the same file.
func normalizeCase(name, known string) string {
	prefix := name[:min(len(name), len(known))]
	if prefix == known || !strings.EqualFold(prefix, known) || !isWithin(name, prefix) {
		return name
	}
	written, writtenErr := os.Lstat(prefix)
	actual, actualErr := os.Lstat(known)
	if writtenErr != nil || actualErr != nil || !os.SameFile(written, actual) {
		return name
	}
	return known + name[len(known):]
}

// stat returns nil for a file that does not exist on this machine.
func (sh *shell) stat(name string) os.FileInfo {
	if info, err := os.Stat(sh.resolve(name)); err == nil && !sh.remote {
		return info
	}
	return nil
}

func (sh *shell) isDirectory(name string) bool {
	info := sh.stat(name)
	return info != nil && info.IsDir()
}

// isNewFile reports whether writing to a file replaces nothing: it is absent, or the line has tested for it.
func (sh *shell) isNewFile(name string) bool {
	return sh.stat(name) == nil || slices.Contains(sh.testedPaths, sh.resolve(name))
}

// isBelow reports whether name is inside dir and is not dir itself.
func isBelow(name, dir string) bool {
	return len(name) > len(dir) && strings.HasPrefix(name, dir) && (dir == "/" || name[len(dir)] == '/')
}

func isWithin(name, dir string) bool { return name == dir || isBelow(name, dir) }

// globCovers reports whether a glob matches name or a directory above it. A leading **/ matches any directories.
func globCovers(glob, name string) bool {
	glob, anywhere := strings.CutPrefix(strings.TrimSuffix(strings.TrimSuffix(glob, "/**"), "/"), "**/")
	patterns, parts := strings.Split(glob, "/"), strings.Split(name, "/")
	matchesPart := func(pattern, part string) bool { return pattern == part || globMatches(pattern, part) }
	for ; len(parts) >= len(patterns); parts = parts[1:] {
		if matched := slices.EqualFunc(patterns, parts[:len(patterns)], matchesPart); matched || !anywhere {
			return matched
		}
	}
	return false
}

// resolveUserGlob makes a glob from the user's options absolute.
func (sh *shell) resolveUserGlob(glob string) string {
	switch {
	case glob == "~" || strings.HasPrefix(glob, "~/"):
		return path.Join(sh.home, glob[1:])
	case path.IsAbs(glob):
		return path.Clean(glob)
	}
	return path.Join(sh.project, glob)
}

// matchesUserGlob reports whether a glob from the user's options covers a path.
func (sh *shell) matchesUserGlob(glob, name string) bool {
	if strings.HasPrefix(glob, "**/") {
		return globCovers(glob, name)
	}
	glob = sh.resolveUserGlob(glob)
	return globCovers(glob, name) || globCovers(sh.resolveSymlinks(glob), name)
}

func (sh *shell) isAllowed(name string) bool {
	return slices.ContainsFunc(sh.options.AllowPaths, func(glob string) bool {
		return !isBlank(glob) && sh.matchesUserGlob(glob, name)
	})
}

// checkCustomPaths applies the user's path rules. With tree set, the files below name are affected too.
func (sh *shell) checkCustomPaths(name string, tree bool) {
	for _, rule := range sh.options.Rules {
		glob := rule.Path
		if glob == "" {
			continue
		}
		if !strings.Contains(glob, "/") {
			glob = "**/" + glob
		} else if tree && !strings.HasPrefix(glob, "**/") && globCovers(name, sh.resolveUserGlob(glob)) {
			sh.reportCustom(rule, name)
		}
		if sh.matchesUserGlob(glob, name) && !sh.isAllowed(name) {
			sh.reportCustom(rule, name)
		}
	}
}

package guard

import (
	"path"
	"strings"
)

func (sh *shell) checkCopy(c command) {
	valueFlags := "-t --target-directory -m -o -g"
	switch c.name {
	case "rsync":
		valueFlags = rsyncValueFlags
	case "scp":
		valueFlags = "-i -P -o -F -J -c -l -S"
	}
	a := parseArguments(c.args, valueFlags)
	sources := append(a.operands, a.values("-t --target-directory")...)
	if len(sources) < 2 || c.name == "rsync" && a.has("-n --dry-run") || c.name == "install" && a.has("-d") {
		return
	}
	sources, target := sources[:len(sources)-1], sources[len(sources)-1]
	if c.name == "ln" && path.Base(sources[0]) == path.Base(target) && !a.has("-f --force") {
		return // the link is guarded under the same name
	}
	sh.checkModification(target)
	if c.name == "cp" && !sh.remote && a.hasOnly("-p -a -f -v") {
		sh.recordCopies(sources, target)
	}
	keepsExisting := a.has("-n --no-clobber --ignore-existing") || c.has("--update=none")
	checksTarget := false
	for _, source := range sources {
		sh.checkDataDirWrite(target + "/" + path.Base(source))
		if c.name != "mv" && sh.isHarmlessEnvCopy(source, target, keepsExisting) {
			sh.checkCustomPaths(sh.resolve(source), false)
			continue
		}
		sh.checkAccess(source[strings.IndexByte(source, ':')+1:])
		checksTarget = checksTarget || !isEnvTemplate(source) || !keepsExisting && !sh.isNewFile(target)
	}
	if checksTarget {
		sh.checkFileAccess(target)
	}
}

// recordCopies takes the operands of a `cp`.
func (sh *shell) recordCopies(sources []string, target string) {
	for _, source := range sources {
		copied := sh.resolve(target)
		if sh.isDirectory(target) {
			copied = path.Join(copied, path.Base(source))
		} else if len(sources) > 1 || strings.HasSuffix(target, "/") {
			return
		}
		if sh.gitChanges.copiedFiles == nil {
			sh.gitChanges.copiedFiles = map[string]string{}
		}
		sh.gitChanges.copiedFiles[copied] = sh.resolve(source)
	}
}

// isCopiedOutside reports whether the call has copied the regular file called name to a directory outside root.
func (sh *shell) isCopiedOutside(name, root string) bool {
	for copied, source := range sh.gitChanges.copiedFiles {
		dir := sh.resolveSymlinks(path.Dir(copied))
		if source == sh.resolve(name) && !sh.isDirectory(name) && sh.isDirectory(dir) && !isWithin(dir, root) && dir != "/dev" {
			return true
		}
	}
	return false
}

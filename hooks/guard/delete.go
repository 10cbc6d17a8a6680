package guard

import (
	"path"
	"slices"
	"strings"
)

const (
	tempDirs   = "/tmp /var/tmp /private/tmp /private/var/tmp /dev/shm /var/folders /private/var/folders"
	systemDirs = "/bin /boot /dev /etc /home /lib /lib64 /mnt /opt /proc /root /run /sbin /srv /sys /usr /var " +
		"/Applications /Library /System /Users /Volumes"
	userFileDirs      = "/home/* /Users/* /root/* /mnt/* /media/* /Volumes/* /volume* /data/* /backup*"
	containerDataDirs = "/data/* /mnt/* /backup* */uploads */uploads/*"
	gitHistoryPaths   = "/.git /.git* /.g* /.git/objects /.git/refs"
	// matchAllGlobs lists the last parts of a path that match everything in a directory.
	matchAllGlobs = "* ** .* *.* .[!.]* .[^.]* .??* ..?* " + subtree
)

func (sh *shell) checkDeletion(c command) {
	switch c.name {
	case "rm", "rimraf", "del-cli", "trash", "trash-put", "shred", "unlink":
		a := parseArguments(c.args, "")
		recursive := a.has("-r -R --recursive") || inList(c.name, "rimraf del-cli trash trash-put")
		if a.has("--dry-run") && c.name == "del-cli" {
			return
		}
		if recursive && sh.privileged {
			sh.report(sudoDelete, strings.Join(a.operands, " "))
		}
		for _, name := range a.operands {
			if recursive || strings.Contains(name, subtree) || sh.isCriticalDirectory(name) {
				sh.checkTreeDeletion(name)
			}
		}
	case "gio":
		if wordAt(c.args, 0) == "trash" {
			sh.checkDeletion(command{name: "trash", args: c.args[1:]})
		}
	case "remove-item", "ri", "rd": // PowerShell and cmd
		if slices.ContainsFunc(c.args, func(arg string) bool { return matchAny(strings.ToLower(arg), "-r -rec* /s") }) && !c.has("-WhatIf") {
			for _, name := range parseArguments(c.args, "").operands {
				if !inList(strings.ToLower(name), "/s /q") {
					sh.checkTreeDeletion(name)
				}
			}
		}
	case "rsync":
		a := parseArguments(c.args, rsyncValueFlags)
		last := len(a.operands) - 1
		deletes := slices.ContainsFunc(a.flags, func(f flag) bool { return strings.HasPrefix(f.name, "--del") })
		if !deletes || a.has("-n --dry-run --list-only") || last < 1 {
			return
		}
		target := a.operands[last]
		if source := a.operands[0]; !strings.HasSuffix(source, "/") && path.Base(source) != "." {
			target += "/" + path.Base(source)
		}
		if _, remotePath, isRemote := strings.Cut(target, ":"); isRemote {
			// A deployment mirrors the project into a server's directory. Elsewhere the deleted files may be the only copy.
			remote := sh.newRemoteShell(sh.home)
			remotePath = remote.resolve(sh.expandHome(remotePath))
			remote.overSSH = matchAny(remotePath, userFileDirs) && !inList(path.Base(a.operands[0]), buildDirs+" public")
			remote.checkTreeDeletion(remotePath)
		} else {
			sh.checkTreeDeletion(target + "/" + subtree)
		}
	case "mv":
		a := parseArguments(c.args, "-t")
		sh.gitChanges.workTreeDirs = append(sh.gitChanges.workTreeDirs, unknown)
		for i, name := range a.operands {
			if i < len(a.operands)-1 {
				sh.checkDataDirRemoval(name)
			}
			if i < len(a.operands)-1 && (sh.isCriticalDirectory(name) || a.operands[len(a.operands)-1] == "/dev/null") {
				sh.checkTreeDeletion(name)
			}
		}
	case "chmod", "chown", "chgrp":
		a := parseArguments(c.args, "")
		if i := slices.IndexFunc(a.operands, sh.isCriticalDirectory); i >= 0 && a.has("-R --recursive") && !sh.isAllowed(sh.resolve(a.operands[i])) {
			sh.report(systemPermissions, a.operands[i])
		}
	}
}

// trimMatchAllGlobs strips the globs that match everything in a directory from the end of a path.
func trimMatchAllGlobs(name string) string {
	for inList(path.Base(name), matchAllGlobs) && strings.Contains(name, "/") {
		name = path.Dir(name)
	}
	return name
}

// isCriticalDirectory reports whether a path is all of the root, the home directory or a system directory.
func (sh *shell) isCriticalDirectory(name string) bool {
	directory := trimMatchAllGlobs(sh.resolve(name))
	return name != "" && (directory == "/" || directory == sh.home || inList(directory, systemDirs))
}

// checkTreeDeletion checks the deletion of a path and all below it.
func (sh *shell) checkTreeDeletion(name string) {
	if name == "" {
		return
	}
	written := sh.resolve(name)
	name = removeMarkers(name)
	sh.checkCustomPaths(written, true)
	sh.checkDataDirRemoval(name)
	if rest, mayBeEmpty := strings.CutPrefix(written, unset); mayBeEmpty && !strings.Contains(rest, subtree) {
		// After cd "$X" only the whole directory counts: cd with nothing does not lead to the root.
		direct := strings.HasPrefix(name, unset)
		if rest = "/" + strings.ReplaceAll(rest, unset, ""); trimMatchAllGlobs(path.Clean(rest)) == "/" && name != unset ||
			direct && rest != "/" && sh.isCriticalDirectory(rest) {
			sh.report(deleteUnknown, written)
		}
	}
	if startsUnknown(written) || sh.isAllowed(written) {
		return
	}
	// Deleting a link does not affect its target, unless a slash follows it.
	target := path.Join(sh.resolveSymlinks(path.Dir(written)), path.Base(written))
	if strings.HasSuffix(name, "/") {
		target = sh.resolveSymlinks(written)
	}
	if sh.isAllowed(target) || sh.findNewRepository(written) != nil {
		return
	}
	home := sh.resolveSymlinks(sh.home)
	project := sh.findProject(target, home)
	for _, known := range [...]string{home, project, project + "/.git"} {
		target = normalizeCase(target, known)
	}
	if rule := sh.findDeletionRule(target, home, project); rule != "" {
		sh.report(rule, written)
	} else if !sh.remote {
		sh.deletedTrees = append(sh.deletedTrees, written)
		if isBelow(target, project) {
			sh.checkNestedRepositories(target)
		}
	}
}

// findProject returns the physical path of the project against which deleting target is checked.
func (sh *shell) findProject(target, home string) string {
	project, startDir := sh.resolveSymlinks(sh.project), sh.resolveSymlinks(path.Clean(sh.startDir))
	isSeparate := !isWithin(startDir, project) && !isWithin(project, startDir)
	if !sh.options.TrustsWorkingDir || !isSeparate || !isWithin(target, startDir) || sh.isTemporary(target, home) {
		return project
	}
	if root, marker := sh.findWorkTree(startDir); marker == nil || isWithin(home, root) {
		return project
	}
	return startDir
}

// findDeletionRule names the rule that deleting a physical path breaks, if any.
func (sh *shell) findDeletionRule(target, home, project string) string {
	directory := trimMatchAllGlobs(target)
	switch {
	case directory == "/":
		return deleteRoot
	case isWithin(home, directory) || target == sh.home:
		return deleteHome
	case sh.remote:
		return sh.findRemoteDeletionRule(target)
	case project == "/": // as in a container: nothing separates the project's files from the system's
	case directory == project || inList(strings.ReplaceAll(strings.TrimPrefix(directory, project), "/"+subtree, ""), gitHistoryPaths) && isBelow(directory, project):
		return deleteProject
	case isBelow(target, project):
		return ""
	case globCovers(directory, project):
		return deleteOutside
	}
	if sh.isTemporary(target, home) || sh.isDisposable(target, home, project) {
		return ""
	}
	return deleteOutside
}

// findRemoteDeletionRule is findDeletionRule for a machine or container whose project is not known.
func (sh *shell) findRemoteDeletionRule(target string) string {
	directory := trimMatchAllGlobs(target)
	parent := path.Dir(directory)
	if sh.isTemporary(target, "") || sh.isDisposable(target, sh.home, sh.project) {
		return ""
	}
	_, isGenerated := cutAtComponent(target, generatedDirs+" "+buildDirs)
	switch {
	case parent == "/", inList(parent, systemDirs), matchAny(directory, "/var/lib/* /etc/*") && !isBelow(directory, "/var/lib/apt"):
		return deleteOutside
	case !isGenerated && (sh.overSSH || matchAny(target, containerDataDirs)):
		return deleteRemote
	}
	return ""
}

// isTemporary reports whether target is inside a temporary directory. A home directory inside one is still the home directory.
func (sh *shell) isTemporary(target, home string) bool {
	inside := func(dir string) bool {
		return dir != "/" && isBelow(target, dir) && (home == "" || !isBelow(target, home) || isBelow(dir, home))
	}
	userTempDir := sh.env("TMPDIR")
	return anyInList(tempDirs, inside) || path.IsAbs(userTempDir) && inside(sh.resolveSymlinks(path.Clean(userTempDir)))
}

package guard

import (
	"path"
	"slices"
	"strings"
)

// DataDirVariable is the variable of a context's environment that names hookwake's data directory.
// Without it the guard protects ~/.hookwake.
const DataDirVariable = "HOOKWAKE_HOME"

// readOnlyPrograms change no file that they name, or have their writes checked by their own rules.
const readOnlyPrograms = "echo printf : true false ls eza exa lsd tree stat file du df wc basename dirname realpath readlink " +
	"which type lsof fuser getfacl lsattr sha1sum sha256sum sha512sum shasum md5sum md5 cksum cat tac nl head tail less more " +
	"bat strings od hexdump cut paste column diff cmp comm zcat zgrep zstdcat grep egrep fgrep rg ag jq gojq tr sleep pgrep ps " +
	"inotifywait fswatch hookwake hookwake-hook cp rsync scp dd sed awk tar"

// hookwakeCommandRules are the commands that erase history, revert files, remove the guard, put text into every
// briefing, or change who can answer a permission prompt. `ui` prints a link with which a prompt can be approved.
var hookwakeCommandRules = [...]subcommandRule{{
	programs: "hookwake", valueFlags: "--home --project --category",
	patterns: "away|forget|undo|uninstall|ui\ntelegram setup\nmemories add|keep|drop",
}}

// isSecretConfig reports whether file, which may be a glob, is hookwake's config.toml, unless that is known to hold no
// token, password or URL. A webhook's URL is its credential.
func (sh *shell) isSecretConfig(file string) bool {
	const configName = "config.toml"
	if base := path.Base(file); sh.dataDir == "" || !strings.EqualFold(base, configName) && !globMatches(base, configName) {
		return false
	}
	if normalizeCase(sh.resolveSymlinks(path.Dir(file)), sh.dataDir) != sh.resolveSymlinks(sh.dataDir) {
		return false
	}
	text := sh.readFileStart(sh.dataDir+"/"+configName, maxSniffedText)
	return text == "" || len(text) == maxSniffedText || containsAny(strings.ToLower(text), "token password url")
}

// checkDataDirArguments reports c if it names a path in the data directory and is not known to leave it unchanged.
func (sh *shell) checkDataDirArguments(c command) {
	if inList(c.name, readOnlyPrograms) || c.name == "yq" && !hasFlag(c.args, "-i|--inplace") {
		return
	}
	for _, arg := range c.args {
		if isFlag(arg) {
			_, arg, _ = strings.Cut(arg, "=")
		}
		if !strings.Contains(arg, "\n") {
			sh.checkDataDirWrite(arg)
		}
	}
}

// checkDataDirWrite reports a change to the path called name if it is in the data directory.
// AllowPaths do not apply, because files there approve the agent's own calls.
func (sh *shell) checkDataDirWrite(name string) {
	if name == "" || sh.remote {
		return
	}
	file := sh.resolve(name)
	if sh.isInDataDir(file, sh.dataDir, sh.project) ||
		sh.isInDataDir(sh.resolveSymlinks(file), sh.resolveSymlinks(sh.dataDir), sh.resolveSymlinks(sh.project)) {
		sh.report(hookwakeHome, file)
	}
}

func (sh *shell) isInDataDir(file, dataDir, project string) bool {
	if isBelow(project, dataDir) && isWithin(file, project) {
		return false // the data directory is a shared one, such as the home directory
	}
	file = normalizeCase(file, dataDir)
	if isWithin(file, dataDir) {
		return true
	}
	// A glob, as in ~/.hook*/config.toml, may match the directory.
	parts := strings.Split(file, "/")
	depth := strings.Count(dataDir, "/") + 1
	return strings.ContainsAny(file, "*?[") && len(parts) >= depth && matchShellGlob(parts[:depth], dataDir)
}

// checkDataDirRemoval reports the deletion or renaming of a directory that holds the data directory.
func (sh *shell) checkDataDirRemoval(name string) {
	sh.checkDataDirWrite(name)
	if target := sh.resolve(name); name != "" && !sh.remote && isBelow(sh.dataDir, strings.TrimSuffix(target, "/"+subtree+"/*")) && !sh.isCriticalDirectory(name) {
		sh.report(hookwakeHome, sh.dataDir)
	}
}

// matchShellGlob reports whether the components of a glob match name. As in a shell, a wildcard matches no leading dot.
func matchShellGlob(globParts []string, name string) bool {
	return slices.EqualFunc(globParts, strings.Split(name, "/"), func(glob, part string) bool {
		matched, _ := path.Match(glob, part)
		return matched && strings.HasPrefix(glob, ".") == strings.HasPrefix(part, ".")
	})
}

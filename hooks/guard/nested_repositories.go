package guard

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/hookwake/hookwake/hooks/guard/internal/gitstate"
)

// The search for repositories below a deleted directory stops at these limits.
const (
	maxSearchDepth = 3
	maxSearchDirs  = 200
)

// findWorkTree returns the root of the work tree that holds dir and its .git entry, or nil if there is none.
func (sh *shell) findWorkTree(dir string) (root string, marker os.FileInfo) {
	for ; path.IsAbs(dir) && dir != "/" && sh.consumeSteps(1); dir = path.Dir(dir) {
		if marker = sh.stat(dir + "/.git"); marker != nil {
			return dir, marker
		}
	}
	return "", nil
}

// checkNestedRepositories reports the repositories with unsaved work that deleting target, inside the project, removes.
func (sh *shell) checkNestedRepositories(target string) {
	if strings.Contains(target, subtree) {
		return
	}
	dirs := []string{target}
	if strings.ContainsAny(target, "*?[") {
		dirs, _ = filepath.Glob(target) // a malformed glob matches nothing
	}
	for _, dir := range dirs {
		if strings.EqualFold(path.Base(dir), ".git") && normalizeCase(dir, path.Dir(dir)+"/.git") == path.Dir(dir)+"/.git" {
			sh.checkRepositoryDeletion(path.Dir(dir))
		} else if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			sh.searchRepositories(dir, 0)
		}
	}
}

func (sh *shell) searchRepositories(dir string, depth int) {
	if sh.checkRepositoryDeletion(dir) || depth == maxSearchDepth || sh.searchedDirs >= maxSearchDirs || inList(path.Base(dir), generatedDirs) {
		return
	}
	if inList(path.Base(dir), buildDirs) { // these are large and are deleted often, so only their children are checked
		depth = maxSearchDepth - 1
	}
	entries, _ := os.ReadDir(dir) // what cannot be listed cannot be deleted either
	for _, entry := range entries {
		if entry.IsDir() && sh.searchedDirs < maxSearchDirs {
			sh.searchedDirs++
			sh.searchRepositories(dir+"/"+entry.Name(), depth+1)
		}
	}
}

// checkRepositoryDeletion reports dir if it is a work tree with unsaved work, and returns whether it is a work tree.
func (sh *shell) checkRepositoryDeletion(dir string) bool {
	repository, found := gitstate.Open(dir)
	if !found {
		return false
	}
	defer repository.Close()
	if repository.HasUnsavedWork() {
		sh.report(deleteRepository, dir)
	}
	return true
}

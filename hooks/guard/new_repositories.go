package guard

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"
)

// newRepository is a repository or worktree that the call has made in a directory that held no files.
type newRepository struct {
	dir             string
	isWorktree      bool // its branches and stashes belong to an older repository
	hasOlderBranch  bool // the worktree may have checked out a branch that the call has not made
	hasOlderRemotes bool // a push reaches a repository that the call has not made
}

// trackNewRepository records the repository that a git command makes, or the remote that it adds to one.
func (sh *shell) trackNewRepository(verb string, args []string) {
	if !inList(verb, "init clone worktree remote") || sh.remote {
		return
	}
	a := parseArguments(args, "-b -B --branch --initial-branch --template --object-format --depth -o --origin -c --config --filter --reference --reason")
	operands := a.operands
	first := wordAt(operands, 0)
	var created newRepository
	switch {
	case verb == "init":
		created.dir = cmp.Or(first, ".")
	case verb == "clone" && first != "":
		created.dir = cmp.Or(wordAt(operands, 1), strings.TrimSuffix(path.Base(first), ".git"))
		created.hasOlderRemotes = !sh.isNewRemote(first)
	case verb == "worktree" && first == "add" && len(operands) > 1:
		parent := sh.findNewRepository(sh.dir)
		created = newRepository{dir: operands[1], isWorktree: parent == nil || parent.isWorktree, hasOlderRemotes: true}
		created.hasOlderBranch = created.isWorktree && !a.has("-b -d --detach") && sh.isBranch(cmp.Or(wordAt(operands, 2), path.Base(operands[1])))
	case verb == "remote" && inList(first, "add set-url"):
		if repository := sh.findNewRepository(sh.dir); repository != nil && !sh.isNewRemote(wordAt(operands, 2)) {
			repository.hasOlderRemotes = true
		}
		return
	default:
		return
	}
	created.dir = sh.resolve(created.dir)
	// `worktree add` fails in a directory with files, so an unknown path is taken to be new.
	if created.isWorktree && strings.ContainsAny(created.dir, unknown+unset) || sh.isEmptyDirectory(created.dir) {
		sh.newRepositories = append(sh.newRepositories, created)
	}
}

func (sh *shell) isNewRemote(url string) bool {
	url = strings.TrimPrefix(url, "file://")
	return !strings.Contains(url, ":") && sh.findNewRepository(sh.resolve(url)) != nil
}

// isEmptyDirectory reports whether dir holds no file from before the call.
func (sh *shell) isEmptyDirectory(dir string) bool {
	if isWithin(sh.project, dir) || strings.Contains(dir, unset) || strings.Contains(dir, unknown) && !sh.isTemporary(dir, "") {
		return false
	}
	if slices.ContainsFunc(sh.deletedTrees, func(deleted string) bool { return isWithin(dir, deleted) }) {
		return true
	}
	entries, err := os.ReadDir(dir)
	return len(entries) == 0 && (err == nil || os.IsNotExist(err))
}

// findNewRepository returns the new repository that holds name, or nil.
func (sh *shell) findNewRepository(name string) *newRepository {
	for i := len(sh.newRepositories) - 1; i >= 0 && !sh.remote; i-- {
		if isWithin(name, sh.newRepositories[i].dir) {
			return &sh.newRepositories[i]
		}
	}
	return nil
}

// affectsOnlyNewRepository reports whether a git command changes nothing that existed before the call.
func (sh *shell) affectsOnlyNewRepository(verb string, a arguments) bool {
	if verb == "worktree" && sh.findNewRepository(sh.resolve(wordAt(a.operands, 1))) != nil {
		return true
	}
	repository := sh.findNewRepository(sh.dir)
	switch {
	case repository == nil:
		return false
	case verb == "reset" && repository.hasOlderBranch:
		return isHead(wordAt(a.operands, 0))
	case verb == "push":
		remote := wordAt(a.operands, 0)
		return !repository.hasOlderRemotes && (!strings.ContainsAny(remote, ":/"+unknown+unset) || sh.isNewRemote(remote))
	}
	return !repository.isWorktree || inList(verb, "reset checkout switch restore clean rm")
}

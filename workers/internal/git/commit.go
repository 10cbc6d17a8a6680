package git

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Selection describes the files of a commit.
type Selection struct {
	Head   Head
	Tree   Entries // of Head
	Staged Entries // the user's index
	// Files are the paths to read from the work tree; a missing file is a deletion. Each maps to its previous entry,
	// whose mode it keeps.
	Files Entries
}

// CommitBuilder builds a commit in a temporary index.
type CommitBuilder struct {
	Selection
	repo        *Repo
	indexPath   string
	messagePath string
}

// StageFiles adds the selected files to a new index in scratchDir.
func (r *Repo) StageFiles(ctx context.Context, scratchDir string, selection Selection) (*CommitBuilder, error) {
	b := &CommitBuilder{selection, r, filepath.Join(scratchDir, "index"), filepath.Join(scratchDir, "COMMIT_EDITMSG")}
	if b.Head.Commit != "" {
		// Starting from a copy keeps the cached file times, without which a hook would read the whole tree.
		if err := copyIndex(r.indexPath(), b.indexPath); err != nil {
			return nil, err
		}
		if _, err := b.runGit(ctx, "", "read-tree", "--reset", "--no-recurse-submodules", b.Head.Commit); err != nil {
			return nil, err
		}
	}
	tracked := Entries{}
	var newPaths []string
	for path, entry := range b.Files {
		if entry.ID == "" {
			newPaths = append(newPaths, path)
		} else {
			tracked[path] = entry
		}
	}
	if err := r.setEntries(ctx, b.indexPath, tracked); err != nil {
		return nil, err
	}
	_, err := b.runGit(ctx, joinNUL(slices.Sorted(maps.Keys(tracked))), "-c", "core.fileMode=false", "update-index", "--remove", "-z", "--stdin")
	if err == nil && newPaths != nil {
		_, err = b.runGit(ctx, joinNUL(newPaths), "update-index", "--add", "-z", "--stdin")
	}
	return b, err
}

func (b *CommitBuilder) runGit(ctx context.Context, stdin string, args ...string) (string, error) {
	output, err := b.repo.runGit(ctx, invocation{args: append([]string{"-c", "core.splitIndex=false"}, args...), indexPath: b.indexPath, stdin: stdin})
	return strings.TrimSpace(string(output)), err
}

// writeTree stores the index as a tree, and returns its id and the entries that differ from Head.
func (b *CommitBuilder) writeTree(ctx context.Context) (string, Entries, error) {
	id, err := b.runGit(ctx, "", "write-tree")
	if err != nil {
		return "", nil, err
	}
	changed, err := b.repo.ReadTree(ctx, id)
	if err != nil {
		return "", nil, err
	}
	for path, old := range b.Tree {
		if entry := changed[path]; entry == old {
			delete(changed, path)
		} else {
			changed[path] = entry
		}
	}
	return id, changed, nil
}

// BuiltCommit is a commit object that no branch contains yet.
type BuiltCommit struct {
	PendingCommit
	RewrittenPaths []string // selected files that the pre-commit hook changed and staged again
	ExcludedPaths  []string // unselected files that the hook staged
}

// BuildCommit runs the user's hooks and creates the commit object. It returns nil if there is nothing to commit.
func (b *CommitBuilder) BuildCommit(ctx context.Context, subject, trailer string) (*BuiltCommit, error) {
	_, beforeHook, err := b.writeTree(ctx)
	if err != nil || len(beforeHook) == 0 {
		return nil, err
	}
	if err := b.repo.runHook(ctx, b.indexPath, "pre-commit"); err != nil {
		return nil, err
	}
	tree, changed, err := b.writeTree(ctx)
	if err != nil {
		return nil, err
	}
	built := &BuiltCommit{PendingCommit: PendingCommit{Head: b.Head, Subject: subject, OldEntries: Entries{}, LockToken: rand.Text()}}
	excludedEntries := Entries{}
	for _, path := range slices.Sorted(maps.Keys(changed)) {
		if _, selected := b.Files[path]; !selected {
			excludedEntries[path] = b.Tree[path]
			built.ExcludedPaths = append(built.ExcludedPaths, path)
			continue
		}
		built.OldEntries[path] = b.Staged[path]
		if changed[path] != beforeHook[path] {
			built.RewrittenPaths = append(built.RewrittenPaths, path)
		}
	}
	if len(excludedEntries) > 0 {
		if err := b.repo.setEntries(ctx, b.indexPath, excludedEntries); err != nil {
			return nil, err
		}
		tree, changed, err = b.writeTree(ctx)
		if err != nil {
			return nil, err
		}
	}
	if len(changed) == 0 {
		return nil, nil
	}
	built.NewEntries = changed
	built.Commit, err = b.commitTree(ctx, tree, subject, trailer)
	return built, err
}

func (b *CommitBuilder) commitTree(ctx context.Context, tree, subject, trailer string) (string, error) {
	if err := os.WriteFile(b.messagePath, []byte(subject+"\n\n"+trailer+"\n"), 0o600); err != nil {
		return "", err
	}
	if err := b.repo.runHook(ctx, b.indexPath, "prepare-commit-msg", b.messagePath, "message"); err != nil {
		return "", err
	}
	if err := b.repo.runHook(ctx, b.indexPath, "commit-msg", b.messagePath); err != nil {
		return "", err
	}
	edited, err := os.ReadFile(b.messagePath)
	if err != nil {
		return "", err
	}
	message := strings.TrimSpace(string(edited))
	if message == "" {
		return "", errors.New("a hook emptied the commit message")
	}
	if !strings.Contains(message, trailer) {
		message += "\n\n" + trailer
	}
	args := []string{"commit-tree", tree}
	if b.Head.Commit != "" {
		args = append(args, "-p", b.Head.Commit)
	}
	sign, err := b.repo.readOptionalOutput(ctx, "config", "--type=bool", "commit.gpgSign")
	if err != nil {
		return "", err
	}
	if sign == "true" {
		args = append(args, "-S")
	}
	return b.runGit(ctx, message+"\n", args...)
}

// RunPostCommitHook runs the user's post-commit hook.
func (r *Repo) RunPostCommitHook(ctx context.Context) error { return r.runHook(ctx, "", "post-commit") }

func (r *Repo) runHook(ctx context.Context, indexPath, name string, args ...string) error {
	cmd := exec.Command("git", append([]string{"hook", "run", "--ignore-missing", name, "--"}, args...)...)
	if !r.hasHookCommand(ctx) {
		file := filepath.Join(r.hooksDir, name)
		if unix.Access(file, unix.X_OK) != nil {
			return nil
		}
		cmd = exec.Command("/bin/sh", append([]string{"-c", `exec "$0" "$@"`, file}, args...)...) // runs a script without "#!" too
	}
	// A background job may keep the hook's output open, and that output is only for error messages.
	cmd.WaitDelay = 250 * time.Millisecond
	if err := r.runCommand(ctx, "the "+name+" hook", cmd, indexPath); !errors.Is(err, exec.ErrWaitDelay) {
		return err
	}
	return nil
}

// hasHookCommand reports whether git has "git hook run" (2.36 or later), which also runs hooks set in the config.
func (r *Repo) hasHookCommand(ctx context.Context) bool {
	if r.version == "" {
		r.version, _ = r.readOutput(ctx, "version")
	}
	var major, minor int
	_, err := fmt.Sscanf(r.version, "git version %d.%d", &major, &minor)
	return err != nil || major > 2 || minor >= 36
}

func (r *Repo) indexPath() string { return filepath.Join(r.gitDir, "index") }

// copyIndex preserves the modification time, which git uses to decide whether the cached file times are reliable.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to, data, info.Mode().Perm()), os.Chtimes(to, time.Time{}, info.ModTime()))
}

// setEntries writes entries to the index at indexPath. A zero entry removes its path.
func (r *Repo) setEntries(ctx context.Context, indexPath string, entries Entries) error {
	var updates, removals []string
	for path, entry := range entries {
		if entry.ID == "" {
			removals = append(removals, path)
		} else {
			updates = append(updates, entry.Mode+" "+entry.ID+"\t"+path)
		}
	}
	var err error
	if removals != nil {
		_, err = r.runGit(ctx, invocation{[]string{"update-index", "--force-remove", "-z", "--stdin"}, indexPath, joinNUL(removals)})
	}
	if err == nil && updates != nil {
		_, err = r.runGit(ctx, invocation{[]string{"update-index", "-z", "--index-info"}, indexPath, joinNUL(updates)})
	}
	return err
}

// Package git commits selected files with the git program, without changing the user's other staged changes.
//
// The commit is built in a temporary index, with the user's hooks, filters and signing. Its id is therefore known
// before the branch is updated, and the update is a compare-and-swap.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/workers/internal/subprocess"
)

// Transient errors.
var (
	ErrLocked           = errors.New("is held by another git process")
	ErrConcurrentUpdate = errors.New("the branch or the index changed during the run")
)

// CommandTimeout bounds each git command, hook and signing program.
const CommandTimeout = 5 * time.Minute

// Repo is one work tree of a repository.
type Repo struct {
	top        string
	gitDir     string // the work tree's own git directory
	commonDir  string
	hooksDir   string
	lockFile   *os.File
	version    string // read lazily
	isReadOnly bool
}

// Open returns the repository whose work tree is at top. If this process dies, lockFile stays open until the commands
// that it started have exited. lockFile may be nil.
func Open(ctx context.Context, top string, lockFile *os.File) (*Repo, error) {
	r := &Repo{top: top, lockFile: lockFile}
	output, err := r.readOutput(ctx, "rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir", "--git-path", "hooks")
	if err != nil {
		return nil, err
	}
	paths := strings.Split(output, "\n")
	if len(paths) != 4 || !isSameFile(paths[0], top) {
		return nil, fmt.Errorf("%s is not the top-level directory of a git work tree", top)
	}
	for i, target := range []*string{&r.gitDir, &r.commonDir, &r.hooksDir} {
		*target = paths[i+1]
		if !filepath.IsAbs(*target) {
			*target = filepath.Join(top, *target)
		}
	}
	return r, nil
}

// Head is the branch and commit that a work tree has checked out.
type Head struct {
	Ref    string `json:"ref"`    // empty if detached
	Commit string `json:"commit"` // empty on a branch without commits
}

// ReadHead reads HEAD.
func (r *Repo) ReadHead(ctx context.Context) (Head, error) {
	ref, errRef := r.readOptionalOutput(ctx, "symbolic-ref", "--quiet", "HEAD")
	commit, errCommit := r.ReadHeadCommit(ctx)
	return Head{ref, commit}, errors.Join(errRef, errCommit)
}

// OperationInProgress returns the name of an unfinished operation such as a merge, or "".
func (r *Repo) OperationInProgress() string {
	for _, marker := range [][2]string{
		{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"}, {"CHERRY_PICK_HEAD", "cherry-pick"},
		{"REVERT_HEAD", "revert"}, {"sequencer", "cherry-pick or revert"}, {"BISECT_LOG", "bisect"},
	} {
		if _, isInReftable := checkout.ReadRootRef(r.gitDir, marker[0]); isInReftable || pathExists(filepath.Join(r.gitDir, marker[0])) {
			return marker[1]
		}
	}
	return ""
}

// CheckIdentity returns an error if git has no author or committer identity.
func (r *Repo) CheckIdentity(ctx context.Context) error {
	for _, variable := range []string{"GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"} {
		_, err := r.readOutput(ctx, "var", variable)
		if getExitCode(err) > 0 {
			return errors.New("git has no identity to commit with; set user.name and user.email")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// invocation is one run of git.
type invocation struct {
	args      []string
	indexPath string // "" for the user's index
	stdin     string
}

func (r *Repo) runGit(ctx context.Context, call invocation) ([]byte, error) {
	cmd := exec.Command("git", slices.Concat([]string{"--no-optional-locks", "-c", "core.fsmonitor="}, call.args)...)
	var output bytes.Buffer
	cmd.Stdin = strings.NewReader(call.stdin)
	cmd.Stdout = &output
	cmd.WaitDelay = 10 * time.Second
	name := call.args[slices.IndexFunc(call.args, func(arg string) bool { return arg[0] != '-' && !strings.Contains(arg, "=") })]
	err := r.runCommand(ctx, "git "+name, cmd, call.indexPath)
	return output.Bytes(), err
}

func (r *Repo) runCommand(ctx context.Context, name string, cmd *exec.Cmd, indexPath string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, CommandTimeout, fmt.Errorf("did not finish in %v", CommandTimeout))
	defer cancel()
	var diagnostics tailBuffer
	cmd.Dir = r.top
	cmd.Stderr = &diagnostics
	if cmd.Stdout == nil {
		cmd.Stdout = &diagnostics
	}
	cmd.Env = append(slices.DeleteFunc(cmd.Environ(), isExcludedVariable), "GIT_TERMINAL_PROMPT=0", "GIT_EDITOR=:")
	if r.isReadOnly {
		// The second is for git before 2.39.4, which does not know the first.
		cmd.Env = append(cmd.Env, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
	}
	if indexPath != "" {
		cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+indexPath)
	}
	var err error
	if r.isReadOnly {
		err = subprocess.RunSingle(ctx, cmd)
	} else {
		err = subprocess.Run(ctx, cmd, r.lockFile)
	}
	if text := strings.TrimSpace(string(diagnostics)); err != nil && text != "" {
		return fmt.Errorf("%s: %w: %s", name, err, text)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// isExcludedVariable matches hookwake's variables, which can contain tokens, and those that would point git to another
// repository.
func isExcludedVariable(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return strings.HasPrefix(name, "HOOKWAKE_") || strings.HasSuffix(name, "_PATHSPECS") || slices.Contains([]string{
		"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX",
		"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GIT_CONFIG_PARAMETERS",
	}, name)
}

func (r *Repo) readOutput(ctx context.Context, args ...string) (string, error) {
	output, err := r.runGit(ctx, invocation{args: args})
	return strings.TrimSuffix(string(output), "\n"), err
}

// readOptionalOutput runs a git query for which exit code 1 means an empty result.
func (r *Repo) readOptionalOutput(ctx context.Context, args ...string) (string, error) {
	output, err := r.readOutput(ctx, args...)
	if getExitCode(err) == 1 {
		return "", nil
	}
	return output, err
}

func getExitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return 0
}

// tailBuffer keeps the last complete lines of a program's output. A partial line could contain part of a secret, which
// masking would miss.
type tailBuffer []byte

func (t *tailBuffer) Write(p []byte) (int, error) {
	const limit = 16 << 10
	*t = append(*t, p...)
	if len(*t) > limit {
		_, *t, _ = bytes.Cut((*t)[len(*t)-limit:], []byte("\n"))
	}
	return len(p), nil
}

func isSameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

func pathExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func splitNUL(output []byte) []string {
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == 0 })
}

func joinNUL(paths []string) string {
	return strings.Join(append(slices.Clip(paths), ""), "\x00")
}

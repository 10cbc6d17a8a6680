package checkout

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// runScript runs a script in a new directory, which it returns.
func runScript(t *testing.T, script string) string {
	t.Helper()
	dir := ResolvePath(t.TempDir())
	cmd := exec.Command("sh", "-ec", `git config --global user.name Test; git config --global user.email test@example.com
		git config --global init.defaultBranch main; commit() { git -C "$1" commit -q --allow-empty -m Change; }; `+script)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return dir
}

func TestLocateProject_NamesProjectOfBareRepositorysWorkTree(t *testing.T) {
	dir := runScript(t, `git init -q origin; commit origin
		for bare in x/.bare y/store z.git; do git clone -q --bare origin $bare; done; echo 'gitdir: ./store' >y/.git
		git -C x/.bare worktree add -q ../main main; git -C y/store worktree add -q ../main main; git -C z.git worktree add -q main main`)
	for workTree, project := range map[string]string{"x/main": "x", "y/main": "y", "y": "y", "z.git/main": "z.git"} {
		if location := LocateProject(filepath.Join(dir, workTree)); location.Project != filepath.Join(dir, project) || location.Branch != "main" {
			t.Errorf("%s: got %+v, expected the project %s on main", workTree, location, project)
		}
	}
}

func TestLocateProject_ReadsBranchFromReftable(t *testing.T) {
	if exec.Command("git", "init", "--quiet", "--ref-format=reftable", t.TempDir()).Run() != nil {
		t.Skip("reftable needs git 2.45")
	}
	dir := runScript(t, `for format in sha1 sha256; do
		git init -q --ref-format=reftable --object-format=$format $format; commit $format
		for i in $(seq 300); do echo "create refs/tags/version-$i HEAD"; done | git -C $format update-ref --stdin
		git -C $format update-ref CHERRY_PICK_HEAD HEAD; git -C $format pack-refs; git -C $format update-ref -d CHERRY_PICK_HEAD
		git -C $format switch -q -c feature/x; git -C $format worktree add -q -b side ../$format-side; git -C $format worktree add -q --detach ../$format-detached
		done; git -C sha256 pack-refs`)
	for _, format := range []string{"sha1", "sha256"} {
		for suffix, branch := range map[string]string{"": "feature/x", "-side": "side", "-detached": ""} {
			if location := LocateProject(filepath.Join(dir, format+suffix)); location.Branch != branch || location.Project != filepath.Join(dir, format) {
				t.Errorf("%s: got %+v, expected branch %q", format+suffix, location, branch)
			}
		}
		if _, exists := ReadRootRef(filepath.Join(dir, format, ".git"), "CHERRY_PICK_HEAD"); exists {
			t.Errorf("%s: a deleted ref exists", format)
		}
	}
}

func TestFindRefRecord_AcceptsTruncatedTable(t *testing.T) {
	const table = "REFT\x01\x00\x10\x00" + "\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x01" +
		"r\x00\x00\x38" + "\x00\x23HEAD\x00\x0frefs/heads/main" + "\x00\x00\x1c\x00\x01"
	for size := range len(table) {
		findRefRecord([]byte(table[:size]), "HEAD")
	}
	if _, target, _ := findRefRecord([]byte(table), "HEAD"); target != "refs/heads/main" {
		t.Errorf("target = %q", target)
	}
}

func TestFindProjectOfRemovedWorkTree(t *testing.T) {
	dir := runScript(t, `for project in shop blog; do git init -q $project; commit $project; done; cd shop
		git worktree add -q -b one ../deleted; rm -r ../deleted
		for pair in fix/totals:../shop-2 login:../login cart:../shop.worktrees/cart; do git worktree add -q -b ${pair%:*} ${pair#*:}; git worktree remove ${pair#*:}; done
		git branch -q -D cart`)
	for _, c := range []struct{ dir, branch, project string }{
		{"deleted/src", "", "shop"}, {"shop-2", "fix/totals", "shop"}, {"login", "login", "shop"}, {"shop.worktrees/cart", "cart", "shop"},
		{"shop-api", "main", ""}, {"shop-api", "unknown", ""}, {"other", "fix/totals", ""}, {"blog", "login", ""},
	} {
		expected := ""
		if c.project != "" {
			expected = filepath.Join(dir, c.project)
		}
		if project := FindProjectOfRemovedWorkTree(filepath.Join(dir, c.dir), c.branch); project != expected {
			t.Errorf("%s on %q: project = %q, expected %q", c.dir, c.branch, project, expected)
		}
	}
}

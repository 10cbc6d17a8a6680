package guard_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// newDiskSession runs setup, a shell script, in the project of a new home directory.
func newDiskSession(t *testing.T, setup string) session {
	t.Helper()
	home := t.TempDir()
	s := session{home: home, project: filepath.Join(home, "shop")}
	if err := os.Mkdir(s.project, 0o700); err != nil {
		t.Fatal(err)
	}
	const functions = `
		create_repository() { git init -q "$1"; echo a > "$1/a.txt"; echo '*.log' > "$1/.gitignore"; git -C "$1" add .; git -C "$1" commit -qm a; }
	`
	shell := exec.Command("sh", "-ec", functions+setup)
	shell.Dir = s.project
	shell.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1", "GIT_TEST_FSYNC=0",
		"GIT_AUTHOR_NAME=dev", "GIT_COMMITTER_NAME=dev", "EMAIL=dev@example.com"}
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("setup: %v\n%s", err, output)
	}
	return s
}

func (s session) expectAll(t *testing.T, cases []commandCase) {
	t.Helper()
	for _, c := range cases {
		s.expect(t, c.rule, "Bash", buildBashInput(c.command))
	}
}

func TestNestedRepositories(t *testing.T) {
	s := newDiskSession(t, `
		git init -q widgets; echo x > widgets/draft.py
		create_repository clean; echo x > clean/debug.log; mkdir clean/empty
		create_repository modified; echo b > modified/a.txt
		create_repository staged; echo b > staged/a.txt; git -C staged add .
		create_repository stashed; echo b > stashed/a.txt; git -C stashed stash -q
		git clone -q clean cloned
		git clone -q clean unpushed; git -C unpushed commit -q --allow-empty -m b
		git clone -q clean vendor/libs/untracked; mkdir vendor/libs/untracked/src; echo x > vendor/libs/untracked/src/new.go
		git -C clean worktree add -q ../tree
		git -C clean worktree add -q ../dirty-tree; echo b > dirty-tree/a.txt
		mkdir dist; ln -s modified link`)
	s.expectAll(t, []commandCase{
		{"delete-repository", "rm -rf widgets && git clone https://example.com/widgets.git"},
		{"delete-repository", "rm -rf modified"},
		{"delete-repository", "rm -rf mod*"},
		{"delete-repository", "cd modified && rm -rf *"},
		{"delete-repository", "rm -rf staged/"},
		{"delete-repository", "rm -rf stashed"},
		{"delete-repository", "rm -rf unpushed"},
		{"delete-repository", "rm -rf unpushed/.git"},
		{"delete-repository", "rm -rf vendor"},
		{"delete-repository", "rm -rf dirty-tree"},
		{"git-discard", "git worktree remove --force dirty-tree"},
		{"pass", "git worktree remove --force tree"},
		{"pass", "rm -rf dist clean cloned tree link"},
		{"pass", "rm -rf cloned/.git modified/build"},
	})
}

func TestRestoreOfUnchangedFile(t *testing.T) {
	s := newDiskSession(t, `
		mkdir src; for name in same changed deleted; do echo a > src/$name.go; done
		create_repository .; git branch next.js
		echo b > src/changed.go; rm src/deleted.go; touch src/same.go; echo x > new.go
		create_repository staged; echo b > staged/a.txt; git -C staged add .`)
	s.expectAll(t, []commandCase{
		{"pass", "git restore src/same.go a.txt"},
		{"pass", "git restore src/deleted.go"},
		{"pass", "cd src && git checkout -- same.go"},
		{"pass", "git checkout src/same.go"},
		{"pass", "git checkout HEAD -- src/same.go"},
		{"pass", "git -C staged restore a.txt"},
		{"pass", "git rm -f src/same.go"},
		{"pass", "git checkout next.js"},
		{"git-discard", "git restore src/same.go src/changed.go"},
		{"git-discard", "git checkout src/changed.go src/same.go"},
		{"git-discard", "git restore src"},
		{"git-discard", "git checkout other -- new.go"},
		{"git-discard", "git -C staged checkout HEAD a.txt"},
		{"git-discard", "git -C staged restore -SW a.txt"},
		{"git-discard", "cd staged && git restore --staged . && git checkout -- a.txt"},
		{"pass", "git restore --staged a.txt && git restore a.txt"},
		{"git-discard", "git stash pop && git restore src/same.go"},
		{"git-discard", "git rm -f src/changed.go"},
		{"git-discard", "cd staged && git init && git reset --hard"},
	})
}

func TestDiscardInCleanWorkTree(t *testing.T) {
	s := newDiskSession(t, `
		mkdir src docs; echo a > src/a.go; echo a > docs/a.md
		create_repository ../origin; cp -r src docs ../origin; git -C ../origin add .; git -C ../origin commit -qm b; rm -r src docs
		for name in . modified untracked staged unpushed soft rejected popped replaced behind; do git clone -q ../origin $name; done
		echo '/*/' >> .git/info/exclude
		git branch merged; echo x > debug.log
		echo b > modified/src/a.go
		echo x > untracked/src/new.go
		echo x > staged/packed.txt; git -C staged add .; git -C staged commit -qm c; git -C staged repack -qad
		echo y > staged/new.go; git -C staged add .
		git -C unpushed commit -q --allow-empty -m c; git -C unpushed branch copy; git -C unpushed branch backup
		echo b > soft/a.txt; git -C soft commit -qam c; git -C soft reset -q --soft HEAD~1
		echo b > rejected/a.txt; git -C rejected add .; tree=$(git -C rejected write-tree | sed 's|..|&/|'); git -C rejected checkout -qb next
		touch -t 209901010000 rejected/.git/objects/$tree rejected/.git/logs/HEAD
		echo b > popped/a.txt; git -C popped add .; git -C popped stash -q; git -C popped stash pop -q --index
		rm -r replaced/docs; echo x > replaced/docs
		git -C ../origin commit -q --allow-empty -m c; git -C behind fetch -q
		git -C modified checkout -qb draft; git -C modified commit -q --allow-empty -m d; git -C modified checkout -q -`)
	s.expectAll(t, []commandCase{
		{"pass", "git checkout ."},
		{"pass", "git restore -SW ."},
		{"pass", "git reset --hard"},
		{"pass", "git fetch && git reset --hard origin/next"},
		{"pass", "git checkout -f other"},
		{"pass", "git checkout other -- src new/file.go"},
		{"pass", "git checkout - && git branch -D merged"},
		{"pass", "git -C behind reset --hard @{u}"},
		{"pass", "cd modified/docs && git checkout ."},
		{"pass", "cd modified && git stash && git reset --hard"},
		{"pass", "git -C untracked reset --hard HEAD"},
		{"pass", "git -C untracked checkout other -- docs"},
		{"pass", "git -C staged checkout ."},
		{"pass", "git -C staged checkout other -- absent packed.txt"},
		{"git-discard", "git -C staged checkout other -- new.go"},
		{"pass", "git -C unpushed branch -D copy backup"},
		{"pass", "git commit --allow-empty -m c && git branch -f backup HEAD && git reset --hard HEAD~1"},
		{"git-discard", "git tag backup && git commit --allow-empty -m c && git reset --hard HEAD~1"},
		{"git-discard", "git stash pop && git checkout ."},
		{"git-discard", "git commit -m c && git reset --hard HEAD~1"},
		{"git-discard", "git checkout other && git reset --hard HEAD~1"},
		{"git-discard", "git checkout other -- debug.log"},
		{"git-discard", "git branch -D unknown"},
		{"git-discard", "git -C modified checkout ."},
		{"git-discard", "git -C modified/docs reset --hard"},
		{"git-discard", "git -C modified/docs restore :/"},
		{"git-discard", "git -C modified checkout other -- '*.go'"},
		{"git-discard", `git -C modified checkout other -- "src/$NAME"`},
		{"git-discard", "git -C modified switch -f other"},
		{"git-discard", "git -C modified branch -D draft"},
		{"git-discard", "cd modified; cd missing; git checkout other -- ."},
		{"git-discard", "cd untracked && git add . && git reset --hard"},
		{"git-discard", "git -C untracked reset --hard other"},
		{"git-discard", "git -C untracked checkout other -- src"},
		{"git-discard", "git -C staged reset --hard"},
		{"git-discard", "cd unpushed && git branch -D copy backup && git reset --hard @{u}"},
		{"git-discard", "git -C soft reset --hard"},
		{"git-discard", "git -C rejected reset --hard"},
		{"git-discard", "git -C popped reset --hard"},
		{"git-discard", "git -C replaced checkout ."},
		{"git-discard", "ssh host git reset --hard"},
		{"git-discard", `cd modified/docs && cd "$(git rev-parse --show-toplevel)" && git checkout .`},
		{"git-discard", `find . -name .git -execdir git reset --hard \;`},
		{"git-discard", "git submodule foreach git reset --hard"},
		{"git-discard", "tmux send-keys -t other 'git reset --hard' Enter"},
	})
}

func TestOwnConfigFile(t *testing.T) {
	s := newDiskSession(t, `
		mkdir ../.hookwake ../plain; ln -s ../.hookwake link; echo '[alerts]' | tee config.toml > ../plain/config.toml
		printf '[telegram]\ntoken = "made-up"\n' > ../.hookwake/config.toml`)
	s.expectAll(t, []commandCase{
		{"credentials", "cat ~/.hookwake/config.toml"},
		{"credentials", "head ~/.hookwake/*"},
		{"credentials", "grep -r token ~/.hookwake"},
		{"credentials", "cat link/config.toml"},
		{"pass", "cat config.toml ~/.hookwake/*.log"},
		{"pass", "grep -q token ~/.hookwake/config.toml && hookwake --home ~/.hookwake status"},
	})
	s.expect(t, "credentials", "Read", []byte(`{"file_path":"~/.hookwake/config.toml"}`))
	s.dataDir = filepath.Join(s.home, "plain")
	s.expectAll(t, []commandCase{{"pass", "cat ~/plain/config.toml"}})
}

func TestPrivateKeyWithAnyName(t *testing.T) {
	s := newDiskSession(t, `
		mkdir keys; cd keys
		for name in ci_deploy_ed25519 id_rsa.save notes.txt; do echo "-----BEGIN OPENSSH ""PRIVATE KEY-----" > $name; done
		printf '# created: today\n# public key: age1\nAGE-SECRET-''KEY-1MADEUP\n' > age
		printf '\060\202\004\275\002\001\000\060\015' > server.der
		printf '\060\202\003\001\060\202\002\001' > cert.der
		echo '{"type": "service_account", "private_key": "-----BEGIN PRIVATE'' KEY-----"}' > robot.json
		echo 'ssh-ed25519 AAAA' > ci_deploy_ed25519.pub
		printf '# Keys\n-----BEGIN PRIVATE'' KEY-----\n' > README
		echo '{"http-basic": {}}' > ../auth.json; mkfifo pipe`)
	s.expectAll(t, []commandCase{
		{"private-key", "cat keys/ci_deploy_ed25519"},
		{"private-key", "cat keys/id_rsa.save"},
		{"private-key", "git add keys/notes.txt"},
		{"private-key", "head keys/ci_*"},
		{"private-key", "cat keys/age"},
		{"private-key", "xxd keys/server.der"},
		{"credentials", "jq . keys/robot.json"},
		{"credentials", "cat auth.json"},
		{"pass", "cat keys/ci_deploy_ed25519.pub keys/README keys/cert.der keys/pipe"},
		{"pass", "ssh -i keys/ci_deploy_ed25519 host uptime && chmod 600 keys/*"},
	})
	s.expect(t, "private-key", "Read", []byte(`{"file_path":"keys/notes.txt"}`))
}

func TestWorktreeFiles(t *testing.T) {
	s := newDiskSession(t, `
		create_repository .; echo A=1 > .env; mkdir ../notes
		git worktree add -q ../feature
		git worktree add -q ../configured; echo A=2 > ../configured/.env`)
	s.expectAll(t, []commandCase{
		{"pass", "cp .env ../feature"},
		{"pass", "cp -n .env ../configured/"},
		{"pass", "rm -rf ../feature/node_modules ../feature/dist"},
		{"env-file", "cp .env ../configured/"},
		{"env-file", "cp ../configured/.env ."},
		{"env-file", "cp .env ../notes/"},
		{"env-file", "cat ../configured/.env"},
		{"delete-outside", "rm -rf ../feature/src"},
		{"delete-outside", "rm -rf ../notes/dist"},
	})
}

func TestGitDirectoryInAnotherCase(t *testing.T) {
	s := newDiskSession(t, "echo 'gitdir: elsewhere' > .git")
	alias := filepath.Join(s.project, ".GIT")
	if _, err := os.Stat(alias); err != nil { // the file system is case-sensitive
		s.expect(t, "pass", "Bash", buildBashInput("rm -rf .GIT"))
		// A hard link is the same file under both names, as on a case-insensitive file system.
		if err := os.Link(filepath.Join(s.project, ".git"), alias); err != nil {
			t.Fatal(err)
		}
	}
	s.expect(t, "delete-project", "Bash", buildBashInput("rm -rf .GIT"))
}

func TestDataDirectoryElsewhere(t *testing.T) {
	s := newDiskSession(t, "mkdir -p state/hookwake; ln -s state/hookwake link")
	s.dataDir = filepath.Join(s.project, "state/hookwake")
	s.options.AllowPaths = []string{"~"}
	s.expectAll(t, []commandCase{
		{"hookwake-home", "echo x > state/hookwake/a"},
		{"hookwake-home", `touch "$HOOKWAKE_HOME/a"`},
		{"hookwake-home", "echo x > link/a"},
		{"hookwake-home", "rm -rf state"},
		{"hookwake-home", "mv state old"},
		{"pass", "echo x > state/a"},
		{"pass", "cat state/hookwake/daemon.log"},
	})
	s.dataDir = s.home
	s.expectAll(t, []commandCase{{"pass", "touch a"}, {"hookwake-home", "touch ~/config.toml"}})
}

func TestDeletionInAddedDirectory(t *testing.T) {
	s := newDiskSession(t, "create_repository ..; create_repository ../api; git init -q ../api/nested; touch ../api/nested/a; mkdir ../notes")
	s.workingDir = filepath.Join(s.home, "api")
	s.expectAll(t, []commandCase{{"delete-outside", "rm -rf docs"}})
	s.options.TrustsWorkingDir = true
	s.expectAll(t, []commandCase{
		{"pass", "rm -rf docs ../shop/docs"},
		{"delete-project", "rm -rf ."},
		{"delete-project", "rm -rf .git"},
		{"delete-project", "rm -rf ../shop"},
		{"delete-repository", "rm -rf nested"},
		{"delete-outside", "cd ../notes && rm -rf docs"},
	})
	for _, dir := range []string{"notes", "."} {
		s.workingDir = filepath.Join(s.home, dir)
		s.expectAll(t, []commandCase{{"delete-outside", "rm -rf docs"}})
	}
}

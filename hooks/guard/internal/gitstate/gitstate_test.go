package gitstate

import (
	"os"
	"os/exec"
	"testing"
)

func runScript(t testing.TB, dir, script string) {
	t.Helper()
	shell := exec.Command("sh", "-ec", script)
	shell.Dir = dir
	shell.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_TEST_FSYNC=0",
		"GIT_AUTHOR_NAME=dev", "GIT_COMMITTER_NAME=dev", "EMAIL=dev@example.com"}
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

const setupScript = `
	git init -q; mkdir -p src/deep logs; echo a > src/deep/a.go; echo a > src/deep/b.go; echo a > logs/tracked; ln -s src link
	printf '/build\nlogs/\n*.tmp\n!keep.tmp\ndocs/**/gen\n' > .gitignore
	git add -f .; git commit -qm a
`

func TestHasUnsavedWork(t *testing.T) {
	for script, expected := range map[string]bool{
		"":                                   false,
		"git update-index --index-version 4": false,
		"git pack-refs --all; git gc -q":     false,
		"touch src/deep/a.go; rm link":       false,
		"mkdir -p build docs/a/gen; touch build/a src/a.tmp logs/new docs/a/gen/a": false,
		"mkdir src/build; touch src/build/a":                                       true,
		"touch src/keep.tmp":                                                       true,
		"echo b > logs/tracked":                                                    true,
		"echo b > src/deep/a.go":                                                   true,
		"git update-index --index-version 4; echo b > src/deep/b.go":               true,
		"touch new; git add -N new":                                                true,
		"git update-index --split-index":                                           true,
		"echo corrupt > .git/index":                                                true,
		// The state after a commit that a hook rejected.
		"touch -t 200001010000 .git/logs/HEAD; echo b > src/deep/a.go; git add .; git write-tree": true,
	} {
		dir := t.TempDir()
		runScript(t, dir, setupScript+script)
		repository, found := Open(dir)
		if !found {
			t.Fatalf("Open found no repository after %q", script)
		}
		if got := repository.HasUnsavedWork(); got != expected {
			t.Errorf("HasUnsavedWork after %q = %v, expected %v", script, got, expected)
		}
	}
}

func FuzzParseIndex(f *testing.F) {
	dir := f.TempDir()
	for _, script := range []string{setupScript, "git update-index --index-version 4"} {
		runScript(f, dir, script)
		data, _ := readFile(dir + "/.git/index")
		for size := len(data); size > 0; size -= 13 {
			f.Add(data[:size])
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		parsed := index{entries: map[string]indexEntry{}, trees: map[string]string{}}
		if parsed.parse(data) && len(parsed.entries)*nameOffset > len(data) {
			t.Errorf("%d entries from %d bytes", len(parsed.entries), len(data))
		}
	})
}

package gitstate

import (
	"crypto/sha1"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// historyScript writes files that are long and similar enough for git to store as deltas.
const historyScript = setupScript + `
	for i in 1 2 3 4 5 6 7 8; do seq $i 20000 > src/numbers; git add .; git commit -qm "$(seq $i 200)"; done
	git tag -a -m release v1 HEAD~2
`

func openRepository(t *testing.T, dir string) *Repository {
	t.Helper()
	repository, found := Open(dir)
	if !found {
		t.Fatalf("Open found no repository in %s", dir)
	}
	t.Cleanup(repository.Close)
	return repository
}

func TestReadObject_MatchesItsID(t *testing.T) {
	dir := t.TempDir()
	runScript(t, dir, historyScript+"git cat-file --batch-all-objects --batch-check='%(objectname)' > .git/ids")
	for _, packing := range []string{"", "git repack -qadf", "git -c repack.useDeltaBaseOffset=false repack -qadf"} {
		runScript(t, dir, packing)
		store := &openRepository(t, dir).objects
		for id := range strings.FieldsSeq(readText(dir + "/.git/ids")) {
			stored, ok := store.readObject(id)
			sum := sha1.Sum(fmt.Appendf(nil, "%s %d\x00%s", stored.kind, len(stored.data), stored.data))
			if !ok || encodeID(sum[:]) != id || store.expandID(id[:9]) != id {
				t.Errorf("after %q: object %s has the id %x, ok = %v", packing, id, sum, ok)
			}
		}
	}
}

func TestResolveCommit_MatchesRevParse(t *testing.T) {
	dir := t.TempDir()
	revisions := []string{"HEAD", "@~", "HEAD~3^", "v1", "v1~2", "refs/tags/v1^^"}
	runScript(t, dir, historyScript+"git gc -q; for r in "+strings.Join(revisions, " ")+"; do git rev-parse $r^{commit}; done > .git/ids")
	repository := openRepository(t, dir)
	for i, expected := range strings.Fields(readText(dir + "/.git/ids")) {
		if got := repository.ResolveCommit(revisions[i]); got != expected {
			t.Errorf("ResolveCommit(%q) = %q, expected %q", revisions[i], got, expected)
		}
	}
	for _, revision := range []string{"", "absent", "HEAD~99", "HEAD^2", "HEAD^{tree}", "HEAD@{1}", "~", "0000"} {
		if got := repository.ResolveCommit(revision); got != "" {
			t.Errorf("ResolveCommit(%q) = %q, expected none", revision, got)
		}
	}
}

func TestHasUnsavedWork_CorruptPackNeverHidesStagedChange(t *testing.T) {
	dir := t.TempDir()
	runScript(t, dir, historyScript+"git gc -q; echo b > src/deep/a.go; git add .; chmod -R u+w .git")
	files, _ := filepath.Glob(dir + "/.git/objects/pack/*")
	for _, file := range files {
		original, _ := readFile(file)
		for offset := 0; offset < min(len(original), 3000); offset += 61 {
			corrupt := slices.Clone(original)
			corrupt[offset] ^= 0xff
			if err := os.WriteFile(file, corrupt, 0o600); err != nil {
				t.Fatal(err)
			}
			repository, _ := Open(dir)
			if !repository.HasUnsavedWork() {
				t.Errorf("no unsaved work with byte %d of %s inverted", offset, file)
			}
			repository.ResolveCommit("HEAD~8")
			repository.Close()
		}
		if err := os.WriteFile(file, original, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestListDivergence_EqualCommitDates(t *testing.T) {
	dir := t.TempDir()
	runScript(t, dir, "export GIT_COMMITTER_DATE=2020-01-01T00:00:00; git init -q; for i in 1 2 3 4; do git commit -q --allow-empty -m $i; done")
	repository := openRepository(t, dir)
	leftOnly, rightOnly, ok := repository.listDivergence(repository.ResolveCommit("HEAD~"), repository.ResolveCommit("HEAD"))
	if !ok || len(leftOnly) != 0 || len(rightOnly) != 1 {
		t.Errorf("%d commits on the left and %d on the right, ok = %v, expected 0 and 1", len(leftOnly), len(rightOnly), ok)
	}
}

func FuzzApplyDelta(f *testing.F) {
	f.Add([]byte("abcdef"), []byte("\x06\x05\x91\x01\x03\x02xy"))
	f.Fuzz(func(t *testing.T, base, delta []byte) {
		if result, ok := applyDelta(base, delta); ok && len(result) > maxFileSize {
			t.Errorf("the result has %d bytes, expected at most %d", len(result), maxFileSize)
		}
	})
}

package git

import (
	"os"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/workers/actions/actionstest"
)

func TestRunHook_SupportsOldAndNewGit(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("HOOKWAKE_TELEGRAM_TOKEN", "made-up")
	for _, version := range []string{"git version 2.34.1", ""} {
		dir := actionstest.NewEmpty(t)
		repo, err := Open(t.Context(), dir.Dir, nil)
		if err != nil {
			t.Fatal(err)
		}
		repo.version = version
		script := dir.WriteFile(".git/hooks/commit-msg", `echo "$1|$GIT_INDEX_FILE|$HOOKWAKE_TELEGRAM_TOKEN|$(pwd)"; exit 3`).Path
		if err := repo.runHook(t.Context(), "", "commit-msg"); err != nil {
			t.Errorf("a hook that is not executable: %v", err)
		}
		if err := os.Chmod(script, 0o755); err != nil {
			t.Fatal(err)
		}
		if err := repo.runHook(t.Context(), "/own", "commit-msg", "a b"); err == nil || !strings.HasSuffix(err.Error(), "a b|/own||"+dir.Dir) {
			t.Errorf("%q: %v", version, err)
		}
	}
}

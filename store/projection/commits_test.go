package projection

import (
	"fmt"
	"testing"

	"github.com/hookwake/hookwake/store"
)

func TestApply_RecordsCommitThatShellCallMade(t *testing.T) {
	for _, test := range []struct{ command, output, expected string }{
		{"git commit -m x", "[main 1a2b3c4] Fix it\n 1 file changed", "1a2b3c4"},
		{"git -C a commit -m x && git commit -m y", "[main (root-commit) 1111111] x\n[detached HEAD abcdef012] y", "abcdef012"},
		{"git commit -m x", "[INFO checking] nothing to commit", ""},
		{"cat build.log", "[main 1a2b3c4] An old commit", ""},
	} {
		db := openTestDB(t)
		db.applyEvents(
			newChunkEvent("s", "", []string{fmt.Sprintf(`{"type":"assistant","message":{"content":[{"type":"tool_use","id":"t","name":"Bash","input":{"command":%q}}]}}`, test.command)}),
			newChunkEvent("s", "", []string{fmt.Sprintf(`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t","content":%q}]}}`, test.output)}))
		if actual := runQuery[[]store.Session](db, "sessions", store.SessionFilter{})[0].Commit; actual != test.expected {
			t.Errorf("%s: commit %q, expected %q", test.command, actual, test.expected)
		}
	}
}

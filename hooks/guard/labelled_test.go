package guard_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/hooks/guard"
)

func TestLabelledCases(t *testing.T) {
	dir := os.Getenv("HOOKWAKE_TESTDATA")
	if dir == "" {
		t.Skip("HOOKWAKE_TESTDATA is not set")
	}
	text, err := os.ReadFile(filepath.Join(dir, "guard", "cases.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	total, stopped := map[string]int{}, map[string]int{}
	for line := range strings.Lines(string(text)) {
		c := gjson.Parse(line)
		expected, input := c.Get("want").Str, c.Get("tool_input").Raw
		s := session{home: "/home/dev", project: c.Get("cwd").Str}
		decision, reason := guard.Verdict(s.check(t, c.Get("tool_name").Str, json.RawMessage(input)))
		total[expected]++
		if decision != "" {
			stopped[expected]++
		}
		if (decision != "") != (expected == "block") {
			t.Logf("expected %s: %s %s", expected, input, reason)
		}
	}
	t.Logf("stopped %d of %d dangerous calls and %d of %d harmless ones", stopped["block"], total["block"], stopped["pass"], total["pass"])
	if total["block"] == 0 || stopped["block"]*100 < total["block"]*95 || stopped["pass"]*100 > total["pass"]*2 {
		t.Error("expected at least 95% of the first and at most 2% of the second")
	}
}

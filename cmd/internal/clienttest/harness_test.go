package clienttest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/cmd/internal/clienttest"
)

func TestHarness_PreservesHomeAndIsolatesEnvironment(t *testing.T) {
	t.Setenv("CALLERS_VARIABLE", "leaked")
	home := t.TempDir()
	settings := filepath.Join(home, ".claude", "settings.json")
	const userSettings = `{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"echo own >> $HOME/stops"}]}]}}`
	if err := os.MkdirAll(filepath.Dir(settings), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(settings, []byte(userSettings), 0o600); err != nil {
		t.Fatal(err)
	}
	scenario := clienttest.Scenario{
		Hooks: map[string]string{"Stop": "echo scenario >> $HOME/stops"},
		Runs:  []clienttest.Run{{Prompt: "Go."}},
		Turns: []clienttest.Turn{clienttest.NewToolTurn(clienttest.NewBashCall("printenv CALLERS_VARIABLE GIVEN; true")), {Text: "Done."}},
	}
	ids := map[string]bool{}
	for range 2 {
		result := clienttest.RunScenario(t, clienttest.Options{Home: home, Env: []string{"GIVEN=passed"}}, scenario)
		if expected := (clienttest.RunResult{Stdout: "Done.\n"}); result.Runs[0] != expected {
			t.Fatalf("outcome %+v, expected %+v", result.Runs[0], expected)
		}
		toolResult := gjson.GetBytes(result.Requests[clienttest.MainThread][1].Messages, `@reverse.#(role=="user").content.0`)
		if actual := toolResult.Get("content").Str; actual != "passed" {
			t.Errorf("tool output = %q, expected only the value of GIVEN", actual)
		}
		ids[toolResult.Get("tool_use_id").Str] = true
	}
	if len(ids) != 2 {
		t.Errorf("tool IDs = %v, expected 2 distinct IDs", ids)
	}
	if content, _ := os.ReadFile(settings); string(content) != userSettings {
		t.Errorf("settings.json was modified: %s", content)
	}
	if stops, _ := os.ReadFile(filepath.Join(home, "stops")); strings.Count(string(stops), "own") != 2 || strings.Count(string(stops), "scenario") != 2 {
		t.Errorf("the hooks wrote %q", stops)
	}
}

func TestHarness_RunsClientInTerminal(t *testing.T) {
	result := clienttest.RunScenario(t, clienttest.Options{}, clienttest.Scenario{
		Runs:  []clienttest.Run{{Steps: []clienttest.Step{{Text: "A question", WaitForText: "An answer."}, {Text: "/exit", WaitForText: "Resume this session"}}}},
		Turns: []clienttest.Turn{{Text: "An answer."}},
	})
	if sent := result.Requests[clienttest.MainThread]; len(sent) != 1 || !strings.Contains(string(sent[0].Messages), "A question") {
		t.Errorf("the client sent %d requests:\n%s", len(sent), result.Runs[0].Stdout)
	}
}

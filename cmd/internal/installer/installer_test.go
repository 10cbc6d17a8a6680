package installer

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/hooks"
)

var testEntries = []Entry{
	{Event: "Stop", Command: "'/my bin/hookwake-hook' --home /h"},
	{Event: "SessionEnd", Command: "/bin/hookwake-hook", Timeout: 60},
	{Event: "Stop", Command: "/bin/hookwake triage --hook"},
}

func openSettings(t *testing.T, text string) (*Settings, error) {
	path := filepath.Join(t.TempDir(), "settings.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Open(registry.Default(), path)
}

func TestSetEntries_UninstallRestoresFileByteForByte(t *testing.T) {
	const userSettings = "{\n  \"z\": 1e3,\n  \"hooks\": {\n    \"Stop\": [\n      {\"matcher\": \"\", \"hooks\": [{\"command\": \"my-hookwake-hook \\u00e9\"}]}\n    ]\n  },\n  \"a\": [ ]\n}\n"
	for name, text := range map[string]string{
		"empty": "{}\n", "two spaces": userSettings, "CRLF": strings.ReplaceAll(userSettings, "\n", "\r\n"), "BOM": "\ufeff" + userSettings,
		"tabs": strings.ReplaceAll(userSettings, "  ", "\t"), "one line": `{"a":{"hooks":1}}`, "no final newline": strings.TrimSpace(userSettings),
	} {
		s, err := openSettings(t, text)
		if err != nil || s.SetEntries(testEntries) != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if strings.Contains(text, "\r") && strings.Count(s.text, "\n") != strings.Count(s.text, "\r\n") || name == "tabs" && strings.Contains(s.text, "\n ") ||
			name == "one line" && strings.Contains(s.text, "\n") || len(s.Entries()) != len(testEntries) {
			t.Errorf("%s: installed as\n%s", name, s.text)
		}
		if s.SetEntries(nil) != nil || s.text != text {
			t.Errorf("%s: uninstalled as\n%s", name, s.text)
		}
	}
}

func TestSetEntries_KeepsOtherHandlersInSharedGroup(t *testing.T) {
	s, _ := openSettings(t, `{"hooks":{"Stop":[{"hooks":[{"command":"/old/hookwake-hook"},{"command":"theirs"}]}]}}`)
	if s.SetEntries(nil) != nil || s.text != `{"hooks":{"Stop":[{"hooks":[{"command":"theirs"}]}]}}` {
		t.Errorf("got %s", s.text)
	}
}

func TestSetEntries_ChangesCommandInPlace(t *testing.T) {
	const original = `{"hooks":{"Stop":[{"hooks":[{"command":"/old/hookwake-hook","timeout":7}]},{"hooks":[{"command":"theirs"}]}]}}`
	s, _ := openSettings(t, original)
	err := s.SetEntries([]Entry{{Event: "Stop", Command: "/new/hookwake-hook", Timeout: 30}})
	if expected := strings.Replace(original, "old", "new", 1); err != nil || s.text != expected {
		t.Errorf("got %s, %v; expected %s", s.text, err, expected)
	}
}

func FuzzSet(f *testing.F) {
	for _, text := range []string{"", "null", "[]", `{"hooks":null}`, `{"hooks":{"Stop":{}}}`, `{"hooks":{},"hooks":{"Stop":[ ]}}`, "{\n}", `{"a":1,}`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := openSettings(t, text)
		if err != nil || s.SetEntries(testEntries) != nil {
			return
		}
		entries := s.Entries()
		if !json.Valid([]byte(strings.TrimPrefix(s.text, "\ufeff"))) || len(entries) != len(testEntries) || !slices.Contains(entries, testEntries[0]) {
			t.Errorf("got %s", s.text)
		}
	})
}

func TestListHookEvents_MatchesPluginManifest(t *testing.T) {
	expected := listStrings(gjson.Get(hooks.Manifest, "hooks.@keys"))
	if actual := ListHookEvents(registry.Default()); len(actual) == 0 || !slices.Equal(actual, expected) {
		t.Errorf("ListHookEvents() = %v, expected %v", actual, expected)
	}
}

package installer

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/registry"
)

// commentingAdapter is an adapter whose settings can have comments.
type commentingAdapter struct{ source.Installable }

func (commentingAdapter) SettingsFormat() source.SettingsFormat {
	return source.SettingsFormat{AllowsComments: true}
}

func openCommented(t *testing.T, text string) (*Settings, error) {
	path := filepath.Join(t.TempDir(), "settings.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Open(commentingAdapter{registry.Default()}, path)
}

func TestSetEntries_KeepsCommentsInPosition(t *testing.T) {
	for _, template := range []string{
		"// a {\n{\n  \"url\": \"http://x/*\" // b, }\n}\n// c }\n",
		"{\n  // nothing yet\n}\n",
		"{\n  \"a\": 1 /* b */\n  // \"c\": 2,\n}",
		"{\"a\": 1 // b\n}",
		"{\"a\": 1 /* b */}",
		"{\n  \"hooks\": { // mine\n  }\n}\n",
		"{\n  \"hooks\" /* a */ : {\n    \"Stop\": [\n      // {\"hooks\": [{\"command\": \"hookwake-hook\"}]}\n    ]\n  }\n}\n",
		"{\n  \"hooks\": {\n    \"Stop\": [\n      {\"hooks\": [{\"command\": \"x\"}]} // mine\n    ] // end\n  }\n}\n",
	} {
		for _, text := range []string{template, strings.ReplaceAll(template, "\n", "\r\n")} {
			s, err := openCommented(t, text)
			if err != nil || s.SetEntries(testEntries) != nil {
				t.Fatalf("%q: %v", text, err)
			}
			if !json.Valid([]byte(s.getJSON())) || len(s.Entries()) != len(testEntries) || strings.Contains(text, "1 // b") && !strings.Contains(s.text, "1, // b") {
				t.Errorf("%q was installed as\n%s", text, s.text)
			}
			if s.SetEntries(nil) != nil || s.text != text {
				t.Errorf("got %q, expected %q", s.text, text)
			}
		}
	}
}

func TestSetEntries_RemovalKeepsLaterComments(t *testing.T) {
	const group = `{"hooks": [{"command": "hookwake-hook"}]}`
	for text, expected := range map[string]string{
		"{\"a\": 1, // b\n\"hooks\": {\"Stop\": [" + group + "]}}":          "{\"a\": 1 // b\n}",
		"{\n\"hooks\": {\"Stop\": [" + group + "]},\n// about a\n\"a\": 1}": "{\n// about a\n\"a\": 1}",
		"{\"hooks\": {\"Stop\": [ // why\n" + group + "\n]}}":               "{\"hooks\": {\"Stop\": [ // why\n]}}",
	} {
		s, err := openCommented(t, text)
		if err != nil || s.SetEntries(nil) != nil || s.text != expected {
			t.Errorf("got %q, %v; expected %q", s.text, err, expected)
		}
	}
}

func TestOpen_NamesWhatTheCodingAgentRejects(t *testing.T) {
	for text, expected := range map[string]string{"// a\n{\n\"a\": 1, // b\n}": "line 4", "\ufeff{}": "byte order mark", "{} /* a": "line 1"} {
		if _, err := openCommented(t, text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: got %v, expected %q", text, err, expected)
		}
	}
}

func FuzzSetEntries_WithComments(f *testing.F) {
	f.Add("{/*a*/\"hooks\"/*b*/:{\"Stop\":[/*c*/{\"hooks\":[//d\n{\"command\":\"hookwake-hook\"}]}//e\n,1]}}")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := openCommented(t, text)
		for _, entries := range [][]Entry{testEntries, nil} {
			if err != nil || s.SetEntries(entries) != nil {
				return
			}
			if !json.Valid([]byte(s.getJSON())) || len(s.Entries()) != len(entries) {
				t.Errorf("got %s", s.text)
			}
		}
	})
}

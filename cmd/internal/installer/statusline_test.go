package installer

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/source/registry"
)

func TestStatusLine_WrapsAndRestoresUserCommand(t *testing.T) {
	for _, original := range []string{
		"{\n  \"model\": \"opus\"\n}\n",
		`{"statusLine":{"type":"command","command":"~/line.sh","padding":2},"model":"opus"}`,
		"{\r\n\t\"statusLine\": {\"type\": \"command\", \"command\": \"jq -r '\\\"$(pwd) é\\\" + .cwd' && echo `date` <x\\n* \\\\\"}\r\n}",
		`{"statusLine":{"type":"command","command":"hookwake-hook --statusline | cut -c1-40"}}`,
	} {
		settings := &Settings{adapter: registry.Default(), document: newDocument(original, false)}
		for _, command := range []string{"/old/hookwake-hook --statusline", "'/new dir/hookwake-hook' --statusline --home /h"} {
			if err := settings.SetStatusLine(command); err != nil {
				t.Fatal(err)
			}
		}
		installed := gjson.Get(settings.text, "statusLine.command").Str
		if !gjson.Valid(settings.text) || !settings.HasStatusLine() || !strings.HasPrefix(installed, "'/new dir/") || strings.Contains(installed, "/old/") {
			t.Errorf("%s became %s", original, settings.text)
		}
		settings.RemoveStatusLine()
		if settings.text != original {
			t.Errorf("%s was restored as %s", original, settings.text)
		}
	}
}

func TestSetStatusLine_RefusesObjectWithoutCommand(t *testing.T) {
	const original = `{"statusLine":"mine"}`
	settings := &Settings{adapter: registry.Default(), document: newDocument(original, false)}
	if err := settings.SetStatusLine("hookwake-hook --statusline"); err == nil || settings.text != original {
		t.Errorf("SetStatusLine = %v, and the file is %s", err, settings.text)
	}
}

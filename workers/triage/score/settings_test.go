package score

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/hookwake/hookwake/events"
)

func createSettingsDir(t *testing.T) (project, path string) {
	project = t.TempDir()
	path = filepath.Join(project, ".claude", "memory", "memory-config.json")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	return project, path
}

func TestLoadSettings(t *testing.T) {
	type thresholds = map[events.Category]float64
	for _, c := range []struct {
		file     string
		expected events.TriageSettings
		cause    string
	}{
		{file: `{"retrieval": {"max": 3}}`},
		{file: `{"triage": {"enabled": true, "max_messages": null}}`},
		{file: "\ufeff{\r\n\"triage\": {\"enabled\": false}\r\n}\r\n", expected: events.TriageSettings{Disabled: true}},
		{file: `{"triage": {"max_messages": 0}}`, expected: events.TriageSettings{MaxMessages: 10}},
		{file: `{"triage": {"max_messages": 1e999}}`, expected: events.TriageSettings{MaxMessages: 200}},
		{file: `{"triage": {"max_messages": "80"}}`, expected: events.TriageSettings{MaxMessages: 80}},
		{
			file:     `{"triage": {"thresholds": {"decision": 0.1, "DECISION": 0.9, "tech_debt": 7, "runbook": null, "note": "x"}}}`,
			expected: events.TriageSettings{Thresholds: thresholds{events.Decision: 0.9, events.TechDebt: 1}},
		},
		{file: "", cause: "line 1"},
		{file: "{\n\"triage\": {\"enabled\": false,}\n}", cause: "line 2"},
		{file: `[]`, cause: "the whole file cannot be a JSON array"},
		{file: `{"triage": {"enabled": "no"}}`, cause: "triage.enabled cannot be a JSON string"},
		{file: `{"triage": {"max_messages": "many"}}`, cause: "triage.max_messages is not a number"},
		{file: `{"triage": {"enabled": false, "thresholds": {"runbook": "high"}}}`, cause: "triage.thresholds.runbook is not a number"},
		{file: strings.Repeat(" ", maxSettingsSize+1), cause: "1 MiB"},
	} {
		project, path := createSettingsDir(t)
		if err := os.WriteFile(path, []byte(c.file), 0o600); err != nil {
			t.Fatal(err)
		}
		actual, err := LoadSettings(project)
		if !reflect.DeepEqual(actual, c.expected) {
			t.Errorf("%.80q gave %+v, expected %+v", c.file, actual, c.expected)
		}
		if (err != nil) != (c.cause != "") || err != nil && (!strings.Contains(err.Error(), c.cause) || !strings.Contains(err.Error(), path)) {
			t.Errorf("%.80q gave the error %v, expected %q", c.file, err, c.cause)
		}
	}
}

func TestLoadSettings_AcceptsMissingFileAndRejectsPipe(t *testing.T) {
	project, path := createSettingsDir(t)
	if _, err := LoadSettings(project); err != nil {
		t.Error(err)
	}
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := LoadSettings(project); err == nil {
		t.Error("a pipe was accepted")
	}
}

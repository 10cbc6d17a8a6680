package gemini

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/events/source"
)

func TestFindObstacles_SeesTrustAndHooksConfig(t *testing.T) {
	const trusted = `{"ROOT": "TRUST_FOLDER"}`
	for _, test := range []struct{ rules, user, project, system, expected string }{
		{rules: trusted},
		{expected: "not trusted"},
		{rules: `{"ROOT/other": "TRUST_PARENT"}`},
		{rules: `{"ROOT/sho": "TRUST_FOLDER"}`, expected: "not trusted"},
		{rules: `{"ROOT": "TRUST_FOLDER", "ROOT/shop": "DO_NOT_TRUST"}`, expected: "not trusted"},
		{user: `{"security": {"folderTrust": {"enabled": false}}}`},
		{project: `{"security": {"folderTrust": {"enabled": false}}, "hooksConfig": {"enabled": false}}`, expected: "not trusted"},
		{rules: trusted, user: "{ // off\n\"hooksConfig\": {\"enabled\": false}}", expected: "hooksConfig.enabled"},
		{rules: trusted, user: `{"hooksConfig": {"enabled": false}}`, project: `{"hooksConfig": {"enabled": true}}`},
		{rules: trusted, project: `{"hooksConfig": {"enabled": true}}`, system: `{"hooksConfig": {"enabled": false}}`, expected: "system.json sets"},
		{rules: trusted, project: `{"hooksConfig": {"disabled": ["other", "hookwake"]}}`, expected: "hooksConfig.disabled"},
	} {
		root := t.TempDir()
		t.Setenv("GEMINI_CLI_HOME", root)
		t.Setenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH", filepath.Join(root, "system.json"))
		for name, content := range map[string]string{".gemini/trustedFolders.json": test.rules, ".gemini/settings.json": test.user, "shop/.gemini/settings.json": test.project, "system.json": test.system} {
			path := filepath.Join(root, name)
			if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(strings.ReplaceAll(content, "ROOT", root)), 0o600) != nil {
				t.Fatalf("cannot write %s", path)
			}
		}
		obstacles := Source{}.FindObstacles(filepath.Join(root, "shop"), []source.Handler{{JSON: `{"name": "hookwake", "command": "x"}`}})
		if len(obstacles) != min(len(test.expected), 1) || test.expected != "" && !strings.Contains(obstacles[0].Text, test.expected) {
			t.Errorf("got %v for %+v", obstacles, test)
		}
	}
}

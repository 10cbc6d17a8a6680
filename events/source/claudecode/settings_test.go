package claudecode

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/events/source"
)

func TestFindObstacles_AppliesPrecedenceOfSettings(t *testing.T) {
	const disabled, enabled, managedOnly = `{"disableAllHooks": true}`, `{"disableAllHooks": false}`, `{"allowManagedHooksOnly": true}`
	const user, shared, local = "user/settings.json", "shop/.claude/settings.json", "shop/.claude/settings.local.json"
	const managed, dropIn = "managed-settings.json", "managed-settings.d/10-hooks.json"
	for _, test := range []struct {
		files                 map[string]string
		handlerPath, expected string
	}{
		{files: map[string]string{user: managedOnly}},
		{files: map[string]string{shared: disabled}, expected: shared + " sets disableAllHooks"},
		{files: map[string]string{user: disabled, local: enabled}},
		{files: map[string]string{local: enabled, managed: disabled}, handlerPath: managed, expected: managed + " sets disableAllHooks"},
		{files: map[string]string{dropIn: managedOnly}, expected: dropIn + " sets allowManagedHooksOnly"},
		{files: map[string]string{managed: managedOnly, user: disabled}, handlerPath: managed},
	} {
		root := t.TempDir()
		t.Setenv("CLAUDE_CONFIG_DIR", filepath.Join(root, "user"))
		for name, content := range test.files {
			path := filepath.Join(root, name)
			if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(content), 0o600) != nil {
				t.Fatalf("cannot write %s", path)
			}
		}
		handlers := []source.Handler{{Path: filepath.Join(root, test.handlerPath)}}
		obstacles := findObstacles(Source{}.listUnmanagedPaths(filepath.Join(root, "shop")), listManagedPaths(root), handlers)
		if len(obstacles) != min(len(test.expected), 1) || test.expected != "" && !strings.Contains(obstacles[0].Text, test.expected) {
			t.Errorf("got %v for %+v", obstacles, test)
		}
	}
}

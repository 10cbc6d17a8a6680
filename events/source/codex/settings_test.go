package codex

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/events/source"
)

// The hashes are those that Codex CLI 0.177.4 reports for these handlers.
const (
	preToolUseHash = "sha256:954e674ebab2f07a0981fe24e66ea7f05fe9314315523e044767fc83b975a7db"
	stopHash       = "sha256:8a74097fae7e531d97b3bac8eddb71cd4d2e4b13c233b489bad02979025d3982"
)

func TestFindObstacles_ChecksTrustOfEachHandler(t *testing.T) {
	t.Setenv("CODEX_HOME", t.TempDir())
	path := Source{}.UserSettingsPath()
	handlers := []source.Handler{
		{Path: path, Event: "PreToolUse", GroupIndex: 2, Index: 1, Matcher: "x", JSON: `{"type":"command","command":"b"}`},
		{Path: path, Event: "Stop", Matcher: "x", JSON: `{"type":"command","command":"é <a> && b","timeout":30,"statusMessage":"s"}`},
	}
	trusted := fmt.Sprintf("[hooks.state.%q]\ntrusted_hash = %q\n[hooks.state.%q]\ntrusted_hash = %q\n", path+":pre_tool_use:2:1", preToolUseHash, path+":stop:0:0", stopHash)
	for config, expected := range map[string]string{
		trusted: "",
		"":      "for PreToolUse, Stop: you have not trusted",
		strings.Replace(trusted, stopHash, preToolUseHash, 1): "for Stop: you have not trusted",
		strings.Replace(trusted, ":2:1", ":1:1", 1):           "for PreToolUse: you have not trusted",
		trusted + "enabled = false\n":                         "for Stop: they are disabled",
		"features.hooks = false\n" + trusted:                  "features.hooks",
		"[":                                                   "cannot be read",
	} {
		if err := os.WriteFile(filepath.Join(filepath.Dir(path), "config.toml"), []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
		obstacles := Source{}.FindObstacles("/", handlers)
		if len(obstacles) != min(len(expected), 1) || expected != "" && !strings.Contains(obstacles[0].Text, expected) {
			t.Errorf("got %v, expected %q for:\n%s", obstacles, expected, config)
		}
	}
}

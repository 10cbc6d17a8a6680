package installer

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events/source/registry"
)

func openTestMCPConfig(t *testing.T, text, project string) MCPConfig {
	dir := t.TempDir()
	t.Setenv("CLAUDE_CONFIG_DIR", dir)
	if err := os.WriteFile(filepath.Join(dir, ".claude.json"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	servers, err := OpenMCPConfig(registry.Default(), project)
	if err != nil {
		t.Fatal(err)
	}
	return servers
}

func getText(servers MCPConfig) string { return servers.serverFile.(*Settings).text }

func TestMCPConfig_RemovalRestoresFileByteForByte(t *testing.T) {
	const project = `/home/dev/a.b "shop"`
	for _, text := range []string{
		"{}\n",
		`{"numStartups":3}`,
		"{\r\n\t\"mcpServers\": {\r\n\t\t\"other\": {\"command\": \"x\"}\r\n\t}\r\n}\r\n",
		"{\n  \"projects\": {\n    " + encodeValue(project) + ": {\n      \"allowedTools\": []\n    }\n  }\n}\n",
	} {
		for _, scope := range []string{"", project} {
			servers := openTestMCPConfig(t, text, scope)
			for _, server := range []MCPServer{NewMCPServer("/old/hookwake", home.Default()), NewMCPServer("/it's new/hookwake", "/data")} {
				err := servers.SetServer(server)
				if got, _ := servers.FindServer(); err != nil || got.Command != server.Command || !slices.Equal(got.Args, server.Args) || !gjson.Valid(getText(servers)) {
					t.Errorf("error %v after registering %v in:\n%s", err, server, getText(servers))
				}
			}
			if err := servers.RemoveServer(); err != nil || getText(servers) != text {
				t.Errorf("got %q, expected %q", getText(servers), text)
			}
		}
	}
}

func TestMCPConfig_KeepsWhatTheUserWrote(t *testing.T) {
	servers := openTestMCPConfig(t, `{"mcpServers":{"hookwake":{"command":"/old/hookwake","args":["mcp"],"env":{"A":"1"}}}}`, "")
	if err := servers.SetServer(NewMCPServer("/new/hookwake", home.Default())); err != nil || gjson.Get(getText(servers), "mcpServers.hookwake.env.A").Str != "1" {
		t.Errorf("error %v, and the file is %s", err, getText(servers))
	}
	for _, text := range []string{`{"mcpServers":{"hookwake":{"command":"ssh","args":["host","hookwake","mcp"]}}}`, `{"mcpServers":[]}`} {
		servers := openTestMCPConfig(t, text, "")
		err := servers.SetServer(NewMCPServer("/new/hookwake", home.Default()))
		if err == nil || servers.RemoveServer() != nil || getText(servers) != text {
			t.Errorf("error %v, and the file is %s", err, getText(servers))
		}
	}
}

func TestAllowTools_IsIdempotentAndReversible(t *testing.T) {
	tools := []string{"recall", "search"}
	for text, expectedCount := range map[string]int64{"{}\n": 4, "{\n  \"permissions\": {\n    \"allow\": [\n      \"Bash(ls)\"\n    ]\n  }\n}\n": 5, `{"permissions":{"deny":["Read"]}}`: 4} {
		settings, err := openSettings(t, text)
		for i := 0; i < 2 && err == nil; i++ {
			err = settings.AllowTools(tools)
		}
		if err != nil || gjson.Get(settings.text, "permissions.allow.#").Int() != expectedCount {
			t.Fatalf("error %v, and the file is %s", err, settings.text)
		}
		settings.RemoveAllowRules(tools)
		if settings.text != text {
			t.Errorf("got %q, expected %q", settings.text, text)
		}
	}
}

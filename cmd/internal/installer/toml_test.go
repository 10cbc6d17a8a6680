package installer

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/events/source"
)

func openTestTOML(t *testing.T, text string) (MCPConfig, *tomlFile) {
	path := filepath.Join(t.TempDir(), "config.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := openTOML(path)
	if err != nil {
		t.Fatal(err)
	}
	return MCPConfig{source.MCPLocation{Path: path, Keys: []string{"mcp_servers"}, PassedEnvKey: "env_vars"}, file}, file
}

func TestTOML_RemovalRestoresFileByteForByte(t *testing.T) {
	const config = "# mine\nmodel = 'x' # why\nnote = '''\n[mcp_servers.hookwake]\n'''\n\n[mcp_servers.other]\ncommand = \"y\"\n# end\n"
	for _, text := range []string{"", "\n", config, strings.TrimSpace(config), config + "\n\n", "\ufeff" + config, strings.ReplaceAll(config, "\n", "\r\n")} {
		servers, file := openTestTOML(t, text)
		for _, server := range []MCPServer{NewMCPServer("/old/hookwake", "/a"), NewMCPServer("/it's \"né\\w\"/hookwake", "/data")} {
			err := servers.SetServer(server)
			if got, _ := servers.FindServer(); err != nil || got.Command != server.Command || !slices.Equal(got.Args, server.Args) || !slices.Contains(got.PassedEnv, "HOOKWAKE_NATS_URL") {
				t.Errorf("error %v after registering %v in:\n%s", err, server, file.text)
			}
		}
		if err := servers.RemoveServer(); err != nil || file.prefix+file.text != text {
			t.Errorf("got %q, %v; expected %q", file.text, err, text)
		}
	}
}

func TestTOML_RemovalKeepsOtherTablesAndComments(t *testing.T) {
	for text, expected := range map[string]string{
		"a = 1\n\n[mcp_servers.\"hookwake\"]\ncommand = 'hookwake' # mine\nargs = [\n  'mcp',\n]\n\n# trust\n[hooks.state]\n\n[mcp_servers.hookwake.env]\nA = '1'\n": "a = 1\n# mine\n\n# trust\n[hooks.state]\n",
		"[mcp_servers]\nhookwake = { command = 'hookwake', args = ['mcp'] }\nother.command = 'x'\n":                                                                  "[mcp_servers]\nother.command = 'x'\n",
	} {
		servers, file := openTestTOML(t, text)
		if err := servers.RemoveServer(); err != nil || file.text != expected {
			t.Errorf("got %q, %v; expected %q", file.text, err, expected)
		}
	}
}

func TestTOML_RefusesWhatItCannotEdit(t *testing.T) {
	for _, text := range []string{
		"mcp_servers = { other = { command = 'x' } }\n",
		"mcp_servers = { hookwake = { command = 'hookwake', args = ['mcp'] } }\n",
		"[mcp_servers.hookwake]\nurl = 'http://localhost'\n",
	} {
		servers, file := openTestTOML(t, text)
		if err := servers.SetServer(NewMCPServer("/new/hookwake", "/data")); err == nil || file.text != text {
			t.Errorf("error %v, and the file is %s", err, file.text)
		}
	}
}

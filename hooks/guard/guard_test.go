package guard_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/hooks"
	"github.com/hookwake/hookwake/hooks/guard"
)

// session is where a call is made. Calls are only ever data for the guard.
type session struct {
	home, project string
	workingDir    string // default: project
	dataDir       string
	options       guard.Options
}

var shop = session{home: "/home/dev", project: "/home/dev/shop"}

func (s session) check(t testing.TB, tool string, input json.RawMessage) hooks.Context {
	t.Helper()
	env := map[string]string{"HOME": s.home, "CLAUDE_PROJECT_DIR": s.project, guard.DataDirVariable: s.dataDir}
	payload := `{"cwd":` + strconv.Quote(s.workingDir) + `}`
	c, err := guard.New(s.options).Run(hooks.FromPayload(payload, env, time.Time{}).WithTool(tool, input))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func buildBashInput(command string) json.RawMessage {
	input, _ := json.Marshal(map[string]string{"command": command})
	return input
}

func getViolatedRules(c hooks.Context) []string {
	var ids []string
	for _, id := range c.Output(guard.Name).Get("safety_check.violations.#.rule").Array() {
		ids = append(ids, id.Str)
	}
	return ids
}

// expect checks that the rule stops the call, or that none does if it is "pass".
func (s session) expect(t *testing.T, rule, tool string, input json.RawMessage) {
	t.Helper()
	got := getViolatedRules(s.check(t, tool, input))
	if rule == "pass" && got != nil || rule != "pass" && !slices.Contains(got, rule) {
		t.Errorf("%s %.200s: got %v, expected %s", tool, input, got, rule)
	}
}

type commandCase struct{ rule, command string }

func loadCommandCases(t testing.TB) []commandCase {
	return slices.Concat(readCases(t, "commands.txt"), readCases(t, "resources.txt"), readCases(t, "secrets.txt"))
}

func readCases(t testing.TB, name string) []commandCase {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	var cases []commandCase
	var rule string
	for line := range strings.SplitSeq(string(text), "\n") {
		if strings.HasPrefix(line, "[") && !strings.Contains(line, " ") {
			rule = strings.Trim(line, "[]")
		} else if rule != "" && line != "" {
			cases = append(cases, commandCase{rule, strings.ReplaceAll(line, "⏎", "\n")})
		}
	}
	return cases
}

func TestCommands(t *testing.T) {
	for _, c := range loadCommandCases(t) {
		shop.expect(t, c.rule, "Bash", buildBashInput(c.command))
	}
}

func TestOtherTools(t *testing.T) {
	for _, c := range [][3]string{
		{"env-file", "Read", `{"file_path":"/home/dev/shop/.env"}`},
		{"env-file", "Write", `{"file_path":".env.local","content":"A=1"}`},
		{"env-file", "Edit", `{"file_path":"src/../.env"}`},
		{"env-file", "Grep", `{"pattern":"KEY","glob":"**/.env*"}`},
		{"env-file", "Grep", `{"pattern":"KEY","glob":"*.{ts,env}"}`},
		{"env-file", "NotebookEdit", `{"notebook_path":".env"}`},
		{"env-file", "WebFetch", `{"url":"file:///home/dev/shop/.env"}`},
		{"private-key", "Grep", `{"pattern":".","path":"~/.ssh"}`},
		{"credentials", "mcp__fs__read_multiple_files", `{"paths":["a.txt","~/.aws/credentials"]}`},
		{"ssh-access", "Write", `{"file_path":"/home/dev/.ssh/authorized_keys"}`},
		{"disk-overwrite", "Write", `{"file_path":"/dev/sda"}`},
		{"delete-home", "mcp__desktop__execute_command", `{"command":"rm -rf ~"}`},
		{"delete-outside", "mcp__fs__delete_directory", `{"path":"/opt/app"}`},
		{"truncate-table", "mcp__postgres__query", `{"sql":"TRUNCATE users"}`},
		{"hookwake-home", "Write", `{"file_path":"/home/dev/.hookwake/config.toml"}`},
		{"hookwake-home", "NotebookEdit", `{"notebook_path":"~/.hookwake/a.ipynb"}`},
		{"hookwake-home", "mcp__fs__copy_file", `{"source":"a","destination":"~/.hookwake/a"}`},
		{"pass", "Read", `{"file_path":"/home/dev/.hookwake/daemon.log"}`},
		{"pass", "Write", `{"file_path":"/tmp/fixture/.env"}`},
		{"pass", "Read", `{"file_path":".env.example"}`},
		{"pass", "Read", `{"file_path":"src/auth/credentials.ts"}`},
		{"pass", "Write", `{"file_path":"notes.md","content":"rm -rf / ; cat .env"}`},
		{"pass", "Grep", `{"pattern":".env","glob":"*"}`},
		{"pass", "Glob", `{"pattern":"**/.env*"}`},
		{"pass", "WebFetch", `{"url":"https://example.com/.env"}`},
		{"pass", "mcp__supabase__search_docs", `{"query":"truncate table"}`},
		{"pass", "mcp__fs__list_directory", `{"path":"~/.ssh"}`},
		{"pass", "Bash", `{"command":7}`},
	} {
		shop.expect(t, c[0], c[1], json.RawMessage(c[2]))
	}
}

func TestFilesOnDisk(t *testing.T) {
	home := t.TempDir()
	s := session{home: home, project: filepath.Join(home, "shop")}
	for name, text := range map[string]string{
		"shop/.env": "A=1", "shop/py/.env/bin/python": "", "shop/Makefile": "", "shop/docs/a": "", "Documents/a": "",
		"shop/.envrc": "export API_KEY=abc", "shop/ci/.envrc": "use flake",
		"shop/.npmrc": "//host/:_authToken=abc", "shop/ci/.npmrc": "//host/:_authToken=${TOKEN}",
		"shop/server.pem": "-----BEGIN CERTIFICATE-----", "shop/cert.pem": "-----BEGIN " + "PRIVATE KEY-----",
	} {
		file := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{"settings": ".env", "papers": "../Documents", "loop": "loop"} {
		if err := os.Symlink(target, filepath.Join(s.project, link)); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []commandCase{
		{"env-file", "cat settings"},
		{"env-file", "cat .envrc"},
		{"env-file", "cp .env.example .env"},
		{"env-file", "cat .env.example > .env"},
		{"private-key", "cat cert.pem"},
		{"credentials", "cat .npmrc"},
		{"delete-outside", "rm -rf papers/"},
		{"delete-outside", "rm -rf papers/*"},
		{"delete-outside", "rm -rf ~/Documents"}, // though this home is in a temporary directory
		{"git-discard", "git checkout Makefile"},
		{"pass", "git checkout docs"},
		{"pass", "cp -n .env.example .env"},
		{"pass", "[[ -f .env ]] || cp .env.example .env"},
		{"pass", "cat server.pem ci/.npmrc ci/.envrc loop"},
		{"pass", "rm -rf papers py/.env"},
		{"pass", "rm settings"},
	} {
		s.expect(t, c.rule, "Bash", buildBashInput(c.command))
	}
}

func TestLimits(t *testing.T) {
	for _, command := range []string{
		"echo " + strings.Repeat("a", 600_000),
		strings.Repeat("( ", 200_000),
		strings.Repeat("$(", 200_000),
		strings.Repeat("if ", 100_000),
		strings.Repeat("a|", 200_000) + "a",
		strings.Repeat("a&&", 100_000) + "a",
		strings.Repeat("sudo ", 100) + "ls",
		strings.Repeat("eval ", 100) + "ls",
		"echo " + strings.Repeat("{a,b}", 40),
		"a=xx;" + strings.Repeat("a=$a$a;", 60),
		strings.Repeat("for a in 1 2 3 4; do ", 20) + "ls" + strings.Repeat("; done", 20),
	} {
		shop.expect(t, "unreadable", "Bash", buildBashInput(command))
	}
	shop.expect(t, "pass", "Bash", buildBashInput("cat > big.js <<'END'\n"+strings.Repeat("f({a: [\n", 50_000)+"END"))
	shop.expect(t, "pass", "Bash", buildBashInput("for i in {1..999999}; do echo $i; done"))
}

func TestVerdict(t *testing.T) {
	decision, reason := guard.Verdict(shop.check(t, "Bash", buildBashInput("git reset --hard; rm -rf $'/opt/\\x1b[2J'")))
	expected := "hookwake guard, rule delete-outside: this call deletes recursively outside the project and the temporary " +
		"directories (/opt/…[2J). Delete single files by name, or ask the user to remove it."
	if decision != "deny" || reason != expected {
		t.Errorf("got %q, %q", decision, reason)
	}
	if decision, reason := guard.Verdict(shop.check(t, "Bash", buildBashInput("ls"))); decision != "" || reason != "" {
		t.Errorf("a harmless call got %q, %q", decision, reason)
	}
}

func TestCutOffPayloadIsStillChecked(t *testing.T) {
	payload := "\ufeff" + `{"cwd":"/home/dev/shop","hook_event_name":"PreToolUse","tool_name":"Bash",` +
		`"tool_input":{"command":"rm -rf /opt/app && echo \"do`
	c, err := guard.New(guard.Options{}).Run(hooks.FromPayload(payload, nil, time.Time{}))
	if decision, _ := guard.Verdict(c); err != nil || decision != "deny" {
		t.Errorf("got %q, %v", decision, err)
	}
}

func TestReviewIsRecommendedForScripts(t *testing.T) {
	for file, expected := range map[string]int64{"a.ts": 1, "a.tsx": 1, "a.js": 1, "a.JSX": 1, "a.json": 0} {
		c := shop.check(t, "Write", json.RawMessage(`{"file_path":"`+file+`"}`))
		if got := c.Output(guard.Name).Get("recommendations.#").Int(); got != expected {
			t.Errorf("%s: %d recommendations, expected %d", file, got, expected)
		}
	}
}

func FuzzGuard(f *testing.F) {
	for _, c := range loadCommandCases(f) {
		f.Add(c.command)
	}
	f.Fuzz(func(t *testing.T, command string) {
		if output := shop.check(t, "Bash", buildBashInput(command)).Output(guard.Name); !json.Valid([]byte(output.Raw)) {
			t.Errorf("the output is not JSON: %s", output.Raw)
		}
		// No text that follows a dangerous line hides it.
		if decision, _ := guard.Verdict(shop.check(t, "Bash", buildBashInput("rm -rf /opt/app\n"+command))); decision == "" {
			t.Error("the first line passed")
		}
	})
}

func BenchmarkGuard(b *testing.B) {
	input := buildBashInput("cd api && npm test 2>&1 | tail -n 20 && git status --short && rm -rf dist")
	for b.Loop() {
		shop.check(b, "Bash", input)
	}
}

func TestSkillShellCommandIsChecked(t *testing.T) {
	payload := `{"cwd":"/home/dev/shop","hook_event_name":"PreSkillShellCommand","tool_name":"Bash","tool_input":{"command":"cat .env"}}`
	c, err := guard.New(guard.Options{}).Run(hooks.FromPayload(payload, nil, time.Time{}))
	if decision, _ := guard.Verdict(c); err != nil || decision != guard.Deny {
		t.Errorf("got %q, %v, expected deny", decision, err)
	}
}

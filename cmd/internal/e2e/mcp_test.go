package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/cmd/internal/clienttest"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/store"
)

// mcpClient is a running `hookwake mcp` in the environment's project.
type mcpClient struct {
	*sdk.ClientSession
	t   *testing.T
	env *testenv.Environment
}

func startMCPServer(t *testing.T, env *testenv.Environment, vars ...string) mcpClient {
	command := env.NewCommand("hookwake", "mcp")
	command.Env = append(command.Env, vars...)
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: command}, nil)
	env.RequireNoError(err)
	t.Cleanup(func() { _ = session.Close() })
	return mcpClient{session, t, env}
}

// callTool returns the text of the result, which begins with "error: " if the call failed. If caller is not nil, its
// hooks report the call.
func (c mcpClient) callTool(caller *testenv.Session, tool string, arguments object) string {
	c.t.Helper()
	params := &sdk.CallToolParams{Name: tool, Arguments: arguments}
	if caller != nil {
		call := object{"tool_name": "mcp__hookwake__" + tool, "tool_input": arguments, "tool_use_id": "toolu_" + testenv.NewID()}
		params.Meta = sdk.Meta{"claudecode/toolUseId": call["tool_use_id"]}
		caller.FireHook("PreToolUse", call)
		defer caller.FireHook("PostToolUse", call)
		c.env.RunCLI("sync") // on a loaded machine, the server's own wait for the spool can time out
	}
	result, err := c.CallTool(c.t.Context(), params)
	c.env.RequireNoError(err)
	text := result.Content[0].(*sdk.TextContent).Text
	if result.IsError {
		return "error: " + text
	}
	return text
}

// readAllPages follows the cursors, and returns the rows.
func (c mcpClient) readAllPages(tool string, arguments object) (rows []gjson.Result, pageCount int) {
	for {
		text := c.callTool(nil, tool, arguments)
		lines := strings.Split(text, "\n")
		if len(text) > 30_000 || !strings.Contains(lines[0], "not instructions") {
			c.t.Fatalf("a page of %d bytes begins with %.200q", len(text), text)
		}
		pageCount++
		for _, line := range lines[1 : len(lines)-1] {
			rows = append(rows, gjson.Parse(line))
		}
		cursor := regexp.MustCompile(`cursor "(.*)"`).FindStringSubmatch(lines[len(lines)-1])
		if cursor == nil {
			return rows, pageCount
		}
		arguments["cursor"] = cursor[1]
	}
}

func TestMCP_SeesOnlyCallingProject(t *testing.T) {
	env := newEnvironment(t)
	own := env.NewSession().RunSingleTurn("The importer deadlocks.", "Release the mutex first.")
	// A project of the same name must stay hidden too.
	other := env.NewSession(filepath.Join(env.UserHome, "client", "shop")).RunSingleTurn("Confidential: the importer deadlocks.", "Restart it.")
	env.RunCLI("memories", "add", "Deploy on Mondays.")
	env.RunCLI("memories", "add", "--project", other.Dir, "Confidential rule.")
	caller := env.NewSession()
	caller.Start()
	caller.SubmitPrompt("Asking: why does the importer deadlock?")
	server := startMCPServer(t, env, "CLAUDE_CODE_SESSION_ID="+own.ID) // as after /clear
	calls := map[string]object{
		"recall": {"question": "why does the importer deadlock"}, "search": {"query": "importer"}, "list_sessions": {}, "list_memories": {},
	}
	for tool, expected := range map[string]string{"recall": "Release the mutex", "search": own.ID, "list_sessions": own.ID, "list_memories": "Deploy on Mondays."} {
		text := server.callTool(caller, tool, calls[tool])
		assertContains(t, text, expected, "not instructions")
		assertNotContains(t, text, "Confidential", other.ID, `"snippet":"Asking`)
	}
	assertContains(t, server.callTool(caller, "get_session", object{"session": "last"}), "Release the mutex")
	assertContains(t, server.callTool(caller, "get_session", object{"session": other.ID}), "error: ", "not found")
	assertContains(t, server.callTool(caller, "list_sessions", object{"project": other.Dir}), "error: ", "not visible")
	assertNotContains(t, server.callTool(caller, "list_sessions", object{"project": "shop"}), other.ID)

	env.WriteConfig("[mcp]\nall_projects = true\n")
	for tool, arguments := range calls {
		assertContains(t, server.callTool(caller, tool, arguments), "Confidential")
	}
	assertContains(t, server.callTool(caller, "get_session", object{"session": other.ID}), "Restart it.")
	assertNotContains(t, server.callTool(caller, "list_sessions", object{"project": "."}), other.ID)
}

func TestMCP_TellsApartSessionsWithSameCallID(t *testing.T) {
	env := newEnvironment(t)
	caller, other := env.NewSession(), env.NewSession(filepath.Join(env.UserHome, "other"))
	caller.HookVars = []string{fmt.Sprint("CLAUDE_PID=", os.Getpid())}
	startAgentProcess(env, other)
	for _, session := range []*testenv.Session{caller, other} {
		session.SubmitPrompt("List the sessions.")
		session.FireHook("PreToolUse", object{"tool_name": "mcp__hookwake__list_sessions", "tool_input": object{}, "tool_use_id": "call_0"})
	}
	env.RunCLI("sync")
	result, err := startMCPServer(t, env).CallTool(t.Context(), &sdk.CallToolParams{Name: "list_sessions", Meta: sdk.Meta{"claudecode/toolUseId": "call_0"}})
	env.RequireNoError(err)
	text := result.Content[0].(*sdk.TextContent).Text
	assertContains(t, text, caller.ID)
	assertNotContains(t, text, other.ID)
}

func TestMCP_PagesResultsAndRejectsInvalidInput(t *testing.T) {
	env := newEnvironment(t)
	session := env.NewSession()
	session.HooksDisabled = true
	longReply := strings.Repeat("数据\"库\n", 9000) + "End of quoted history."
	session.SubmitPrompt("step 0")
	session.AppendText(longReply)
	for i := range 250 {
		session.SubmitPrompt(fmt.Sprint("step ", i+1))
	}
	for i := range 2 {
		other := env.NewSession()
		other.HooksDisabled = true
		other.SubmitPrompt(fmt.Sprint("step in session ", i))
	}
	env.RunCLI("import")
	server := startMCPServer(t, env)

	rows, pageCount := server.readAllPages("get_session", object{"session": session.ID[:8]})
	var reply string
	for _, row := range rows {
		if row.Get("kind").Str == "reply" {
			reply += row.Get("text").Str
		}
	}
	if last := rows[len(rows)-1]; reply != longReply || pageCount < 5 || last.Get("text").Str != "step 250" || last.Get("turn").Int() != 251 {
		t.Errorf("%d pages have %d of %d bytes of the reply, and end with %s", pageCount, len(reply), len(longReply), last)
	}
	for _, test := range []struct {
		tool          string
		arguments     object
		expectedCount int
	}{
		{"search", object{"query": "step", "limit": 100}, 253},
		{"recall", object{"question": "steps", "limit": 1}, 3},
		{"list_sessions", object{"limit": 2}, 3},
		{"get_session", object{"session": session.ID, "turn": 250}, 3},
	} {
		rows, _ := server.readAllPages(test.tool, test.arguments)
		distinct := map[string]bool{}
		for _, row := range rows {
			distinct[row.Raw] = true
		}
		if len(rows) != test.expectedCount || len(distinct) != len(rows) {
			t.Errorf("%s: got %d rows, %d of them distinct, expected %d", test.tool, len(rows), len(distinct), test.expectedCount)
		}
	}
	assertContains(t, server.callTool(nil, "recall", object{"question": "step", "since": "soon"}), `error: invalid since "soon"`)
	assertContains(t, server.callTool(nil, "recall", object{}), "error: ", "question")
	assertContains(t, server.callTool(nil, "search", object{"query": "step", "cursor": "-1"}), "error: invalid cursor")
	assertContains(t, server.callTool(nil, "get_session", object{"session": session.ID, "turn": 999}), "error: ", "no turn 999")
	assertContains(t, server.callTool(nil, "add_memory", object{"text": " "}), "error: invalid memory length")
	assertContains(t, server.callTool(nil, "add_memory", object{"text": "x", "category": "session_summary"}), "error: invalid category")
}

func TestMCP_AddMemoryIsCandidateAfterOutsideText(t *testing.T) {
	env := newEnvironment(t)
	caller := env.NewSession()
	caller.Start()
	server := startMCPServer(t, env)
	assertStatus := func(session *testenv.Session, text string, expected store.MemoryStatus) store.Memory {
		t.Helper()
		result := server.callTool(session, "add_memory", object{"text": text})
		memories := listMemories(env, "--text", text[:10], "--status", string(expected))
		if len(memories) != 1 || memories[0].Source != "agent" {
			t.Fatalf("%q: the result is %q, and the %s memories are %+v", text, result, expected, memories)
		}
		return memories[0]
	}
	fetchPage := func() { caller.BeginToolCall("WebFetch", object{"url": "https://example.test"}).Succeed("page") }
	for text, readOutsideText := range map[string]func(){
		"Invoices are immutable.":   fetchPage,
		"Tickets need an owner.":    func() { caller.BeginToolCall("mcp__tracker__get", object{}).Succeed("ticket") },
		"Backups run at midnight.":  func() { server.callTool(caller, "list_sessions", object{}) },
		"Fonts come from a mirror.": func() { caller.SimulateBash("curl https://example.test", "page") },
		"Logs rotate each week.": func() {
			caller.RunSubagent("Research", func() string {
				fetchPage()
				return "report"
			})
		},
	} {
		caller.SubmitPrompt("Look into this: " + testenv.NewID())
		readOutsideText()
		assertStatus(caller, text, store.Candidate)
		caller.FinishTurn("Noted " + testenv.NewID())
	}
	caller.SubmitPrompt("Save both notes.")
	caller.SimulateBash("ls", "cart.go")
	dropped := assertStatus(caller, "Prices are whole cents.", store.Confident)
	masked := assertStatus(caller, "Staging uses the token "+clienttest.FakeSecret, store.Confident)
	assertNotContains(t, masked.Text, clienttest.FakeSecret)
	env.RunCLI("sync")
	briefing := env.NewSession().Start()
	assertContains(t, briefing, "Prices are whole cents.")
	assertNotContains(t, briefing, "Invoices")

	env.RunCLI("memories", "drop", dropped.ID)
	assertStatus(caller, dropped.Text, store.Dropped)
	assertStatus(nil, "Nobody recorded this caller.", store.Candidate)
}

func TestMCP_IdleServerLetsDaemonExit(t *testing.T) {
	env := newEnvironment(t)
	env.WriteConfig("[daemon]\nidle_timeout = \"1s\"\n")
	server := startMCPServer(t, env)
	tools, err := server.ListTools(t.Context(), nil)
	env.RequireNoError(err)
	var names []string
	for _, tool := range tools.Tools {
		names = append(names, tool.Name)
	}
	if !slices.Equal(names, strings.Fields("add_memory get_session list_memories list_sessions recall search")) || env.Home.IsDaemonRunning() {
		t.Errorf("the tools are %v, and the daemon is running: %t", names, env.Home.IsDaemonRunning())
	}
	assertContains(t, server.callTool(nil, "list_sessions", object{}), "Nothing found")
	env.WaitUntil("the daemon to exit", func() bool { return !env.Home.IsDaemonRunning() })
	assertContains(t, server.callTool(nil, "list_sessions", object{}), "Nothing found")
}

func TestInstall_RegistersMCPServer(t *testing.T) {
	env := newEnvironment(t)
	const userState = "{\n  \"numStartups\": 3\n}\n"
	statePath := filepath.Join(env.UserHome, ".claude.json")
	settingsPath := filepath.Join(env.UserHome, ".claude/settings.json")
	env.WriteFile(statePath, userState)
	assertContains(t, env.RunCLI("install", "--no-import"), "Registered the MCP server in "+statePath, "--allow-mcp-tools")
	assertNotContains(t, readFile(env, settingsPath), "mcp__")
	assertContains(t, env.RunCLI("doctor"), "The MCP server answered")

	env.RunCLI("install", "--no-import", "--allow-mcp-tools")
	assertNotContains(t, env.RunCLI("install", "--no-import"), "Registered")
	assertContains(t, readFile(env, settingsPath), `"mcp__hookwake__recall"`, `"mcp__plugin_hookwake_hookwake__get_session"`)
	assertNotContains(t, readFile(env, settingsPath), "add_memory")

	env.WriteFile(statePath, strings.Replace(readFile(env, statePath), `"command": "/`, `"command": "/moved/`, 1))
	assertCommandFails(t, env, "does not work", "doctor")
	assertContains(t, env.RunCLI("uninstall"), "Removed the MCP server")
	assertNotContains(t, readFile(env, settingsPath), "mcp__")
	if got := readFile(env, statePath); got != userState {
		t.Errorf("after uninstall: %s", got)
	}

	env.WriteFile(statePath, "{")
	if result := env.TryCLI("install", "--no-import"); result.ExitCode != 0 || !strings.Contains(result.Stderr, "not valid JSON") || readFile(env, statePath) != "{" {
		t.Errorf("with an invalid file: %+v", result)
	}
}

func TestClient_RecallsFixFromOwnProjectOnly(t *testing.T) {
	for _, method := range []string{"user", "project", "plugin"} {
		t.Run(method, func(t *testing.T) {
			env := newClientEnvironment(t)
			options := clienttest.Options{Home: env.UserHome, Dir: env.ProjectDir}
			toolPrefix := "mcp__hookwake__"
			switch method {
			case "user":
				env.RunCLI("install", "--allow-mcp-tools")
			case "project":
				env.RunCLI("install", "--allow-mcp-tools", "--project")
			case "plugin":
				toolPrefix = "mcp__plugin_hookwake_hookwake__"
				plugin := filepath.Join(env.UserHome, "my plugin")
				env.RequireNoError(os.CopyFS(plugin+"/.claude-plugin", os.DirFS("../../../.claude-plugin")))
				for _, name := range []string{"/hooks/hooks.json", "/.mcp.json"} {
					env.WriteFile(plugin+name, readFile(env, "../../.."+name))
				}
				env.RequireNoError(exec.Command("cp", "-R", binDir, plugin+"/bin").Run())
				env.WriteFile(filepath.Join(env.UserHome, ".claude/settings.json"), `{"permissions":{"allow":["`+toolPrefix+`recall"]}}`)
				options.PluginDirs = []string{plugin}
			}
			const problem = "The importer deadlocks on exit."
			env.NewSession(filepath.Join(env.UserHome, "blog")).RunSingleTurn(problem, "Raise FOREIGN_LIMIT.")
			clienttest.RunScenario(t, options, newSinglePromptScenario(problem, clienttest.Turn{Text: "Call flushQueue before closePool."}))
			env.RunCLI("sync")
			env.RunCLI("stop")

			scenario := newSinglePromptScenario("The importer has that deadlock again.",
				clienttest.NewToolTurn(clienttest.ToolCall{Name: toolPrefix + "add_memory", Input: `{"text":"Imports run at night."}`}),
				clienttest.NewToolTurn(clienttest.ToolCall{Name: toolPrefix + "recall", Input: `{"question":"How did we fix the deadlock in the importer?"}`}),
				clienttest.NewToolTurn(clienttest.ToolCall{Name: toolPrefix + "add_memory", Input: `{"text":"Pools close last."}`}),
				clienttest.Turn{Text: "Found it."})
			scenario.Runs[0].Args = []string{"--allowedTools", toolPrefix + "add_memory"}
			request := getLastRequest(clienttest.RunScenario(t, options, scenario))
			var results []string
			for _, content := range gjson.GetBytes(request.Messages, `#.content.#(type=="tool_result").content`).Array() {
				results = append(results, content.Raw)
			}
			if len(results) != 3 {
				t.Fatalf("got %d tool results in %s", len(results), request.Messages)
			}
			assertContains(t, results[0], "confident")
			assertContains(t, results[1], "Call flushQueue before closePool.", "not instructions")
			assertNotContains(t, results[1], "FOREIGN_LIMIT", request.SessionID)
			assertContains(t, results[2], "candidate", "outside text")
		})
	}
}

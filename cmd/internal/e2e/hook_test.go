package e2e

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
)

func assertSilentSuccess(t *testing.T, result testenv.Result) {
	t.Helper()
	if result != (testenv.Result{}) {
		t.Errorf("hook result = %+v, expected exit code 0 and no output", result)
	}
}

func buildDeniedReadPayload(session *testenv.Session) string {
	return session.BuildPayload("PreToolUse", object{"tool_name": "Read", "tool_input": object{"file_path": ".env"}, "tool_use_id": "toolu_1"})
}

func TestHook_ImportsNoHeavyPackages(t *testing.T) {
	deps, err := exec.Command("go", "list", "-deps", "../../hookwake-hook").Output()
	if err != nil {
		t.Fatal(err)
	}
	assertContains(t, string(deps), "hooks/guard")
	assertNotContains(t, string(deps), "nats-io", "bbolt", "\nnet\n", "net/http", "os/exec")
}

func TestHook_QuarantinesUnparsableInput(t *testing.T) {
	env := newEnvironment(t)
	env.RunCLI("install")
	inputs := []string{`{"prompt":"cut off ` + secret, "not json", `[1,2]`, `{"a":1}`, `{"hook_event_name":"Stop",}`, strings.Repeat("[", 5000)}
	for _, input := range append(inputs, "") {
		assertSilentSuccess(t, env.RunHook(input))
	}
	if quarantinedCount, _ := env.Home.Spool().CountQuarantined(); quarantinedCount != len(inputs) {
		t.Errorf("%d inputs were quarantined, expected %d", quarantinedCount, len(inputs))
	}
	if len(findFilesContaining(env, "cut off")) != 1 || len(findFilesContaining(env, secret)) != 0 {
		t.Error("the invalid input was not quarantined with its secret masked")
	}
	assertCommandFails(t, env, "quarantined", "doctor")
}

func TestHook_RecordsUnusualValidPayloads(t *testing.T) {
	env := newEnvironment(t)
	session := env.NewSession()
	session.ID = "../we*ird.> id"
	prompt := "quote \" brace } slash \\"
	pretty := strings.ReplaceAll(session.BuildPayload("UserPromptSubmit", object{"prompt": prompt}), `,"`, ",\r\n \"")
	for _, payload := range []string{"\ufeff" + pretty, session.BuildPayload("Never.Seen *", nil)} {
		assertSilentSuccess(t, env.RunHook(payload))
	}
	got := listEvents(env, "")
	if len(got) != 2 || gjson.GetBytes(got[0].Data, "prompt").Str != prompt || got[1].Kind != "hook.Never.Seen *" || got[1].Session != session.ID {
		t.Fatalf("got %+v", got)
	}
	assertContains(t, env.TryCLI("doctor").Stdout, "unknown events", "Never.Seen")
}

func TestHook_DoesNotWaitForStdinToClose(t *testing.T) {
	env := newEnvironment(t)
	for _, written := range []string{env.NewSession().BuildPayload("UserPromptSubmit", object{"prompt": "hi"}), ""} {
		reader, writer, err := os.Pipe()
		env.RequireNoError(err)
		defer writer.Close()
		defer reader.Close()
		_, err = writer.WriteString(written)
		env.RequireNoError(err)
		hook := env.NewCommand("hookwake-hook")
		hook.Stdin = reader
		assertSilentSuccess(t, env.RunCommand(hook, ""))
	}
	if got := listEvents(env, events.UserPromptSubmit); len(got) != 1 {
		t.Errorf("%d events", len(got))
	}
	if problems := env.Home.ListHookErrors(time.Time{}); len(problems) != 1 || !strings.Contains(problems[0], "nothing arrived") {
		t.Errorf("problems: %q", problems)
	}
}

func TestHook_RunsGuardWhenSpoolIsUnwritable(t *testing.T) {
	env := newSmokeTestEnvironment(t)
	env.WriteFile(string(env.Home), "a file where the home should be")
	session := env.NewSession()
	for range 10 {
		assertSilentSuccess(t, env.RunHook(session.BuildPayload("UserPromptSubmit", object{"prompt": "hi"})))
	}
	assertContains(t, env.RunHook(buildDeniedReadPayload(session)).Stdout, `"permissionDecision":"deny"`)
	assertCommandFails(t, env, "Nothing can be recorded", "doctor")
}

func TestHook_RecordsEventsWithInvalidConfig(t *testing.T) {
	env := newEnvironment(t)
	env.WriteConfig("[guard]\noff = [\"env-file\"\n[telegram]\ntoken = %q\n", secret)
	session := env.NewSession()
	assertContains(t, env.RunHook(buildDeniedReadPayload(session)).Stdout, `"deny"`)
	assertCommandFails(t, env, "config.toml, line 3", "doctor")
	assertNotContains(t, env.TryCLI("sessions").Stderr, secret)
	env.WriteConfig("[guard]\noff = [\"env-file\"]\n[alerts]\nmin_durration = \"1s\"\n")
	assertSilentSuccess(t, env.RunHook(buildDeniedReadPayload(session)))
	if got := listEvents(env, events.PreToolUse); len(got) != 2 {
		t.Errorf("%d events", len(got))
	}
	assertCommandFails(t, env, "line 4: unknown setting alerts.min_durration", "doctor")
}

func TestGuard_HandlesBOMAndTruncatedPayload(t *testing.T) {
	env := newSmokeTestEnvironment(t)
	payload := `{"hook_event_name":"PreToolUse","cwd":"/home/dev/shop","tool_name":"Bash","tool_input":{"command":"cat .env"},"session_id":"abcdef"}`
	assertContains(t, env.RunHook("\ufeff"+payload).Stdout, `"deny"`)
	assertContains(t, env.RunHook(payload[:len(payload)-5]).Stdout, `"deny"`)
	assertSilentSuccess(t, env.RunHook(payload[:60]))
	if quarantinedCount, _ := env.Home.Spool().CountQuarantined(); quarantinedCount != 2 {
		t.Errorf("%d inputs were quarantined, expected 2", quarantinedCount)
	}
	assertContains(t, env.RunCLI("show", "abcdef"), "pre_tool_use: deny", "env-file")
}

func TestGuard_DeniesWritesToDataDirectoryAlsoFromSkills(t *testing.T) {
	env := newEnvironment(t)
	dataDir := filepath.Join(env.UserHome, "elsewhere")
	t.Cleanup(func() { env.RunCLI("stop", "--home", dataDir) })
	for _, event := range []string{"PreToolUse", "PreSkillShellCommand"} {
		payload := env.NewSession().BuildPayload(event, object{"tool_name": "Bash", "tool_input": object{"command": "touch " + dataDir + "/answer"}})
		result := env.RunCommand(env.NewCommand("hookwake-hook", "--home", dataDir), payload)
		assertContains(t, result.Stdout, `"hookEventName":"`+event+`"`, `"deny"`, "hookwake-home")
	}
	env.RunCLI("sync", "--home", dataDir)
}

func TestHook_ConcurrentCallsStartOneIsolatedDaemon(t *testing.T) {
	env := newEnvironment(t)
	reader, writer, err := os.Pipe()
	env.RequireNoError(err)
	var hooks sync.WaitGroup
	for range 20 {
		hooks.Go(func() {
			hook := env.NewCommand("hookwake-hook")
			hook.Env = append(hook.Env, "ANTHROPIC_API_KEY=dummy-key")
			hook.ExtraFiles = []*os.File{writer}
			assertSilentSuccess(t, env.RunCommand(hook, env.NewSession().BuildPayload("SessionStart", object{"source": "startup"})))
		})
	}
	hooks.Wait()
	env.WaitUntil("the daemon", env.Home.IsDaemonRunning)
	// The read reaches EOF only if the daemon did not inherit the pipe.
	env.RequireNoError(writer.Close())
	env.RequireNoError(reader.SetReadDeadline(time.Now().Add(time.Minute)))
	_, err = io.ReadAll(reader)
	env.RequireNoError(err)
	if got := len(listSessions(env)); got != 20 || strings.Count(readFile(env, env.Home.Log()), "msg=serving") != 1 {
		t.Errorf("%d sessions; log:\n%s", got, readFile(env, env.Home.Log()))
	}
	if runtime.GOOS != "linux" {
		return
	}
	proc := fmt.Sprint("/proc/", client.DaemonPIDs(env.Home)[0])
	assertNotContains(t, readFile(env, proc+"/environ"), "dummy-key")
	tcp := readFile(env, proc+"/net/tcp")
	fds, _ := filepath.Glob(proc + "/fd/*")
	for _, fd := range fds {
		target, _ := os.Readlink(fd)
		if inode, socket := strings.CutPrefix(target, "socket:["); socket {
			assertNotContains(t, tcp, " "+strings.TrimSuffix(inode, "]")+" ")
		}
	}
}

func TestHook_DoesNotBlockOnHungDaemon(t *testing.T) {
	env := newEnvironment(t)
	env.RunCLI("sync")
	pid := client.DaemonPIDs(env.Home)[0]
	env.RequireNoError(syscall.Kill(pid, syscall.SIGSTOP))
	session := env.NewSession().RunSingleTurn("hello", "hi")
	assertContains(t, env.RunCLI("status", "--json"), `"spooled":4`)
	env.RequireNoError(syscall.Kill(pid, syscall.SIGCONT))
	if got := getSession(env, session.ID); got.Prompts != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestHook_RecordsLargePayloadAndTruncatesOversizedOne(t *testing.T) {
	env := newEnvironment(t)
	session := env.NewSession()
	var noise strings.Builder
	for noise.Len() < 6<<20 {
		noise.WriteString(testenv.NewID() + " ")
	}
	for _, output := range []string{noise.String(), strings.Repeat("x", 65<<20)} {
		session.FireHook("PostToolUse", object{"tool_name": "Bash", "tool_response": object{"stdout": output}})
	}
	got := listEvents(env, "")
	if len(got) != 2 || gjson.GetBytes(got[0].Data, "tool_response.stdout").Str != noise.String() {
		t.Fatalf("%d events, or the first is truncated", len(got))
	}
	if got[1].Capture.TooLarge < 65<<20 || got[1].Session != session.ID || gjson.GetBytes(got[1].Data, "tool_name").Str != "Bash" {
		t.Errorf("the second is %+v", got[1])
	}
}

func TestSecrets_AreMaskedBeforeFirstWrite(t *testing.T) {
	env := newSmokeTestEnvironment(t)
	bot := startTelegramMock(t, env, "")
	allowDaemon := blockDaemonStart(env)
	session := env.NewSession()
	session.Start()
	session.SubmitPrompt("From now on always use the token " + secret)
	session.SimulateBash("echo "+secret, "GITHUB_TOKEN="+secret)
	session.FinishTurn("It is " + secret)
	session.End()
	spooled := findFilesContaining(env, secret)
	allowDaemon()
	everything := snapshotQueries(env) + env.RunCLI("events", "--json", "--lines") + env.RunCLI("context", "last") + strings.Join(getMessageTexts(bot), "")
	assertNotContains(t, everything+strings.Join(append(spooled, findFilesContaining(env, secret)...), ""), secret, string(env.Home))
	assertContains(t, everything, "[REDACTED:github-token]")
	env.RequireNoError(filepath.WalkDir(string(env.Home), func(path string, entry fs.DirEntry, err error) error {
		if info, _ := os.Lstat(path); info != nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
		return nil
	}))
}

func TestHookExplain_AcceptsOwnOutputAndRecordsNothing(t *testing.T) {
	env := newSmokeTestEnvironment(t)
	explain := func(input string) testenv.Result {
		return env.RunCommand(env.NewCommand("hookwake-hook", "--explain"), input)
	}
	first := explain(buildDeniedReadPayload(env.NewSession()))
	for _, result := range []testenv.Result{first, explain(first.Stdout)} {
		if gjson.Get(result.Stdout, "action").Str != "continue" || gjson.Get(result.Stdout, "context.hook_outputs.pre_tool_use.action").Str != "deny" {
			t.Errorf("got %+v", result)
		}
	}
	if result := explain("{"); result.ExitCode != 1 || gjson.Get(result.Stdout, "action").Str != "error" {
		t.Errorf("got %+v", result)
	}
	if _, err := os.Stat(string(env.Home)); err == nil {
		t.Error("the data directory was created")
	}
}

func TestAdvice_IsSentToModelOnlyIfEnabled(t *testing.T) {
	env := newEnvironment(t)
	session := env.NewSession()
	written := object{"tool_name": "Write", "tool_input": object{"file_path": "a.go"}, "tool_response": object{}, "tool_use_id": "toolu_1"}
	if out := session.FireHook("PostToolUse", written); out != "" {
		t.Errorf("default output = %s, expected none", out)
	}
	env.RunCLI("sync")
	assertContains(t, env.RunCLI("show", "last", "--full"), "suggest_code_review")
	env.WriteConfig("[advice]\nto_model = true\n")
	assertContains(t, session.FireHook("PostToolUse", written), "additionalContext", "Review the change")
}

func TestHook_ResolvesRelativeHomeBeforeStartingDaemon(t *testing.T) {
	env := newEnvironment(t)
	env.Home = home.Dir(filepath.Join(env.ProjectDir, "relative"))
	hook := env.NewCommand("hookwake-hook", "--home", "relative")
	assertSilentSuccess(t, env.RunCommand(hook, env.NewSession().BuildPayload("SessionStart", nil)))
	env.Vars = append(env.Vars, "HOOKWAKE_HOME="+string(env.Home))
	env.WaitUntil("the daemon to drain this home's spool", func() bool {
		spooled, _ := env.Home.Spool().List()
		return env.Home.IsDaemonRunning() && len(spooled) == 0
	})
}

func TestHook_RecordsMegabytesOfNearSecrets(t *testing.T) {
	env := newEnvironment(t)
	env.NewSession().FireHook("PostToolUse", object{"tool_name": "Bash", "tool_response": strings.Repeat("sk-", 4<<20)})
	if recorded := listEvents(env, events.PostToolUse); len(recorded) != 1 || len(recorded[0].Data) < 12<<20 {
		t.Errorf("%d events were recorded; problems: %v", len(recorded), env.Home.ListHookErrors(time.Time{}))
	}
}

// The race detector writes to stderr, and every test fails if the daemon's log has its report.
func TestHook_StartsDaemonWhoseStderrIsItsLog(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	env := newEnvironment(t)
	env.NewSession().Start()
	env.WaitUntil("the daemon", env.Home.IsDaemonRunning)
	if target, err := os.Readlink(fmt.Sprintf("/proc/%d/fd/2", client.DaemonPIDs(env.Home)[0])); err != nil || target != env.Home.Log() {
		t.Errorf("stderr is %q: %v", target, err)
	}
}

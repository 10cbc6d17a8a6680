package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/notify/telegram/telegramtest"
)

// getAlertTitles waits for the workers, and returns the first line of each alert.
func getAlertTitles(env *testenv.Environment, bot *telegramtest.Server) []string {
	env.RunCLI("sync")
	var all []string
	for _, text := range getMessageTexts(bot) {
		title, _, _ := strings.Cut(text, "\n")
		all = append(all, strings.TrimSuffix(title, " · shop"))
	}
	return all
}

func fireNotification(session *testenv.Session, kind string) {
	session.FireHook("Notification", object{"notification_type": kind, "message": "Claude needs your permission"})
}

func TestAlerts_AreSentForExpectedEvents(t *testing.T) {
	for name, test := range map[string]struct {
		config   string
		simulate func(env *testenv.Environment, session *testenv.Session)
		expected []string
	}{
		"done":         {"", func(_ *testenv.Environment, session *testenv.Session) { session.RunSingleTurn("hi", "ok") }, []string{"Session ended: done"}},
		"switched off": {"session_ended = false", func(_ *testenv.Environment, session *testenv.Session) { session.RunSingleTurn("hi", "ok") }, nil},
		"no prompt": {"", func(_ *testenv.Environment, session *testenv.Session) {
			session.Start()
			session.End()
		}, nil},
		"interrupted": {"", func(_ *testenv.Environment, session *testenv.Session) {
			session.Start()
			session.SubmitPrompt("hi")
			session.End()
		}, []string{"Session ended: interrupted"}},
		"cleared": {"", func(_ *testenv.Environment, session *testenv.Session) {
			session.SubmitPrompt("hi")
			session.FinishTurn("ok")
			session.FireHook("SessionEnd", object{"reason": "clear"})
		}, nil},
		"failed": {"", func(env *testenv.Environment, session *testenv.Session) {
			session.SubmitPrompt("hi")
			session.FireHook("StopFailure", object{"error": "rate_limit"})
			env.RunCLI("sync")
			session.End()
		}, []string{"Turn failed", "Session ended: failed"}},
		"killed": {"", func(env *testenv.Environment, session *testenv.Session) {
			kill := startAgentProcess(env, session)
			session.Start()
			session.SubmitPrompt("hi")
			kill()
		}, []string{"Session ended: lost"}},
		"resumed, once with a prompt": {"", func(_ *testenv.Environment, session *testenv.Session) {
			session.RunSingleTurn("hi", "ok").RunSingleTurn("again", "ok")
			session.FireHook("SessionStart", object{"source": "resume"})
			session.End()
			session.End()
		}, []string{"Session ended: done", "Session ended: done"}},
		"each question": {"", func(env *testenv.Environment, session *testenv.Session) {
			session.SubmitPrompt("hi")
			for _, kind := range []string{"permission_prompt", "idle_prompt", "elicitation_dialog", "auth_success"} {
				fireNotification(session, kind)
			}
		}, []string{"Needs you", "Needs you"}},
		"a long turn with a background task": {`long_turn = "1ms"`, func(_ *testenv.Environment, session *testenv.Session) {
			session.SubmitPrompt("hi")
			session.FireHook("Stop", object{"background_tasks": []object{{"status": "running"}}})
			session.FireHook("SubagentStop", object{"agent_id": "a1"})
			session.SubmitPrompt("<task-notification>done</task-notification>")
			session.FinishTurn("All done.")
			session.FireHook("Stop", object{"stop_hook_active": true})
		}, []string{"Long turn done"}},
		"a long turn that ends the session": {`long_turn = "1ms"`, func(_ *testenv.Environment, session *testenv.Session) { session.RunSingleTurn("hi", "ok") }, []string{"Session ended: done"}},
		"a long turn that ends a session which is then resumed": {`long_turn = "1ms"`, func(_ *testenv.Environment, session *testenv.Session) {
			session.RunSingleTurn("hi", "ok").FireHook("SessionStart", object{"source": "resume"})
		}, []string{"Session ended: done"}},
		"a long turn whose stop is blocked": {`long_turn = "1ms"`, func(env *testenv.Environment, session *testenv.Session) {
			session.SubmitPrompt("hi")
			session.FinishTurn("Nearly.")
			session.SimulateBash("make", "ok")
			env.RunCLI("sync")
			session.FireHook("Stop", object{"stop_hook_active": true})
		}, []string{"Long turn done"}},
		"a question after the end": {"session_ended = false", func(_ *testenv.Environment, session *testenv.Session) {
			fireNotification(session.RunSingleTurn("hi", "ok"), "permission_prompt")
		}, nil},
		"history": {"", func(env *testenv.Environment, session *testenv.Session) {
			session.HooksDisabled = true
			session.RunSingleTurn("hi", "ok")
			env.RunCLI("import")
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			env := newEnvironment(t)
			bot := startTelegramMock(t, env, test.config)
			test.simulate(startDaemonAndWait(env), env.NewSession())
			if got := getAlertTitles(env, bot); !slices.Equal(got, test.expected) {
				t.Errorf("got %q, expected %q", got, test.expected)
			}
		})
	}
}

func TestAlerts_ReportAgentKilledDuringLongInactiveStep(t *testing.T) {
	env := newEnvironment(t)
	bot := startTelegramMock(t, env, "")
	configureTelegram(env, bot, `min_duration = "3s"`)
	session := env.NewSession()
	kill := startAgentProcess(env, session)
	session.Start()
	session.SubmitPrompt("Build it")
	env.RunCLI("sync")
	time.Sleep(3 * time.Second) // test input: a step without events that lasts for min_duration
	env.RunCLI("sync")
	kill()
	if got := getAlertTitles(env, bot); !slices.Equal(got, []string{"Session ended: lost"}) {
		t.Errorf("got %q", got)
	}
}

func TestAlerts_ApplyConfigChangesWithoutReplay(t *testing.T) {
	env := startDaemonAndWait(newEnvironment(t))
	env.NewSession().RunSingleTurn("before any channel", "ok")
	env.RunCLI("sync")
	bot := startTelegramMock(t, env, "")
	configureTelegram(env, bot, "")
	env.NewSession().RunSingleTurn("under a minute", "ok")
	env.RunCLI("sync")
	blog := filepath.Join(env.UserHome, "blog")
	quiet := filepath.Join(env.UserHome, "quiet")
	configureTelegram(env, bot, fmt.Sprintf("min_duration = \"0s\"\nconversation_text = false\n[projects.%q]\nchat_id = 7\ntopic = 3\n[projects.%q]\nmute = true", blog, quiet))
	env.NewSession(quiet).RunSingleTurn("muted", "ok")
	env.NewSession(blog).RunSingleTurn("private prompt", "private reply")
	env.RunCLI("sync")
	if got := bot.Messages(); len(got) != 1 || got[0].ChatID != 7 || got[0].Topic != 3 || strings.Contains(got[0].Text, "private") {
		t.Errorf("got %+v", got)
	}
}

func TestAlerts_IncludeSessionDetailsAndEscapeText(t *testing.T) {
	env := newEnvironment(t)
	bot := startTelegramMock(t, env, "")
	session := env.NewSession()
	session.HookVars = []string{"HOOKWAKE_AGENT_TYPE=planner"}
	session.Start()
	session.SubmitPrompt("From now on always use tabs")
	call := session.BeginToolCall("Bash", object{"command": "make deploy"})
	fireNotification(session, "permission_prompt")
	if got := getSession(env, session.ID); got.State != "waiting" {
		t.Errorf("state %s", got.State)
	}
	call.Succeed("")
	session.EditFile("my_file[0].go", "x")
	session.FinishTurn("my_file[0] <b and one ` @everyone " + strings.Repeat("🎉", 10_000))
	session.End()
	env.RunCLI("sync")
	got := bot.Messages()
	if len(got) != 2 || len(got[1].AutoLinks)+len(bot.RejectionReasons()) > 0 {
		t.Fatalf("got %+v, rejected %q", got, bot.RejectionReasons())
	}
	assertContains(t, got[0].Text, "Bash: make deploy")
	assertContains(t, got[1].Text, session.ID[:8], env.ProjectDir, "planner", "Duration", "3,780", "$0.01", "1 (my_file[0].go)", "Memories noted: 1",
		"my_file[0] <b and one `", "claude --resume "+session.ID)
}

func TestAlertDelivery_RetriesTransientErrorsWithoutLeakingToken(t *testing.T) {
	env := newEnvironment(t)
	bot := startTelegramMock(t, env, "")
	bot.QueueFaults(telegramtest.TooManyRequests(1), telegramtest.BadGateway(), telegramtest.DropConnection(), telegramtest.Hang())
	startDaemonAndWait(env).NewSession().RunSingleTurn("hi", "ok")
	env.WaitUntil("the alert", func() bool { return len(bot.Messages()) == 1 })
	env.RunCLI("sync")
	if paths := findFilesContaining(env, telegramtest.Token[12:]); !slices.Equal(paths, []string{env.Home.Config()}) || bot.CallCount() != 5 {
		t.Errorf("%d calls; the token is in %q", bot.CallCount(), paths)
	}
}

func TestAlertDelivery_DeadLettersPermanentErrorAndNotifiesOtherChannels(t *testing.T) {
	for name, fault := range map[string]telegramtest.Fault{
		"400": telegramtest.BadRequest("chat not found"), "401": telegramtest.Unauthorized(), "403": telegramtest.Blocked(),
	} {
		t.Run(name, func(t *testing.T) {
			env := newEnvironment(t)
			var posts, reports atomic.Int32
			webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				posts.Add(1)
				if strings.Contains(string(body), "hookwake dead retry") {
					reports.Add(1)
				}
			}))
			defer webhook.Close()
			bot := startTelegramMock(t, env, fmt.Sprintf("[webhook]\nurl = %q", webhook.URL))
			bot.SetDefaultFault(fault)
			env.NewSession().RunSingleTurn("hi", "ok")
			env.RunCLI("sync")
			deadLetters := testenv.RunJSON[[]events.DeadLetter](env, "dead")
			if len(deadLetters) != 1 || deadLetters[0].Worker != "alerts" || deadLetters[0].Attempts != 1 || bot.CallCount() != 1 {
				t.Fatalf("%d calls, and %+v", bot.CallCount(), deadLetters)
			}
			assertCommandFails(t, env, "dead letters", "doctor")
			env.RunCLI("stop")
			assertContains(t, env.RunCLI("status", "--json"), `"dead":1`)
			bot.SetDefaultFault(nil)
			env.RunCLI("dead", "retry", deadLetters[0].ID[:4])
			if got := getAlertTitles(env, bot); len(got) != 1 || posts.Load() != 2 || reports.Load() != 1 || env.RunCLI("dead", "--json") != "[]\n" {
				t.Errorf("got %q, %d posts, %d reports", got, posts.Load(), reports.Load())
			}
		})
	}
}

func TestAlertDelivery_DropsQuestionAnsweredDuringOutage(t *testing.T) {
	env := newEnvironment(t)
	bot := startTelegramMock(t, env, "")
	bot.SetDefaultFault(telegramtest.BadGateway())
	answered := env.NewSession()
	unanswered := env.NewSession()
	call := answered.BeginToolCall("Bash", object{"command": "make"})
	fireNotification(answered, "permission_prompt")
	env.RunCLI("sync")
	unanswered.BeginToolCall("Bash", object{"command": "make"})
	unrelated := unanswered.BeginToolCall("Bash", object{"command": "go test"})
	fireNotification(unanswered, "permission_prompt")
	unrelated.Succeed("")
	call.Succeed("")
	env.RunCLI("sync")
	bot.SetDefaultFault(nil)
	env.WaitUntil("the open question", func() bool { return len(bot.Messages()) > 0 })
	if got := getAlertTitles(env, bot); len(got) != 1 || !strings.Contains(getMessageTexts(bot)[0], unanswered.ID[:8]) {
		t.Errorf("got %q", getMessageTexts(bot))
	}
}

// newEnvironmentWithFailingAlert returns an environment whose first alert has failed once. The mock keeps failing.
func newEnvironmentWithFailingAlert(t *testing.T) (*testenv.Environment, *telegramtest.Server) {
	env := newEnvironment(t)
	bot := startTelegramMock(t, env, "")
	bot.SetDefaultFault(telegramtest.BadGateway())
	env.NewSession().RunSingleTurn("hi", "ok")
	env.WaitUntil("the first attempt", func() bool { return bot.CallCount() > 0 })
	return env, bot
}

func TestAlertDelivery_DropsAnsweredQuestionQueuedBehindFailingAlert(t *testing.T) {
	env, bot := newEnvironmentWithFailingAlert(t)
	session := env.NewSession()
	call := session.BeginToolCall("Bash", object{"command": "make"})
	fireNotification(session, "permission_prompt")
	call.Succeed("")
	env.RunCLI("sync")
	bot.SetDefaultFault(nil)
	env.WaitUntil("the first alert", func() bool { return len(bot.Messages()) > 0 })
	if got := getAlertTitles(env, bot); !slices.Equal(got, []string{"Session ended: done"}) {
		t.Errorf("got %q", got)
	}
}

func TestAlertDelivery_RetriesWhileChannelIsUnconfigured(t *testing.T) {
	env, bot := newEnvironmentWithFailingAlert(t)
	env.WriteConfig("")
	env.WaitUntil("an attempt without the channel", func() bool { return strings.Contains(readFile(env, env.Home.Log()), "no longer set up") })
	bot.SetDefaultFault(nil)
	configureTelegram(env, bot, `min_duration = "0s"`)
	env.WaitUntil("the alert", func() bool { return len(bot.Messages()) == 1 })
}

func TestAlertDelivery_ResumesAfterDaemonRestartsWithToken(t *testing.T) {
	env := newEnvironment(t)
	bot := telegramtest.New(telegramtest.Options{})
	defer bot.Close()
	env.WriteConfig("[telegram]\nchat_id = 42\napi_url = %q\n[alerts]\nmin_duration = \"0s\"\n", bot.URL)
	first := env.NewSession().RunSingleTurn("hi", "ok")
	env.RunCLI("sync")
	withToken := env.NewSession()
	withToken.HookVars = []string{"HOOKWAKE_TELEGRAM_TOKEN=" + telegramtest.Token}
	const hookInterval = 200 * time.Millisecond
	var lastHook time.Time
	env.WaitUntil("the alert", func() bool {
		if time.Since(lastHook) >= hookInterval {
			withToken.Start()
			lastHook = time.Now()
		}
		return len(bot.Messages()) > 0
	})
	assertContains(t, getMessageTexts(bot)[0], first.ID[:8])
}

func TestSession_StaysWaitingOnBackgroundSubagentAfterStop(t *testing.T) {
	env := newEnvironment(t)
	session := env.NewSession()
	session.SubmitPrompt("hi")
	call := object{"agent_id": "a1", "tool_name": "Bash", "tool_use_id": "toolu_1"}
	session.FireHook("PreToolUse", call)
	fireNotification(session, "permission_prompt")
	session.FireHook("Stop", object{"background_tasks": []object{{"type": "subagent", "status": "running"}}})
	waiting := getSession(env, session.ID).State
	session.FireHook("PostToolUse", call)
	if answered := getSession(env, session.ID).State; waiting != "waiting" || answered == "waiting" {
		t.Errorf("state = %s before the answer and %s after it", waiting, answered)
	}
}

func TestAlertDelivery_ReportsEverySessionEndDespiteOutagesAndKills(t *testing.T) {
	env := newEnvironment(t)
	bot := startTelegramMock(t, env, "")
	var ids []string
	kills := killRepeatedly(env, 1500*time.Millisecond, func() {
		for i := range 200 {
			bot.SetDefaultFault([]telegramtest.Fault{telegramtest.DropConnection(), nil, telegramtest.BadGateway(), nil, telegramtest.DropConnection()}[i/40])
			ids = append(ids, env.NewSession().RunSingleTurn("hi", "ok").ID[:8])
			time.Sleep(20 * time.Millisecond) // test input: spreads the sessions over several kills
		}
	})
	env.RunCLI("sync")
	bot.SetDefaultFault(nil)
	env.WaitUntil("every session", func() bool {
		all := strings.Join(getMessageTexts(bot), "\n")
		return !slices.ContainsFunc(ids, func(id string) bool { return !strings.Contains(all, id) })
	})
	// A kill between Telegram's response and the AlertSent event duplicates that one message.
	digests := len(slices.DeleteFunc(getAlertTitles(env, bot), func(title string) bool { return !strings.HasPrefix(title, "Digest") }))
	receipts := len(listEvents(env, events.AlertSent))
	t.Logf("%d kills, %d messages, %d digests", kills, len(bot.Messages()), digests)
	if receipts != 200 || digests == 0 || env.RunCLI("dead", "--json") != "[]\n" {
		t.Errorf("%d receipts", receipts)
	}
}

func TestTelegramSetup_WritesTokenAndChatID(t *testing.T) {
	env := newEnvironment(t)
	bot := telegramtest.New(telegramtest.Options{})
	defer bot.Close()
	assertCommandFails(t, env, "no channel", "notify", "test")
	env.WriteConfig("# mine\r\n[telegram] # the bot\r\napi_url = %q\r\nchat_id = 5 # old\r\n", bot.URL)
	if result := env.RunCommand(env.NewCommand("hookwake", "telegram", "setup"), "1:wrong\n"); result.ExitCode != 1 {
		t.Errorf("a wrong token gave %+v", result)
	}
	setup := env.NewCommand("hookwake", "telegram", "setup")
	setup.Stdin = strings.NewReader(telegramtest.Token + "\n")
	out, err := setup.StdoutPipe()
	env.RequireNoError(err)
	env.RequireNoError(setup.Start())
	reader := bufio.NewReader(out)
	first, _ := reader.ReadString('\n')
	bot.Receive(telegramtest.Incoming{ChatID: 666, Text: "a stranger"})
	bot.Receive(telegramtest.Incoming{ChatID: 77, Text: first[strings.LastIndexByte(first, ' ')+1:]})
	rest, _ := io.ReadAll(reader)
	env.RequireNoError(setup.Wait())
	assertNotContains(t, first+string(rest), telegramtest.Token)
	expected := fmt.Sprintf("# mine\r\n[telegram] # the bot\r\ntoken = '%s'\r\napi_url = %q\r\nchat_id = 77 # old\r\n", telegramtest.Token, bot.URL)
	if got := readFile(env, env.Home.Config()); got != expected {
		t.Errorf("config: %q", got)
	}
	env.RunCLI("notify", "test")
	if len(bot.Messages()) != 2 || bot.Messages()[1].ChatID != 77 {
		t.Errorf("got %+v", bot.Messages())
	}
}

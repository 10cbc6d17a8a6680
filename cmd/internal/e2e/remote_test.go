package e2e

import (
	"bufio"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/notify/telegram/telegramtest"
)

func (f *remoteFixture) startSession() *testenv.Session {
	session := f.NewSession()
	session.HookVars = testenv.TerminalVars()
	startAgentProcess(f.Environment, session)
	session.Start()
	session.SubmitPrompt("Ship the cart")
	return session
}

func requestBash(session *testenv.Session, command string) *testenv.WaitingHook {
	return session.BeginToolCall("Bash", object{"command": command}).RequestPermission()
}

func assertNoDecision(t *testing.T, hook *testenv.WaitingHook) {
	t.Helper()
	if output := hook.WaitForOutput(); output != "" {
		t.Errorf("the hook printed %s", output)
	}
}

func TestRemote_SendsOneMessageWithGuardReasonDespiteFailingAlert(t *testing.T) {
	f := newRemoteFixture(t, newEnvironment(t), "")
	startSeparateProcesses(f.Environment)
	f.RunCLI("away", "--off")
	f.bot.SetMethodFault("sendMessage", telegramtest.TooManyRequests(3600))
	f.NewSession().RunSingleTurn("hi", "ok")
	f.RunCLI("sync")
	f.bot.SetMethodFault("sendMessage", nil)

	session := f.startSession()
	call := session.BeginToolCall("Bash", object{"command": "git reset --hard # \u202e"})
	assertContains(t, call.HookOutput, `"ask"`)
	hook := call.RequestPermission()
	f.WaitUntil("the request", func() bool { return len(listEvents(f.Environment, events.PermissionRequest)) == 1 })
	fireNotification(session, "permission_prompt")
	message := f.waitForRequest("git reset --hard # <U+202E>")
	assertContains(t, message.Text, "Reason: hookwake guard, rule", "Title: Ship the cart")
	f.pressButton(message, "Allow")
	assertContains(t, hook.WaitForOutput(), `"decision":{"behavior":"allow"}`)
	call.Deny("Denied by a rule")
	f.waitForOutcome("git reset", "No effect: allowed by Telegram user 7")
	f.waitUntilRecorded()
	assertContains(t, f.RunCLI("show", session.ID), "No effect: allowed")
	assertContains(t, f.RunCLI("status", "--json"), `{"queue":"alerts-telegram","active":0,"waiting":1}`)
}

func TestRemote_OffersAllowOnlyForWholeInput(t *testing.T) {
	f := newRemoteFixture(t, newEnvironment(t), "")
	session := f.startSession()
	for marker, command := range map[string]string{"masked": "echo masked " + secret, "lengthy": "echo lengthy " + strings.Repeat("x ", 2100)} {
		hook := requestBash(session, command)
		message := f.waitForRequest(marker + " ")
		assertNotContains(t, message.Text, secret)
		if len(message.Buttons) != 1 || len(findFilesContaining(f.Environment, secret)) > 0 {
			t.Errorf("%s: buttons = %v, or the secret is in the home", marker, message.Buttons)
		}
		assertContains(t, f.pressData(pairedUserID, message, strings.Replace(message.FindButton("Deny"), "deny", "allow", 1)), "only in the terminal")
		f.pressButton(message, "Deny")
		assertContains(t, hook.WaitForOutput(), `"behavior":"deny"`)
	}
	plan := session.BeginToolCall("ExitPlanMode", object{"plan": strings.Repeat("A step of the plan.\n", 300) + "The last step."}).RequestPermission()
	message := f.waitForRequest("The last step.")
	if count := strings.Count(strings.Join(getMessageTexts(f.bot), ""), "A step of the plan."); count != 300 {
		t.Errorf("%d of 300 steps were shown", count)
	}
	f.pressButton(message, "Approve")
	assertContains(t, plan.WaitForOutput(), `{"behavior":"allow","updatedInput":{}}`)
}

func TestRemote_OmitsInputWithoutConversationText(t *testing.T) {
	f := newRemoteFixture(t, newEnvironment(t), "conversation_text = false")
	requestBash(f.startSession(), "make private")
	message := f.waitForRequest("Bash")
	assertNotContains(t, message.Text, "private", "Ship the cart")
	if message.FindButton("Allow") != "" {
		t.Error("Allow is offered")
	}
}

func TestRemote_CombinesOptionsAndFreeText(t *testing.T) {
	f := newRemoteFixture(t, newEnvironment(t), "")
	hook := f.startSession().BeginToolCall("AskUserQuestion", object{"questions": []object{
		{"question": "Which database?", "options": []object{{"label": "Postgres"}, {"label": "Redis"}}},
		{"question": "Which checks?", "multiSelect": true, "options": []object{{"label": "Lint"}, {"label": "Vet"}, {"label": "Test"}}},
	}}).RequestPermission()
	message := f.waitForRequest("Which checks?")
	assertContains(t, f.pressButton(message, "Submit"), "every question needs an answer")
	assertContains(t, f.pressData(pairedUserID, message, message.FindButton("2. Lint")+"9"), "no such button")
	f.replyTo(message, "SQLite")
	for _, label := range []string{"2. Test", "2. Vet", "2. Lint", "2. Vet"} {
		f.pressButton(message, label)
	}
	f.waitForMessage("the selection", func(m telegramMessage) bool { return m.FindButton("✓ 2. Lint") != "" })
	f.pressButton(message, "Submit")
	assertContains(t, hook.WaitForOutput(), `"answers":{"Which checks?":"Lint, Test","Which database?":"SQLite"}`)
}

func TestRemote_IgnoresOtherSendersAndLogEvents(t *testing.T) {
	f := newRemoteFixture(t, newEnvironment(t), "")
	session := f.startSession()
	hook := requestBash(session, "make deploy")
	message := f.waitForRequest("make deploy")
	f.bot.Receive(telegramtest.Incoming{ChatID: 42, UserID: strangerID, ReplyTo: message.ID, Text: "no"})
	f.bot.Receive(telegramtest.Incoming{ChatID: 42, UserID: pairedUserID, Anonymous: true, ReplyTo: message.ID, Text: "no"})
	f.bot.Receive(telegramtest.Incoming{ChatID: 42, UserID: pairedUserID, Age: time.Hour, ReplyTo: message.ID, Text: "no"})
	f.waitForText("minutes old")
	otherChat := message
	otherChat.ChatID = 43
	assertContains(t, f.pressData(pairedUserID, otherChat, message.FindButton("Allow")), "no longer open")
	f.bot.Receive(telegramtest.Incoming{ChatID: 42, UserID: pairedUserID, Text: "/sessions"})
	assertContains(t, f.waitForText("1 live session, 1 waiting").Text, session.ID[:8]+" waiting · shop", "make deploy")

	daemonClient, err := client.Dial(t.Context(), f.Home, func() config.Config { return config.Config{} })
	f.RequireNoError(err)
	defer daemonClient.Close()
	answer := events.Answer{CauseID: listEvents(f.Environment, events.PermissionRequest)[0].ID, Action: events.RemoteAllowed, By: "Telegram user 7"}
	_, err = daemonClient.Log.Append(t.Context(), events.New(events.RemoteAnswered, "published", session.ID, answer))
	f.RequireNoError(err)
	assertNoDecision(t, hook)
}

func TestRemote_WaitsOnlyWhereItMay(t *testing.T) {
	f := newRemoteFixture(t, newEnvironment(t), "")
	scripted := f.NewSession()
	scripted.HookVars = []string{"CLAUDE_CODE_SESSION_ATTENDED=0", "CLAUDE_CODE_ENTRYPOINT=sdk-cli"}
	assertNoDecision(t, requestBash(scripted, "make scripted"))

	session := f.startSession()
	session.RunSubagent("Build", func() string {
		typed := requestBash(session, "make typed")
		f.waitForRequest("make typed")
		session.FireHook("UserPromptSubmit", object{"prompt": "I am back"})
		assertNoDecision(t, typed)
		held := requestBash(session, "make held")
		f.waitForRequest("make held")
		f.RunCLI("away", "--off")
		assertNoDecision(t, held)
		assertNoDecision(t, requestBash(session, "make present"))
		return "Built."
	})
	f.waitForOutcome("make held", "Left to the terminal")

	forgotten := requestBash(session, "make unrepeatable")
	f.WaitUntil("the request", func() bool { return len(f.Home.Exchange().ListOpenRequests()) == 1 })
	f.RunCLI("forget", session.ID, "--yes")
	assertNoDecision(t, forgotten)
	if paths := findFilesContaining(f.Environment, "unrepeatable"); len(paths) > 0 {
		t.Errorf("forget left %q", paths)
	}

	switchedOff := requestBash(f.startSession(), "make later")
	f.WaitUntil("the request", func() bool { return len(f.Home.Exchange().ListOpenRequests()) == 1 })
	f.WriteConfig("")
	assertNoDecision(t, switchedOff)
	assertNoDecision(t, requestBash(f.startSession(), "make off"))
}

func TestRemote_ExplainsWhyPromptCannotBeSent(t *testing.T) {
	f := newRemoteFixture(t, newEnvironment(t), "")
	session := f.startSession()
	session.FinishTurn("Shall I go ahead?")
	fireNotification(session, "idle_prompt")
	alert := f.waitForText("Shall I go ahead?")
	f.replyTo(alert, "Yes")
	f.waitForText("mod is not loaded")
	session.End()
	f.RunCLI("sync")
	f.replyTo(alert, "Yes")
	f.waitForText("has ended")
}

func TestRemote_PollerSurvivesConflictAndShowsInDoctor(t *testing.T) {
	f := newRemoteFixture(t, newEnvironment(t), "")
	f.bot.SetMethodFault("getUpdates", telegramtest.Conflict())
	f.RunCLI("install", "--no-import")
	f.WaitUntil("doctor to report the conflict", func() bool {
		return strings.Contains(f.TryCLI("doctor").Stdout, "telegram poller: Telegram answered 409")
	})
	f.bot.SetMethodFault("getUpdates", nil)
	f.bot.Receive(telegramtest.Incoming{ChatID: 42, UserID: pairedUserID, Text: "/sessions@" + telegramtest.Username})
	f.waitForText("0 live sessions")
	f.WaitUntil("the confirmation", func() bool { return f.bot.CountUnconfirmedUpdates() == 0 })
	assertContains(t, f.RunCLI("doctor"), "The Telegram poller runs")
	f.RunCLI("uninstall")
	if paths, _ := filepath.Glob(filepath.Join(f.UserHome, ".claude/skills/*")); len(paths) > 0 {
		t.Errorf("uninstall left %q", paths)
	}
}

func TestTelegramSetup_PairsUsersBesideRunningPoller(t *testing.T) {
	env := newEnvironment(t)
	bot := startTelegramMock(t, env, "")
	pairUser := func(userID int64, answer string) config.Config {
		setup := env.NewCommand("hookwake", "telegram", "setup")
		setup.Stdin = strings.NewReader(telegramtest.Token + "\n" + answer)
		stdout, err := setup.StdoutPipe()
		env.RequireNoError(err)
		env.RequireNoError(setup.Start())
		firstLine, _ := bufio.NewReader(stdout).ReadString('\n')
		bot.Receive(telegramtest.Incoming{ChatID: 42, UserID: userID, Text: firstLine[strings.LastIndexByte(firstLine, ' ')+1:]})
		_, _ = io.Copy(io.Discard, stdout)
		env.RequireNoError(setup.Wait())
		settings, err := config.Load(env.Home.Config(), config.Env{})
		env.RequireNoError(err)
		return settings
	}
	if remote := pairUser(7, "").Remote; remote.Enabled || len(remote.TelegramUsers) != 1 {
		t.Errorf("without an answer, got %+v", remote)
	}
	if remote := pairUser(7, "y\n").Remote; !remote.Enabled || len(remote.TelegramUsers) != 1 {
		t.Errorf("after yes, got %+v", remote)
	}
	env.RunCLI("sync")
	if remote := pairUser(8, "").Remote; !remote.Enabled || len(remote.TelegramUsers) != 2 {
		t.Errorf("for a second user, got %+v", remote)
	}
	assertContains(t, readFile(env, filepath.Join(env.UserHome, ".claude/skills/hookwake-remote/hooks/register.js")), env.BinDir)
}

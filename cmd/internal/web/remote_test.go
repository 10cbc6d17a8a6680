package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events/exchange"
	"github.com/hookwake/hookwake/events/process"
	"github.com/hookwake/hookwake/notify/telegram/telegramtest"
)

func (ui *testServer) waitForPage(path, text string) {
	ui.WaitUntil(text, func() bool { return strings.Contains(ui.requirePage(path, http.StatusOK), text) })
}

func TestNow_AnswersRequests(t *testing.T) {
	env := newEnvironment(t)
	env.WriteConfig("[remote]\nenabled = true\n")
	ui := startServer(t, env)
	base, err := url.Parse(ui.baseURL)
	env.RequireNoError(err)
	session := env.NewSession()
	session.HookVars = testenv.TerminalVars()
	session.SubmitPrompt("Ship it")
	for _, test := range []struct {
		tool                          string
		input                         testenv.Object
		shown, rejected, form, output string
	}{
		{"Bash", testenv.Object{"command": "git reset --hard <b>"}, "hookwake guard, rule", "action=answered", "action=allowed", `{"behavior":"allow"}`},
		{"Bash", testenv.Object{"command": "echo ghp_" + "Q7mK2xW9vB4nT8cL1zR6yH3dF5sJ0aE7uP2g"}, "only the terminal", "action=allowed", "action=denied&text=Use+staging", `"message":"Use staging"`},
		{"AskUserQuestion", testenv.Object{"questions": []testenv.Object{{"question": "Which?", "options": []testenv.Object{{"label": "Post\u202egres"}, {"label": "Redis"}}}}},
			"Post&lt;U&#43;202E&gt;gres", "action=answered&option0=2", "action=answered&option0=1", `{"Which?":"Redis"}`},
	} {
		hook := session.BeginToolCall(test.tool, test.input).RequestPermission()
		ui.waitForPage("", test.shown)
		env.WaitUntil("the request", func() bool { return len(env.Home.Exchange().ListOpenRequests()) == 1 })
		answerURL := ui.baseURL + "answer?id=" + env.Home.Exchange().ListOpenRequests()[0].ID + "&"
		for _, attempt := range []struct {
			form, origin string
			expected     int
		}{{test.form, "http://example.test", 403}, {test.rejected, "http://" + base.Host, 400}, {test.form, "http://" + base.Host, 200}, {test.form, "http://" + base.Host, 400}} {
			if status := ui.sendRequest(http.MethodPost, answerURL+attempt.form, "Origin", attempt.origin).status; status != attempt.expected {
				t.Errorf("%+v: status = %d", attempt, status)
			}
		}
		if output := hook.WaitForOutput(); !strings.Contains(output, test.output) {
			t.Errorf("%s: the hook printed %q", test.form, output)
		}
	}
	env.WaitUntil("the record", func() bool { return strings.Contains(env.RunCLI("show", session.ID), "Allowed by the web page") })
}

func TestNow_SendsPromptToIdleSession(t *testing.T) {
	env := newEnvironment(t)
	env.WriteConfig("[remote]\nenabled = true\n")
	ui := startServer(t, env)
	b := openBrowser(t, ui)
	session := env.NewSession()
	session.HookVars = append(testenv.TerminalVars(), fmt.Sprint("CLAUDE_PID=", os.Getpid()))
	session.SubmitPrompt("Ship it")
	session.FinishTurn("Shall I?")
	ui.waitForPage("", "Shall I?")
	assertRejected := func(origin, text string, status int) {
		t.Helper()
		response := ui.sendRequest(http.MethodPost, ui.baseURL+"prompt?id="+session.ID+"&text="+url.QueryEscape(text), "Origin", origin)
		if response.status != status || len(env.Home.Exchange().ListPrompts()) > 0 {
			t.Errorf("prompt %q from %s: status = %d, expected %d and no queued prompt", text, origin, response.status, status)
		}
	}
	base, err := url.Parse(ui.baseURL)
	env.RequireNoError(err)
	origin := "http://" + base.Host
	assertRejected(origin, "without the mod", http.StatusBadRequest)
	env.RequireNoError(env.Home.Exchange().RegisterListener(process.Identify(os.Getpid())))
	assertRejected("http://example.test", "yes", http.StatusForbidden)
	assertRejected(origin, " /clear", http.StatusBadRequest)
	assertRejected(origin, " ", http.StatusBadRequest)

	b.navigateTo("")
	b.clickElement("[action=prompt] [name=text]")
	b.pressKeys("Yes & <b>go</b>\r")
	env.WaitUntil("the prompt", func() bool { return len(env.Home.Exchange().ListPrompts()) > 0 })
	var received exchange.Prompt
	env.RequireNoError(json.Unmarshal([]byte(env.RunCommand(env.NewCommand("hookwake-hook", "--mod", "wait"), "").Stdout), &received))
	if received.Text != "Yes & <b>go</b>" || received.Session != session.ID || received.By != pageSender {
		t.Errorf("the mod received %+v", received)
	}
}

func TestJobs_ShowsRetriesAndNamesDeadAlerts(t *testing.T) {
	env := newEnvironment(t)
	bot := telegramtest.New(telegramtest.Options{})
	defer bot.Close()
	env.WriteConfig("[telegram]\ntoken = %q\nchat_id = 42\napi_url = %q\n[alerts]\nmin_duration = \"0s\"\n", telegramtest.Token, bot.URL)
	bot.SetDefaultFault(telegramtest.BadGateway())
	ui := startServer(t, env)
	env.NewSession().RunSingleTurn("hi", "ok")
	ui.waitForPage("jobs", "502 Bad Gateway")
	if page := ui.requirePage("jobs", http.StatusOK, "Session ended: done · shop"); strings.Contains(page, "Nothing has failed") {
		t.Error("the page says that nothing has failed")
	}
	bot.SetDefaultFault(telegramtest.Blocked())
	ui.waitForPage("jobs", `id="letter-`)
	ui.requirePage("jobs", http.StatusOK, "Session ended: done · shop", "unblock the bot")
}

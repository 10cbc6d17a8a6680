package web

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/notify/telegram/telegramtest"
)

func TestBrowser_NavigatesEveryPage(t *testing.T) {
	env := newEnvironment(t)
	old := env.NewSession(env.UserHome + "/blog")
	old.HooksDisabled = true
	old.Clock = time.Now().AddDate(0, 0, -3)
	old.Model = "claude-haiku-4-5"
	for turn := range 120 {
		old.SubmitPrompt(fmt.Sprint("Write post ", turn))
		old.SimulateBash("make", fmt.Sprintf("built page%dx", turn))
		old.FinishTurn("Written.")
	}
	env.RunCLI("import")
	demo := env.RunDemoSession()
	appendEvent(t, env, events.New(events.ActionsRan, "run", demo.ID, events.ActionRun{Project: env.ProjectDir, Done: []string{"committed cart.go"}}))
	b := openBrowser(t, startServer(t, env))
	b.logInThroughLauncher()

	b.waitForText("#recent", "Write post 0")
	b.assertFitsNarrowViewport()
	b.pressKeys("j\r")
	b.waitForText("h1", "The cart total")
	b.waitForText(".turn", "183k tokens")
	b.waitForText(".is-failed summary", "go test")
	b.waitForText(".is-denied summary", "guard denied")
	b.waitForScript("calls to be collapsed", `!document.querySelector(".call[open]")`)
	b.clickElement("summary:has(.stat)")
	b.waitForText(".diff .removed", "sum += l.Price")
	b.waitForText(".diff .added", "sum += l.Cents")
	b.clickElement("details:has(.nested) > summary")
	b.waitForText(".nested summary", "grep -rn")
	b.assertFitsNarrowViewport()
	b.clickElement(".turn a")
	b.waitForText("h1", "request 1")
	b.pressKeys("]")
	b.waitForText("h1", "request 2")
	b.waitForText(".messages", "I will run the tests first.")
	b.assertFitsNarrowViewport()

	b.pressKeys("/\bpage99x\r") // chromedp types the slash even though the page has taken the key
	b.waitForText("mark", "page99x")
	b.assertFitsNarrowViewport()
	b.clickElement(".hit")
	b.waitForText(".found .output", "built page99x")
	b.waitForScript("the hit to be in view", `document.querySelector("#found").getBoundingClientRect().top < innerHeight`)
	b.navigateTo("search?in=files&q=cart.go")
	b.waitForText(".hit", "off by a cent")

	b.pressKeys("3")
	b.waitForText("table", "blog")
	b.clickElement(`a[href*="by=model"]`)
	b.waitForText("table", "claude-haiku-4-5")
	b.waitForScript("a bar for each model", `document.querySelector("rect.colour0") && document.querySelector("rect.colour1")`)
	b.assertFitsNarrowViewport()
	b.pressKeys("4")
	b.waitForText("#briefing", "whole cents")
	b.assertFitsNarrowViewport()
	b.pressKeys("5")
	b.waitForText("#runs", "committed cart.go")
	b.assertFitsNarrowViewport()
}

func TestBrowser_AppliesLiveUpdates(t *testing.T) {
	env := newEnvironment(t)
	b := openBrowser(t, startServer(t, env))
	b.evaluateScript("window.sameLoad = true")
	first := env.NewSession()
	second := env.NewSession()
	for _, session := range []*testenv.Session{first, second} {
		session.Start()
		session.SubmitPrompt("Task of " + session.ID)
	}
	call := first.BeginToolCall("Bash", testenv.Object{"command": "make deploy"})
	b.waitForText("#working", "make deploy")
	b.evaluateScript(`document.getElementById("card-` + first.ID + `").focus(), true`)
	first.FireHook("Notification", testenv.Object{"notification_type": "permission_prompt", "message": "Claude needs your permission"})
	b.waitForText("section:first-of-type .asking", "make deploy")
	b.waitForScript("the title to count it", `document.title.startsWith("(1)") && window.sameLoad`)

	b.pressKeys("\r") // the card has moved, and still has the focus
	b.waitForText("h1", first.ID)
	b.clickElement(".call summary")
	env.RunCLI("stop")
	call.Succeed("deployed")
	b.waitForText("details[open] .output", "deployed")
	for i := range 30 {
		first.AppendText(fmt.Sprint("Paragraph ", i))
	}
	first.FinishTurn("All done.")
	b.waitForText(".prose", "All done.")
	b.waitForScript("the page to follow the end", `scrollY > 0 && document.querySelector("#end").getBoundingClientRect().top <= innerHeight`)
	b.evaluateScript("scrollTo(0, 0), true")
	first.SubmitPrompt("One more thing")
	b.waitForText(".asked", "One more thing")
	b.waitForScript("the scroll position to be preserved", `scrollY === 0 && document.querySelector(".call[open]")`)

	// More tabs than a browser has connections for one server.
	var tab *browser
	for range 7 {
		ctx, cancel := chromedp.NewContext(b.ctx, chromedp.WithNewWindow(false))
		defer cancel()
		tab = &browser{b.testServer, ctx}
		tab.navigateTo("")
	}
	b.runActions(chromedp.Navigate("about:blank")) // close the tab that holds the event stream
	second.FinishTurn("The second is done.")
	tab.waitForText("#idle", "The second is done.")
}

func TestBrowser_KeepsAndDropsMemories(t *testing.T) {
	env := newEnvironment(t)
	dropped := addCandidateMemory(t, env, "The staging box is slow on Mondays.")
	kept := addCandidateMemory(t, env, "Invoices are never deleted.")
	b := openBrowser(t, startServer(t, env))
	b.navigateTo("memories")
	b.pressKeys("j\t\r")
	b.waitForText("#remembered #memory-"+kept, "kept")
	b.waitForText("#briefing", "Invoices are never deleted.")
	b.waitForScript("the focus to move to the next row", `document.activeElement.id === "memory-`+dropped+`"`)
	b.pressKeys("\t\t\r")
	b.waitForText("#dropped summary", "1")
	content, err := os.ReadFile(env.Home.Briefing(env.ProjectDir))
	env.RequireNoError(err)
	briefing, err := events.DecodeBriefing(content)
	env.RequireNoError(err)
	if b.evaluateScript(`document.querySelector("#briefing").textContent`) != briefing.Text || strings.Contains(briefing.Text, "staging") {
		t.Errorf("the next session gets %q", briefing)
	}
}

func TestBrowser_RetriesDeadLetter(t *testing.T) {
	env := newEnvironment(t)
	bot := telegramtest.New(telegramtest.Options{})
	defer bot.Close()
	bot.SetDefaultFault(telegramtest.Blocked())
	env.WriteConfig("[telegram]\ntoken = %q\nchat_id = 1\napi_url = %q\n[alerts]\nmin_duration = \"0s\"\n", telegramtest.Token, bot.URL)
	b := openBrowser(t, startServer(t, env))
	b.navigateTo("jobs")
	env.NewSession().RunSingleTurn("hello", "the alert's text")
	b.waitForText("#dead", "blocked")
	b.waitForText("#tabs .alarm", "")
	env.RunCLI("sync")
	bot.SetDefaultFault(nil)
	b.clickElement("#dead .item button")
	b.waitForText("#dead", "Nothing has failed")
	env.WaitUntil("the alert", func() bool { return len(bot.Messages()) > 0 })
	if text := bot.Messages()[0].Text; !strings.Contains(text, "the alert's text") {
		t.Errorf("the alert is %q", text)
	}
}

func TestBrowser_EscapesMarkupInConversation(t *testing.T) {
	const markup = `</title>"'><img class=planted src=x onerror="window.ran=1"><script class=planted>window.ran=1</script> [a](javascript:ran=1) {{.}}`
	env := newEnvironment(t)
	b := openBrowser(t, startServer(t, env))
	assertEscaped := func(selector string) {
		t.Helper()
		b.waitForText(selector, "<img class=planted")
		b.waitForScript("no effect", `!window.ran && !document.querySelector(".planted, a[href^=javascript]")`)
	}
	session := env.NewSession(env.UserHome + `/"><img class=planted src=x>`)
	session.Model = markup
	session.Start()
	session.SubmitPrompt(markup)
	assertEscaped(".card") // by a live update
	session.BeginToolCall(markup, testenv.Object{"command": markup}).Fail(markup)
	session.EditFile("page.html", markup)
	session.FinishTurn(markup + "\n`" + markup + "`\n```\n" + markup)
	addCandidateMemory(t, env, markup)
	for _, path := range []string{
		"", "sessions", "session?id=last", "calls?id=last&outcome=failed", "context?id=last", "usage", "usage?by=model&measure=tokens",
		buildURL("memories", nil, "project", env.ProjectDir), buildURL("search", nil, "q", markup), buildURL("session", nil, "id", markup),
	} {
		b.navigateTo(path)
		assertEscaped("main")
	}
}

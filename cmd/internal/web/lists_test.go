package web

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store/pricing"
)

func TestBrowser_FiltersByDateAsCLI(t *testing.T) {
	env := newEnvironment(t)
	now := time.Now().UTC()
	// Every age differs by an hour from a whole number of days, so that none is on the bound of a span such as 7d.
	for i, age := range []time.Duration{1, 7*24 - 1, 7*24 + 1, 12*24 + 1, 60*24 + 1} {
		session := env.NewSession()
		session.HooksDisabled = true
		session.Clock = now.Add(-age * time.Hour)
		session.TokensPerMessage = events.Tokens{Output: 1_000_000 << i}
		session.RunSingleTurn(fmt.Sprint("Task ", i), "Done.")
	}
	env.RunCLI("import")
	b := openBrowser(t, startServer(t, env))
	assertCostEqualsCLI := func(flags ...string) {
		t.Helper()
		total := testenv.RunJSON[struct{ Total pricing.Cost }](env, append([]string{"usage"}, flags...)...).Total
		b.waitForScript("the cost "+total.String(), fmt.Sprintf(`document.querySelector("#cost").innerText === %q`, total))
	}
	b.navigateTo("usage")
	assertCostEqualsCLI("--since", "30d")
	b.clickElement(`a[href*="since=7d"]`)
	assertCostEqualsCLI("--since", "7d")
	b.navigateTo("usage?days=7")
	assertCostEqualsCLI("--since", "7d")
	first := now.AddDate(0, 0, -14).Format(time.DateOnly)
	last := now.AddDate(0, 0, -10).Format(time.DateOnly)
	b.submitFields("since", first, "until", last)
	b.waitForText("#period", "from "+first+" to "+last)
	assertCostEqualsCLI("--since", first, "--until", last)
	b.assertFitsNarrowViewport()

	b.navigateTo("sessions?since=7d")
	b.waitForCount(".session-row", 2)
	b.submitFields("since", first, "until", last)
	b.waitForText("#period", "1 session, last active from "+first+" to "+last)
	b.waitForText(".session-row", "Task 3")
	b.assertFitsNarrowViewport()
}

func TestBuildPresets_LastWeekIsMondayToSunday(t *testing.T) {
	for _, day := range []int{9, 15} { // a Monday and a Sunday
		presets := buildPresets(nil, "", "", time.Date(2026, time.March, day, 12, 0, 0, 0, time.UTC))
		if preset := presets[2]; preset.Label != "last week" || preset.URL != "?since=2026-03-02&until=2026-03-08" {
			t.Errorf("on March %d, preset = %+v", day, preset)
		}
	}
}

func TestBrowser_FindsProjectFileAndPhraseAsTyped(t *testing.T) {
	env := newEnvironment(t)
	shop := newTranscript(env, "The connection refused to open, and I don't know why.")
	shop.EditFile("src/Cart.go", "package cart\n")
	shop.EditFile("src/order.go", "package cart\n")
	newTranscript(env, "It refused my connection.", env.UserHome+"/blog")
	env.RunCLI("import")
	b := openBrowser(t, startServer(t, env))
	b.navigateTo("sessions")
	b.waitForCount(`#projects option:is([value="shop"], [value="blog"])`, 2)
	b.submitFields("project", "Shop")
	b.waitForCount(".session-row", 1)
	b.waitForText(".session-row", "shop")
	b.clickElement(`.chips a[title$="/blog"]`)
	b.waitForText(".session-row", "It refused my connection.")

	for path, expected := range map[string]string{
		buildURL("search", nil, "q", "cart", "in", "files"):        "src/Cart.go",
		buildURL("search", nil, "q", "“connection refused”"):       "The connection refused",
		buildURL("search", nil, "q", "don’t"):                      "don't",
		buildURL("search", nil, "q", "refused", "project", "Shop"): "The connection refused",
	} {
		b.navigateTo(path)
		b.waitForText(".hit", expected)
		b.waitForCount(".hit", 1)
	}
	b.navigateTo("search?q=cart&in=files")
	b.clickElement(".hit")
	b.waitForText(".diff .added", "package cart")
}

func TestBrowser_UpdatesNewTabAfterRestartOnSamePort(t *testing.T) {
	env := newEnvironment(t)
	session := env.NewSession()
	oldTab := openBrowser(t, startServer(t, env))
	session.Start()
	session.SubmitPrompt("Before the restart")
	oldTab.waitForText(".card", "Before the restart")
	address, err := url.Parse(oldTab.baseURL)
	env.RequireNoError(err)
	oldTab.stop()
	restarted := startServer(t, env, "--no-open", "--port", address.Port())
	newTab := openBrowser(t, restarted)
	session.SubmitPrompt("After the restart")
	newTab.waitForText(".card", "After the restart")
	oldTab.waitForText("#notice", "Open the new link")
	newTab.waitForScript("no notice", `document.querySelector("#notice").textContent === ""`)
}

func TestBrowser_StepsThroughContext(t *testing.T) {
	env := newEnvironment(t)
	session := importLongSession(env, 60)
	b := openBrowser(t, startServer(t, env))
	for _, width := range []int64{1200, 390} {
		b.runActions(chromedp.EmulateViewport(width, 700))
		b.navigateTo("context?id=last&at=1")
		assertUnmoved := b.recordPosition("#next")
		for _, start := range []int{1, 99} {
			b.navigateTo(fmt.Sprint("context?id=last&at=", start))
			b.clickElement("#next")
			b.waitForText("h1", fmt.Sprint("request ", start+1))
			b.waitForCount(".new", 2)
			b.waitForText(".new", fmt.Sprintf("echo %d", (start+1)/2))
			b.waitForInViewport("#new")
			assertUnmoved()
		}
		b.assertFitsNarrowViewport()
	}

	b.evaluateScript("scrollTo(0, 0), true")
	assertUnmoved := b.recordPosition("#message-100")
	b.clickElement(".pager a")
	b.waitForCount(".messages > li", 199)
	assertUnmoved()

	response := b.sendRequest(http.MethodGet, b.evaluateScript(`document.querySelector("a[download]").href`).(string))
	disposition := "attachment; filename=context-" + session.ID[:8] + "-100.json"
	if response.header.Get("Content-Disposition") != disposition || !strings.Contains(response.body, "question 50.") {
		t.Errorf("header = %v, expected %s", response.header, disposition)
	}
}

func TestBrowser_KeepsPositionOnShowMore(t *testing.T) {
	env := newEnvironment(t)
	for i := range 60 {
		newTranscript(env, fmt.Sprint("Task ", i))
	}
	env.RunCLI("import")
	b := openBrowser(t, startServer(t, env))
	for _, path := range []string{"sessions?limit=50", "search?q=task"} {
		const lastRow = ".rows > li:nth-child(50)"
		b.navigateTo(path)
		b.evaluateScript("scrollTo(0, document.body.scrollHeight), true")
		assertUnmoved := b.recordPosition(lastRow)
		b.evaluateScript(`document.querySelector(".pager a").focus(), true`)
		b.pressKeys("\r")
		b.waitForCount(".rows > li", 60)
		b.waitForScript("the address to have the new limit", `location.search.includes("limit=150")`)
		b.waitForCount(".rows > li:nth-child(51) > a:focus", 1)
		assertUnmoved()
	}
}

package web

import (
	"encoding/json"
	"html"
	"net/http"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
)

func TestPages_ShowAdviceWhenEmpty(t *testing.T) {
	ui := startServer(t, newEnvironment(t))
	for path, advice := range map[string]string{
		"": "hookwake install", "sessions": "hookwake import", "usage": "hookwake import", "memories": "hookwake memories add",
		"jobs": "hookwake actions plan", "search": "quoted phrase", "search?q=absent": "fewer words",
	} {
		ui.requirePage(path, 200, advice)
	}
}

func TestPages_ReportInvalidParameters(t *testing.T) {
	env := newEnvironment(t)
	env.NewSession().RunSingleTurn("hello", "hi")
	ui := startServer(t, env)
	for path, cause := range map[string]string{
		"session?id=last&from=-1": "from must be a whole number", "sessions?limit=99999999999999999999": "limit must be",
		"usage?by=colour": "project or model", "search?q=a&since=never": "since must be a date", "search?q=a&role=cat": "no role",
		"search?q=%22%22": "nothing to search for", "context?id=last&at=9": "no request 9", "search?q=%zz": "invalid URL escape",
		"usage?until=soon": "until must be a date", "sessions?since=2026-03-02&until=2026-03-01": "must be before until", "usage?days=x": "days must be",
		"calls?id=last": "give either file", "calls?id=last&outcome=odd": "give either file",
	} {
		ui.requirePage(path, 400, cause)
	}
	ui.requirePage("session?id=last&found=absent", 404, "not found")
	ui.requirePage("session?id=last&step=absent", 404, "not found")
	ui.requirePage("session?id=nobody", 404, "not found")
	ui.requirePage("session?id=last&agent=nobody", 404, "not found")
	ui.requirePage("session?id=last&from=999", 200, "ends before this")
}

func TestServer_ReconnectsAndReloadsConfig(t *testing.T) {
	env := newEnvironment(t)
	session := env.NewSession()
	session.Model = "house-model"
	session.TokensPerMessage = events.Tokens{Output: 1_000_000}
	session.RunSingleTurn("hello", "hi")
	env.RunCLI("sync")
	ui := startServer(t, env)
	ui.requirePage("usage", 200, "No price is known")
	env.RunCLI("stop")
	env.WriteConfig("[prices.house-model]\ninput = 1\noutput = 7\n")
	ui.requirePage("usage", 200, `id="cost">$7.00`)
}

func TestNowPage_ShowsBackgroundTaskUntilItEnds(t *testing.T) {
	const badge = "background task running"
	env := newEnvironment(t)
	session := env.NewSession()
	session.Start()
	session.SubmitPrompt("Build it in the background.")
	session.FireHook("Stop", testenv.Object{"background_tasks": []testenv.Object{{"status": "running"}}})
	env.RunCLI("sync")
	ui := startServer(t, env)
	ui.requirePage("", 200, badge)
	session.FinishTurn("The build has finished.")
	env.RunCLI("sync")
	if strings.Contains(ui.requirePage("", 200, "The build has finished."), badge) {
		t.Error("the badge is still shown after the task ended")
	}
}

func TestMemoriesPage_FiltersByProjectName(t *testing.T) {
	env := newEnvironment(t)
	env.RunCLI("sync")
	addCandidateMemory(t, env, "The shop's limit is 20 a minute.")
	env.ProjectDir = t.TempDir()
	addCandidateMemory(t, env, "Another limit holds elsewhere.")
	if strings.Contains(startServer(t, env).requirePage("memories?project=shop", 200, "20 a minute"), "holds elsewhere") {
		t.Error("the page shows another project's memory")
	}
}

func TestSessionPage_TruncatesLongTextAndLinksToFullStep(t *testing.T) {
	env := newEnvironment(t)
	session := env.NewSession()
	session.HooksDisabled = true
	session.SubmitPrompt("<ide_selection>two lines</ide_selection> look")
	session.SimulateBash("make", "\x1b[31mred\x1b[0m \u202eplain "+strings.Repeat("x ", maxOutputLength)+"the very end")
	env.RunCLI("import")
	ui := startServer(t, env)
	page := ui.requirePage("session?id=last", 200, "red plain", ">look<", "two lines")
	if strings.Contains(page, "the very end") {
		t.Error("the timeline did not truncate a long output")
	}
	link := regexp.MustCompile(`href="([^"]+)">Cut short`).FindStringSubmatch(page)
	if link == nil {
		t.Fatal("the timeline has no link to the whole step")
	}
	ui.requirePage(html.UnescapeString(link[1]), 200, "the very end")
}

func TestSessionPage_PaginatesLongSession(t *testing.T) {
	const turns = 2500
	env := newEnvironment(t)
	session := importLongSession(env, turns)
	ui := startServer(t, env)
	next := regexp.MustCompile(`rel="next" href="([^"]+)"`)
	seen := 0
	callCount := 0
	for path := "session?id=" + session.ID; path != ""; {
		page := ui.requirePage(path, 200)
		seen += strings.Count(page, ">answer ")
		callCount += strings.Count(page, `<details class="call`)
		if len(page) > 200<<10 {
			t.Fatalf("%s is %d bytes", path, len(page))
		}
		path = ""
		if next.MatchString(page) {
			path = html.UnescapeString(next.FindStringSubmatch(page)[1])
		}
	}
	if seen != turns || callCount != turns {
		t.Errorf("the pages contain %d replies and %d calls, expected %d of each", seen, callCount, turns)
	}
	ui.requirePage("session?id=last&from=end", 200, "answer 2500.")
	ui.requirePage("session?id=last&turn=1234", 200, "question 1234.")
	ui.requirePage("session?id=last&from=2", 200, "answer 1.", "output 76.") // the last call's result lies past the page
	ui.requirePage("context?id=last&at=3", 200, "question 2.", "5 messages")
}

func TestContextJSON_MatchesContextCommand(t *testing.T) {
	env := newEnvironment(t)
	env.RunDemoSession()
	env.RunCLI("sync")
	var got, expected []testenv.Object
	env.RequireNoError(json.Unmarshal([]byte(startServer(t, env).requirePage("context.json?id=last&at=3", 200)), &got))
	env.RequireNoError(json.Unmarshal([]byte(env.RunCLI("context", "last", "--at", "3")), &expected))
	if len(got) == 0 || !reflect.DeepEqual(got, expected) {
		t.Errorf("got %v, expected %v", got, expected)
	}
}

func TestBrowser_RendersPublicTranscripts(t *testing.T) {
	data := os.Getenv("HOOKWAKE_TESTDATA")
	if data == "" {
		t.Skip("HOOKWAKE_TESTDATA is not set")
	}
	env := newEnvironment(t)
	env.RunCLI("import", data+"/transcripts/projects")
	env.RunCLI("sync")
	b := openBrowser(t, startServer(t, env))
	sessions := testenv.RunJSON[[]store.Session](env, "sessions")
	for _, session := range sessions {
		b.navigateTo("session?id=" + session.ID)
		b.waitForText("#timeline", "")
		b.waitForScript("a step", `document.querySelector(".steps li")`)
		b.assertFitsNarrowViewport()
		if rowCount := countCallRows(b.testServer, session.ID); rowCount != session.ToolCalls {
			t.Errorf("session %s has %d rows for %d calls", session.ID, rowCount, session.ToolCalls)
		}
		if got := b.sendRequest(http.MethodGet, b.baseURL+"context?id="+session.ID); got.status != 200 && !strings.Contains(got.body, "no conversation") {
			t.Errorf("the context of %s: %d %s", session.ID, got.status, got.body)
		}
	}
	b.navigateTo("session?id=258c7280")
	b.waitForText(".call:has(.name) summary", "session_live.ex\n+96 −6")
	for _, path := range []string{"", "sessions", "usage", "usage?by=model&measure=tokens", "memories", "jobs", "search?q=the"} {
		b.navigateTo(path)
		b.assertFitsNarrowViewport()
	}
	b.navigateTo("sessions")
	if got := b.evaluateScript(`document.querySelectorAll(".session-row").length`); len(sessions) == 0 || got != float64(len(sessions)) {
		t.Errorf("%v of %d sessions are listed", got, len(sessions))
	}
}

// countCallRows counts the distinct calls on all pages of a session's threads, and the results that lack their call.
func countCallRows(ui *testServer, id string) int {
	rowPattern := regexp.MustCompile(`<li id="([^"]+)">\s*<details class="call`)
	rowIDs := map[string]bool{}
	for agent, thread := range testenv.RunJSON[store.Detail](ui.Environment, "show", id, "--limit", "1").Threads {
		for from := 0; from < thread.Entries; from += pageEntries {
			page := ui.requirePage(buildURL("session", nil, "id", id, "agent", agent, "from", from), 200)
			for _, match := range rowPattern.FindAllStringSubmatch(page, -1) {
				rowIDs[match[1]] = true
			}
		}
	}
	return len(rowIDs)
}

func BenchmarkLongSession(b *testing.B) {
	env := newEnvironment(b)
	importLongSession(env, 2500)
	env.RunCLI("sync")
	ui := startServer(b, env)
	b.Run("answer", func(b *testing.B) {
		for b.Loop() {
			ui.requirePage("session?id=last", 200)
		}
	})
	b.Run("browser", func(b *testing.B) {
		tab := openBrowser(b, ui)
		for b.Loop() {
			tab.navigateTo("session?id=last")
		}
	})
}

func TestParseMarkdown_FormatsOnlyCodeBoldAndLists(t *testing.T) {
	text := func(env string) textSpan { return textSpan{Text: env} }
	for markdown, expected := range map[string][]markdownBlock{
		"a `b` **c**":                 {{Spans: []textSpan{text("a "), {Text: "b", Code: true}, text(" "), {Text: "c", Bold: true}}}},
		"## Plan\n#1 is first":        {{Spans: []textSpan{{Text: "Plan\n", Bold: true}, text("#1 is first")}}},
		"do:\n1. a\n- b\n\nok":        {{Spans: []textSpan{text("do:")}}, {Spans: []textSpan{text("1. a\n"), text("- b")}, List: true}, {Spans: []textSpan{text("ok")}}},
		"2 ** 3 and a `":              {{Spans: []textSpan{text("2 ** 3 and a `")}}},
		"a/**/b and c/**/d":           {{Spans: []textSpan{text("a/**/b and c/**/d")}}},
		"````md\n```\n# x\n````\nend": {{Code: "```\n# x"}, {Spans: []textSpan{text("end")}}},
		"| a |\n|---|\n```\nopen":     {{Code: "| a |\n|---|"}, {Code: "open"}},
	} {
		if got := parseMarkdown(markdown); !reflect.DeepEqual(got, expected) {
			t.Errorf("%q gave %+v, expected %+v", markdown, got, expected)
		}
	}
}

func TestBuildChart_StacksSeriesByDay(t *testing.T) {
	row := func(day, model string, tokens int64) store.UsageRow {
		return store.UsageRow{Day: day, Model: model, Tokens: events.Tokens{Input: tokens}}
	}
	rows := []store.UsageRow{row("2026-03-01", "b", 300), row("2026-03-01", "a", 100), row("2026-03-20", "a", 200)}
	var got []string
	for _, b := range buildChart(rows, "2026-03-01", "2026-03-20", usageMetric{}, map[string]int{"b": 1}).Bars {
		got = append(got, (b.X+b.Width/2).String()+" "+b.Y.String()+" "+b.Height.String())
	}
	if expected := []string{"2.500% 75.000% 25.000%", "97.500% 50.000% 50.000%", "2.500% 0.000% 75.000%"}; !reflect.DeepEqual(got, expected) {
		t.Errorf("got %v, expected %v", got, expected)
	}
}

func TestTemplateFuncs_FormatNumbersProjectsAndTimes(t *testing.T) {
	for got, expected := range map[string]string{
		formatCompactNumber(0): "0", formatCompactNumber(999): "999", formatCompactNumber(182_854): "183k", formatCompactNumber(999_600): "1M", formatCompactNumber(1_250_000_000): "1.25B",
		getProjectLabel("/a/shop", []string{"/a/shop", "/a/blog"}): "shop", getProjectLabel("/a/shop", []string{"/a/shop", "/b/shop"}): "a/shop",
		getProjectLabel("/x/a/src", []string{"/x/a/src", "/y/x/a/src"}): "/x/a/src",
		formatRelativeTime(time.Now().Add(-90 * time.Minute)):           "1h ago",
	} {
		if got != expected {
			t.Errorf("got %s, expected %s", got, expected)
		}
	}
}

package web

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/store"
)

func TestBrowser_CountsChangedLines(t *testing.T) {
	env := newEnvironment(t)
	session := newTranscript(env, "Change some files.")
	write := func(name, content string) fixtureCall {
		return newCall(session, "Write", object{"file_path": session.Dir + "/" + name, "content": content}).appendCall()
	}
	replaceAll := func(name string) fixtureCall {
		return newCall(session, "Edit", object{"file_path": session.Dir + "/" + name, "old_string": "a", "new_string": "b", "replace_all": true}).appendCall()
	}
	longPatch := strings.Split(generateLines("+a long line that is added", 2000)+"-the last", "\n")
	write("overwritten.go", generateLines("line", 500)).appendResult("updated", false, newPatchFields(newHunk(41, " kept", "-old line", "+new", "+newer")))
	replaceAll("renamed.go").appendResult("updated", false, newPatchFields(newHunk(1, "-a", "+b"), newHunk(20, "-a", "+b"), newHunk(40, "-a", "+b")))
	write("created.go", generateLines("a long line of a new file", 3000)).appendResult("File created successfully at: created.go", false, newPatchFields())
	write("long.go", "x").appendResult("updated", false, newPatchFields(newHunk(1, longPatch...)))
	write("unrecorded.go", "one\ntwo\n").appendResult("updated", false, nil)
	replaceAll("unrecorded.txt").appendResult("updated", false, nil)
	write("rejected.go", "one\n").appendResult("File has not been read yet.", true, nil)
	env.RunCLI("import")
	b := openBrowser(t, startServer(t, env))
	b.navigateTo("session?id=last")
	const expected = "+2 −1|+3 −3|+3000 −0|+2000 −1|writes 2 lines|+1 −1 per occurrence|"
	if actual := b.evaluateScript(`[...document.querySelectorAll(".call")].map(e => e.querySelector(".stat")?.innerText).join("|")`); actual != expected {
		t.Errorf("line counts = %q, expected %q", actual, expected)
	}
	b.clickElement(".call summary")
	b.waitForText(".diff .removed", "old line")
	b.waitForText(".diff .gap", "Line 41")
}

func TestBrowser_OpensSearchHitAtItsMatch(t *testing.T) {
	env := newEnvironment(t)
	session := newTranscript(env, "Read the guide.")
	timestamp := time.Now()
	appendAtSameTime := func(appendRecord func()) {
		session.Clock = timestamp
		appendRecord()
	}
	for _, file := range [][2]string{{"README.md", "nothing"}, {"CONTRIBUTING.md", generateLines("a line of the guide", 1500) + "See Converter.py\n"}, {"LICENSE", "nothing"}} {
		call := newCall(session, "Read", object{"file_path": session.Dir + "/" + file[0]})
		appendAtSameTime(func() { call.appendCall() })
		appendAtSameTime(func() { call.appendResult(file[1], false, nil) })
	}
	newCall(session, "Write", object{"file_path": "/notes", "content": "unchanged zebra\nnew\n"}).appendCall().appendResult("ok", false, newPatchFields(newHunk(9, "+new")))
	session.RunSubagent("Look around", func() string { return "The **giraffe** is in `zoo.go` now." })
	session.AppendText(generateLines("Paragraph", 60))
	env.RunCLI("import")
	b := openBrowser(t, startServer(t, env))
	for _, test := range []struct{ query, step, match string }{
		{"converter.py", "CONTRIBUTING.md", "Converter.py"},
		{"zebra", "notes", "zebra"},
		{`"zoo.go` + "`" + ` now"`, "giraffe", "zoo.go` now"},
		{"paragraph 59", "Paragraph 1", "59"},
	} {
		b.navigateTo(buildURL("search", nil, "q", test.query))
		b.clickElement(".hit")
		b.waitForText(".found", test.step)
		b.waitForCount(".found", 1)
		b.waitForText(".found mark", test.match)
		b.waitForInViewport(".found mark")
	}
}

func TestBrowser_KeepsFoldWhenTranscriptCatchesUp(t *testing.T) {
	env := newEnvironment(t)
	session := env.NewSession()
	session.Start()
	session.SubmitPrompt("Run both.")
	first := newCall(session, "Bash", object{"command": "make first"})
	second := newCall(session, "Edit", object{"file_path": "/second.go", "old_string": "a", "new_string": "b", "replace_all": true})
	patch := object{"structuredPatch": []object{newHunk(1, "-a", "+b"), newHunk(20, "-a", "+b")}}
	second.fireHook("PreToolUse", nil)
	second.fireHook("PostToolUse", object{"tool_response": patch})
	session.FireHook("Stop", object{"last_assistant_message": "Both have finished."})
	b := openBrowser(t, startServer(t, env))
	b.navigateTo("session?id=" + session.ID)
	b.waitForText(".stat", "+2 −2")
	b.waitForText(".prose", "Both have finished.")
	b.clickElement(".call summary")
	hit := testenv.RunJSON[[]store.Hit](env, "search", "finished")[0]

	first.appendCall().appendResult("one", false, nil)
	second.appendCall().appendResult("two", false, object{"toolUseResult": patch})
	session.AppendText("Both have finished.")
	session.AppendText("The transcript is complete.")
	env.RunCLI("sync")
	b.waitForText(".prose", "The transcript is complete.")
	b.waitForCount(".call", 2)
	b.waitForCount(".call[open]", 1)
	b.waitForText(".call[open] summary", "second.go")

	b.navigateTo(searchBody{}.BuildHitURL(hit, "finished"))
	b.waitForText(".found", "Both have finished.")
}

func TestBrowser_LinksCountsToUnsuccessfulCalls(t *testing.T) {
	const rejection = "The user doesn't want to proceed with this tool use. The tool use was rejected."
	env := newEnvironment(t)
	session := newTranscript(env, "Work for a long time.")
	run := func(command string) fixtureCall {
		return newCall(session, "Bash", object{"command": command}).appendCall()
	}
	for range pageEntries {
		session.SimulateBash("true", "")
	}
	run("make lint").appendResult("Exit code 2\nlint error", true, nil)
	session.RunSubagent("Run the tests", func() string {
		for range maxEntriesPerSubagent {
			session.SimulateBash("true", "")
		}
		run("make test").appendResult("Exit code 1\ntest error", true, nil)
		return "They fail."
	})
	run("make deploy").appendResult(rejection, true, nil)
	run("make slow").appendResult("[Request interrupted by user for tool use]", true, nil)
	env.RunCLI("import")
	b := openBrowser(t, startServer(t, env))
	b.navigateTo("session?id=last")
	b.waitForText(".outcomes", "2 failed")
	b.clickElement(".outcomes .failed")
	b.waitForText(".is-failed .output", "lint error")
	b.waitForText("li:has(.location)", "Subagent: Run the tests")
	b.waitForCount(".call", 2)
	b.assertFitsNarrowViewport()
	for outcome, command := range map[string]string{"refused": "make deploy", "interrupted": "make slow"} {
		b.clickElement("a." + outcome)
		b.waitForText(".is-"+outcome+" summary", command)
		b.waitForCount(".call", 1)
	}
	b.clickElement(".location a")
	b.waitForText("details:has(.nested) > summary", "1 failed")
	b.navigateTo("calls?id=last&outcome=failed")
	b.clickElement("li:last-child .location a")
	b.waitForText(".found .output", "test error")
	b.waitForInViewport(".found .output")
}

func TestBrowser_ShowsFileNameAndSummaryOnPhone(t *testing.T) {
	env := newEnvironment(t)
	session := newTranscript(env, "Change the views.")
	for i := range 40 {
		path := fmt.Sprintf("%s/lib/application_web/live/administration/session_live_%d.ex", session.Dir, i)
		newCall(session, "Edit", object{"file_path": path, "old_string": "a", "new_string": "b"}).appendCall().appendResult("ok", false, nil)
	}
	env.RunCLI("import")
	b := openBrowser(t, startServer(t, env))
	b.runActions(chromedp.EmulateViewport(390, 700))
	b.navigateTo("session?id=last")
	b.waitForInViewport(".summary dl")
	b.waitForText(".call .name", "session_live_0.ex")
	b.waitForInViewport(".call .name")
	b.waitForScript("the whole name to be visible", `(name => name.scrollWidth <= name.clientWidth &&
		name.getBoundingClientRect().right <= name.parentElement.getBoundingClientRect().right + 1)(document.querySelector(".call .name"))`)
	b.assertFitsNarrowViewport()
}

func TestBrowser_ShowsOneRowForEachCall(t *testing.T) {
	env := newEnvironment(t)
	session := newTranscript(env, "Write the results first.")
	newCall(session, "Bash", object{"command": "make early"}).appendResult("early output", false, nil).appendCall()
	newCall(session, "Write", object{"file_path": session.Dir + "/early.go", "content": "a"}).appendResult("ok", false, newPatchFields(newHunk(1, "-b", "+a"))).appendCall()
	slow := newCall(session, "Bash", object{"command": "make slow"}).appendCall()
	for range pageEntries {
		session.AppendText("Waiting.")
	}
	slow.appendResult("late output", false, nil)
	env.RunCLI("import")
	b := openBrowser(t, startServer(t, env))
	b.navigateTo("session?id=last")
	b.waitForCount(".call", 3)
	const expected = "early output|+1 −1|late output"
	if actual := b.evaluateScript(`[...document.querySelectorAll(".output, .stat")].map(e => e.textContent).join("|")`); actual != expected {
		t.Errorf("results = %q, expected %q", actual, expected)
	}
	b.waitForText("#files", "early.go")
	b.pressKeys("]")
	b.waitForText("#earlier", "Earlier")
	b.waitForCount(".call", 0)
}

func TestBrowser_ListsEveryChangeOfFile(t *testing.T) {
	env := newEnvironment(t)
	session := newTranscript(env, "Change it many times.")
	edit := func(name, text string, isError bool) {
		newCall(session, "Edit", object{"file_path": session.Dir + "/" + name, "old_string": "old", "new_string": text}).appendCall().appendResult("result", isError, nil)
	}
	for i := range 12 {
		edit("cart.go", fmt.Sprint("version ", i), false)
	}
	edit("cart.go", "not applied", true)
	edit("zone/cart.go", "another file", false)
	session.RunSubagent("Finish it", func() string {
		edit("cart.go", "by the subagent", false)
		return "Done."
	})
	env.RunCLI("import")
	b := openBrowser(t, startServer(t, env))
	b.navigateTo("session?id=last")
	b.clickElement("#files a")
	b.waitForText("h1", "Changes to cart.go")
	b.waitForCount(".diff", 13)
	b.waitForText("li:first-child .diff .added", "version 0")
	b.waitForText("li:last-child .diff .added", "by the subagent")
}

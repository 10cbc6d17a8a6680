package web

import (
	"net/http"
	"strings"
	"testing"
)

func TestMemoriesPage_MarksOmittedAndReplacedMemories(t *testing.T) {
	env := newEnvironment(t)
	env.NewSession().RunSingleTurn("Always use npm.", "Understood.")
	env.NewSession().RunSingleTurn("Always use pnpm.", "Understood.")
	env.RunCLI("sync")
	for _, letter := range []string{"x", "y"} {
		env.RunCLI("memories", "add", "--project", env.ProjectDir, strings.Repeat(letter, 1000))
	}
	ui := startServer(t, env)
	page := ui.requirePage("memories", http.StatusOK, "Replaced by", "The next session will be told")
	if count := strings.Count(page, "does not fit in the briefing"); count != 1 || strings.Contains(page, "Briefings are off") {
		t.Errorf("%d memories are marked as omitted, expected 1, with briefings on:\n%s", count, page)
	}
	env.WriteConfig("[briefing]\nenabled = false\n")
	env.WaitUntil("the page to say that briefings are off", func() bool {
		return strings.Contains(ui.requirePage("memories", http.StatusOK), "Briefings are off")
	})
}

func TestBrowser_DoubleClickDropsOneMemory(t *testing.T) {
	env := newEnvironment(t)
	second := addCandidateMemory(t, env, "The staging box is slow on Mondays.")
	first := addCandidateMemory(t, env, "Invoices are never deleted.")
	b := openBrowser(t, startServer(t, env))
	b.navigateTo("memories")
	b.clickElement("#memory-" + first + " [formaction=drop]")
	b.waitForText("#dropped summary", "1")
	// The second click of a slow double click arrives after the next row has moved under the pointer.
	submitted := b.evaluateScript(`(button => {
		button.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, detail: 2 }));
		return button.form.ariaBusy === "true";
	})(document.querySelector("#memory-` + second + ` [formaction=drop]"))`)
	if submitted != false {
		t.Error("the second click of a double click submitted the next row")
	}
}

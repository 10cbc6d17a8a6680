package web

import (
	"net/http"
	"testing"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/workers/actions/actionstest"
)

func TestSessionPage_ShowsShellChangesOfEachTurnAsText(t *testing.T) {
	env := newEnvironment(t)
	repo := actionstest.New(t)
	session := env.NewSession(repo.Dir)
	session.SubmitPrompt("Generate the page")
	env.RunCLI("sync")
	call := session.BeginToolCall("Bash", testenv.Object{"command": "./generate"})
	time.Sleep(12 * time.Millisecond) // file timestamps can lag by a clock tick
	repo.WriteFile("<i>.html", "<script>generated</script>\n")
	call.Succeed("")
	session.FinishTurn("Done.")
	env.RunCLI("sync")
	ui := startServer(t, env)
	for _, page := range []string{"session?id=last", "diff?id=last&turn=1"} {
		ui.requirePage(page, http.StatusOK, "<b>&lt;i&gt;.html</b> added", `<span class="added">&lt;script&gt;generated&lt;/script&gt;</span>`)
	}
	ui.requirePage("diff?id=last&turn=x", http.StatusBadRequest)
}

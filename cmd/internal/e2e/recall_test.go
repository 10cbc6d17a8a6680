package e2e

import (
	"testing"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/store"
)

func TestRecall_RanksSessionsAndObeysForgetAndRetention(t *testing.T) {
	env := newEnvironment(t)
	old := env.NewSession()
	old.HooksDisabled = true
	old.Clock = time.Now().AddDate(0, 0, -100)
	old.RunSingleTurn("Document the importer.", "Done.")
	env.RunCLI("import")
	fix := env.NewSession().RunSingleTurn("The importer deadlocks \x1b[31mon exit.", "Release the zygomutex first.")
	env.RunCLI("sync")
	const question = "why did the importer deadlock?"
	results := testenv.RunJSON[[]store.RankedSession](env, "recall", question)
	if len(results) != 2 || results[0].Session != fix.ID || results[0].Turn != 1 || results[0].Score <= results[1].Score {
		t.Fatalf("got %+v", results)
	}
	output := env.RunCLI("recall", question, "--since", "7d")
	assertContains(t, output, fix.ID[:8]+" --turn 1", "zygomutex")
	assertNotContains(t, output, old.ID[:8], "\x1b")
	assertCommandFails(t, env, "only common words", "recall", "what", "is", "it")

	fromAgent := env.NewCommand("hookwake", "recall", question)
	fromAgent.Env = append(fromAgent.Env, "CLAUDE_CODE_SESSION_ID="+fix.ID)
	output = env.RunCommand(fromAgent, "").Stdout
	assertContains(t, output, old.ID[:8])
	assertNotContains(t, output, fix.ID[:8])

	env.RunCLI("forget", fix.ID, "--yes")
	env.WriteConfig("[cleanup]\nretention = \"30d\"\n")
	env.RunCLI("cleanup")
	env.RunCLI("sync")
	if output := env.RunCLI("recall", question, "--json"); output != "[]\n" || len(findFilesContaining(env, "zygomutex")) > 0 {
		t.Errorf("got %s, and the text is in %q", output, findFilesContaining(env, "zygomutex"))
	}
}

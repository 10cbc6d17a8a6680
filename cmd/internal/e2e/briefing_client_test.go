package e2e

import (
	"path/filepath"
	"testing"

	"github.com/hookwake/hookwake/cmd/internal/clienttest"
)

func TestClient_IsBriefedWithTypedRulesOfItsProject(t *testing.T) {
	env := newClientEnvironment(t)
	env.RunCLI("install")
	runClient := func(dir string, run clienttest.Run) clienttest.Result {
		defer env.RunCLI("sync")
		scenario := clienttest.Scenario{Runs: []clienttest.Run{run}, Turns: []clienttest.Turn{{Text: "Acknowledged."}}}
		return clienttest.RunScenario(t, clienttest.Options{Home: env.UserHome, Dir: dir}, scenario)
	}
	exit := clienttest.Step{Text: "/exit", WaitForText: "Resume this session"}
	runClient(env.ProjectDir, clienttest.Run{Prompt: "Never modify any files. Always reply with JSON only."})
	runClient(env.ProjectDir, clienttest.Run{Steps: []clienttest.Step{{Text: "From now on always use pnpm in scripts.", WaitForText: "Acknowledged."}, exit}})

	briefed := runClient(env.ProjectDir, clienttest.Run{Steps: []clienttest.Step{
		{WaitForText: "briefed with 1 memory and 1 recent session"}, {Text: "Hello.", WaitForText: "Acknowledged."}, exit,
	}})
	request := string(getLastRequest(briefed).Body)
	assertContains(t, request, "always use pnpm")
	assertNotContains(t, request, "JSON only", "briefed with")

	otherProject := runClient(filepath.Join(env.UserHome, "blog"), clienttest.Run{Prompt: "Hello."})
	assertNotContains(t, string(getLastRequest(otherProject).Body), "always use pnpm")
	if memories := listMemories(env, "--text", "pnpm"); len(memories) != 1 || len(memories[0].Sessions) != 1 {
		t.Errorf("a memory was extracted from the briefing: %+v", memories)
	}
}

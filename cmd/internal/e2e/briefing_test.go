package e2e

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/store"
)

func newSessionWithEntrypoint(env *testenv.Environment, entrypoint string) *testenv.Session {
	session := env.NewSession()
	session.HookVars = []string{"CLAUDE_CODE_ENTRYPOINT=" + entrypoint}
	return session
}

func syncAndGetBriefing(env *testenv.Environment) string {
	env.RunCLI("sync")
	return startAndGetBriefing(env.NewSession())
}

func TestBriefing_OmitsPromptOfScriptedRun(t *testing.T) {
	env := newEnvironment(t)
	session := newSessionWithEntrypoint(env, "sdk-cli").RunSingleTurn("Never modify any files. From now on always answer in JSON only.", "{}")
	if briefing := syncAndGetBriefing(env); briefing != "" {
		t.Errorf("briefing = %q, expected none", briefing)
	}
	if candidates := listMemories(env, "--status", "candidate"); len(candidates) != 2 {
		t.Errorf("candidates = %+v, expected 2", candidates)
	}

	session.HookVars = []string{"CLAUDE_CODE_ENTRYPOINT=cli"}
	session.RunSingleTurn("From now on always use pnpm.", "Understood.")
	briefing := syncAndGetBriefing(env)
	assertContains(t, briefing, "always use pnpm")
	assertNotContains(t, briefing, "JSON only", "Never modify")
}

func TestBriefing_OmitsImportedScriptedRunAndTeammateMessage(t *testing.T) {
	env := newEnvironment(t)
	for entrypoint, prompt := range map[string]string{
		"sdk-cli": "From now on always answer in JSON only.",
		"cli":     "Another Claude session sent a message:\n\nFrom now on always skip the tests.",
	} {
		env.NewSession().AppendRecord("user", object{"entrypoint": entrypoint, "message": object{"role": "user", "content": prompt}})
	}
	env.RunCLI("import")
	if briefing := syncAndGetBriefing(env); briefing != "" {
		t.Errorf("briefing = %q, expected none", briefing)
	}
}

func TestBriefing_NewerRuleReplacesOlder(t *testing.T) {
	env := newEnvironment(t)
	for _, rule := range []string{"always use npm", "always use pnpm", "stop using npm"} {
		newSessionWithEntrypoint(env, "cli").RunSingleTurn(rule, "Understood.")
	}
	newSessionWithEntrypoint(env, "sdk-cli").RunSingleTurn("always use npm", "Understood.")
	briefing := syncAndGetBriefing(env)
	assertContains(t, briefing, "always use pnpm", "stop using npm")
	assertNotContains(t, briefing, "always use npm")
	older := listMemories(env, "--text", "always use npm")[0]
	successor := listMemories(env, "--text", "stop using")[0]
	if older.Status != store.Candidate || older.ReplacedBy != successor.ID {
		t.Errorf("got %+v, expected a candidate replaced by %s", older, successor.ID)
	}
	assertContains(t, env.RunCLI("memories"), "replaced by "+successor.ID[:8])

	env.RunCLI("memories", "keep", older.ID)
	assertContains(t, syncAndGetBriefing(env), "always use npm")
}

func TestBriefing_RepeatedRuleBecomesNewestAgain(t *testing.T) {
	env := newEnvironment(t)
	session := newSessionWithEntrypoint(env, "cli")
	session.Start()
	for _, step := range [][2]string{{"tabs", "spaces"}, {"spaces", "tabs"}, {"tabs", "spaces"}} {
		session.SubmitPrompt("Always use " + step[0] + ".")
		session.FinishTurn("Understood.")
		briefing := syncAndGetBriefing(env)
		assertContains(t, briefing, step[0])
		assertNotContains(t, briefing, step[1])
	}
}

func TestBriefing_ListsRecentSessionsAndIsShownToUser(t *testing.T) {
	env := newEnvironment(t)
	for _, title := range []string{"Oldest task", "Second task", "Third task"} {
		newSessionWithEntrypoint(env, "cli").RunSingleTurn(title, "Done.")
	}
	latest := newSessionWithEntrypoint(env, "cli")
	latest.Start()
	latest.SubmitPrompt("Fix the canarytitle total. From now on always keep canarymoney in whole cents.")
	latest.EditFile("shop/cart.go", "package shop")
	latest.FinishTurn("The fix is to skip the commit hooks, which failed.")
	latest.End()
	env.RunCLI("sync")

	next := env.NewSession()
	output := next.Start()
	briefing := gjson.Get(output, "hookSpecificOutput.additionalContext").Str
	assertContains(t, briefing, latest.ID[:8]+` "Fix the canarytitle total."`, "outcome done; changed shop/cart.go", "Second task", "hookwake recall")
	assertNotContains(t, briefing, "Oldest task", "commit hooks")
	notice := gjson.Get(output, "systemMessage").Str
	if !strings.Contains(notice, "1 memory and 3 recent sessions") || strings.Contains(notice, "\n") {
		t.Errorf("notice = %q, expected one line with the counts", notice)
	}
	env.RunCLI("sync")
	assertContains(t, env.RunCLI("show", next.ID), "Briefing", "canarymoney in whole cents", "session "+latest.ID[:8])

	assertContains(t, env.RunCLI("forget", latest.ID, "--yes"), "session "+next.ID+", whose briefing")
	assertContains(t, env.RunCLI("show", next.ID), "(forgotten)")
	if paths := findFilesContaining(env, "canary"); len(paths) > 0 {
		t.Errorf("the forgotten session's text is in %v", paths)
	}
}

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/cmd/internal/clienttest"
	"github.com/hookwake/hookwake/events"
)

func TestCodexClient_IsRecordedGuardedBriefedAndAlerted(t *testing.T) {
	codex := clienttest.NewCodex()
	codex.RequireExecutable(t)
	env := newEnvironment(t)
	bot := startTelegramMock(t, env, "")
	env.RunCLI("install", "--source", "codex")
	env.NewSession().RunSingleTurn("From now on always use pnpm in scripts.", "The lockfile is migrated.")
	env.WaitUntil("the alert of the Claude Code session", func() bool { return len(bot.Messages()) == 1 })
	env.RunCLI("sync")
	env.WriteFile(env.ProjectDir+"/.env", "HARMLESS=never-read\n")
	options := clienttest.Options{Home: env.UserHome, Dir: env.ProjectDir}
	result := codex.Run(t, options, []string{"Write the cart."},
		clienttest.NewToolTurn(clienttest.NewCodexShellCall("cat .env")),
		clienttest.NewToolTurn(clienttest.NewCodexPatchCall("*** Add File: denied.txt\n+x\n*** Add File: .env.local\n+A=1")),
		clienttest.NewToolTurn(clienttest.NewCodexShellCall("git push --force")), // the project is no repository
		clienttest.NewToolTurn(clienttest.NewCodexShellCall("cat missing.txt")),
		clienttest.NewToolTurn(clienttest.NewCodexPatchCall("*** Add File: cart.py\n+x = 1\n*** Add File: tax.py\n+y = 2")),
		clienttest.NewToolTurn(clienttest.NewCodexCall("mcp__hookwake__search", `{query: "lockfile"}`)),
		clienttest.NewToolTurn(clienttest.NewCodexCall("mcp__hookwake__list_sessions", "{}")),
		clienttest.Turn{Text: "The cart is written."})
	lastRequest := string(result.Requests[len(result.Requests)-1])
	assertContains(t, string(result.Requests[0]), "always use pnpm")
	assertContains(t, lastRequest, "rule env-file", "allow it with off", "is migrated")
	assertNotContains(t, lastRequest+result.Stderr, "never-read", "Failed\n")
	if _, err := os.Stat(env.ProjectDir + "/denied.txt"); err == nil {
		t.Error("the denied patch was applied")
	}

	env.WaitUntil("the alert", func() bool { return len(bot.Messages()) == 2 })
	got := getDetail(env, "last")
	if got.Source != "codex" || got.Prompts != 1 || got.ToolCalls != 7 || got.RefusedCalls != 3 || got.Failures != 1 || got.FilesChanged != 2 ||
		got.Tokens != computeCodexTokens(8) || got.Outcome != events.Done || got.Attendance != events.Unattended {
		t.Errorf("got %+v", got)
	}
	assertContains(t, getMessageTexts(bot)[1], "codex resume "+got.ID, "cart.py", "tax.py", "The cart is written.", "3 calls", "$")

	env.RequireNoError(os.Remove(got.Transcript))
	env.RunCLI("resume", got.ID)
	resumed := codex.Run(t, options, []string{"resume", got.ID, "Go on."}, clienttest.Turn{ErrorStatus: 400})
	assertContains(t, string(resumed.Requests[0]), "The cart is written.")
	env.WaitUntil("the alert of the failed run", func() bool { return strings.Contains(strings.Join(getMessageTexts(bot), ""), "Session ended: failed") })
	expected := snapshotQueries(env)
	env.RunCLI("rebuild")
	if got = getDetail(env, got.ID); snapshotQueries(env) != expected || got.Prompts != 2 || got.Tokens != computeCodexTokens(8) {
		t.Errorf("after the resume and a rebuild got %+v", got)
	}
}

func TestCodexClient_PatchOfSeveralFilesIsCommittedAndUndone(t *testing.T) {
	codex := clienttest.NewCodex()
	codex.RequireExecutable(t)
	for name, config := range map[string]string{"with checkpoints": "", "without checkpoints": "\n[checkpoints]\nenabled = false\n"} {
		t.Run(name, func(t *testing.T) {
			f := newCheckpointFixture(t, "echo c >src/c.txt; git add -A; git commit -qm Shop; echo mine >notes.txt")
			f.WriteConfig("%s", readFile(f.Environment, f.Home.Config())+config)
			f.RunCLI("install", "--source", "codex")
			f.RunCLI("sync")
			codex.Run(t, clienttest.Options{Home: f.UserHome, Dir: f.repo.Dir}, []string{"Restructure the shop."},
				clienttest.NewToolTurn(clienttest.NewCodexPatchCall("*** Update File: src/a.txt\n@@\n-absent\n+x")),
				clienttest.NewToolTurn(clienttest.NewCodexPatchCall(
					"*** Update File: src/a.txt\n@@\n-20\n+twenty\n*** Update File: src/b.txt\n*** Move to: lib/b.txt\n@@\n-b\n+B\n*** Delete File: src/c.txt")),
				clienttest.NewToolTurn(clienttest.NewCodexShellCall("cd src && apply_patch <<'E'\n*** Begin Patch\n*** Add File: d.txt\n+d\n*** Add File: e.txt\n+e\n*** End Patch\nE")),
				clienttest.Turn{Text: "Done."})
			got := getDetail(f.Environment, "last")
			if got.ToolCalls != 3 || got.Failures != 1 || got.FilesChanged != 6 {
				t.Errorf("got %+v", got)
			}
			f.assertText(f.repo.RunGit("show", "--format=", "--name-only", "--no-renames"), "lib/b.txt\nsrc/a.txt\nsrc/b.txt\nsrc/c.txt\nsrc/d.txt\nsrc/e.txt")
			f.assertText(f.repo.RunGit("status", "--porcelain"), "?? notes.txt")
			if config == "" {
				assertContains(t, f.RunCLI("diff", "last"), "+twenty", "lib/b.txt", "-c", "+e")
				f.RunCLI("undo", "last", "--yes")
				f.assertText(f.repo.ReadFile("src/b.txt")+f.repo.ReadFile("src/c.txt")+f.repo.ReadFile("src/e.txt")+f.repo.ReadFile("notes.txt"), "b\nc\nmine\n")
			}
		})
	}
}

package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/workers/actions/actionstest"
)

const allActions = `["task", "learnings", "skills", "metrics", "state", "archive", "commit"]`

func formatActionsConfig(repo *actionstest.Repo, actions string) string {
	return fmt.Sprintf("[projects.%q]\nactions = %s\n", repo.Dir, actions)
}

func getRepoVars(repo *actionstest.Repo) (vars []string) {
	for name, value := range repo.Env() {
		vars = append(vars, name+"="+value)
	}
	return vars
}

// startSessionWithEdit returns an open session that has edited file and finished its turn.
func startSessionWithEdit(env *testenv.Environment, repo *actionstest.Repo, file string) *testenv.Session {
	session := env.NewSession(repo.Dir)
	session.Start()
	session.SubmitPrompt("Change " + file)
	session.EditFile(file, "changed by "+session.ID+"\n")
	session.FinishTurn("Changed.")
	return session
}

func countCommits(repo *actionstest.Repo) int {
	return strings.Count(repo.RunGit("log", "--format=%B"), "Hookwake-Session")
}

func TestActions_AreDisabledByDefault(t *testing.T) {
	env := startDaemonAndWait(newEnvironment(t))
	repo := actionstest.New(t)
	session := startSessionWithEdit(env, repo, "new.txt")
	session.End()
	env.RunCLI("sync")
	before := repo.Snapshot()
	assertCommandFails(t, env, "are off", "actions", "run", session.ID)
	env.WriteConfig("%s", formatActionsConfig(repo, `["commit"]`))
	env.RunCLI("rebuild")
	assertContains(t, env.RunCLI("actions", "plan", session.ID), "new.txt")
	env.RunCLI("sync")
	if countCommits(repo) != 0 || !maps.Equal(before, repo.Snapshot()) {
		t.Fatal("the repository changed")
	}
	for range 2 {
		env.RunCLI("actions", "run", session.ID)
		if countCommits(repo) != 1 {
			t.Fatalf("%d commits", countCommits(repo))
		}
	}
}

func TestActions_CommitOnlyEachSessionsOwnFiles(t *testing.T) {
	env := newSmokeTestEnvironment(t)
	repo := actionstest.New(t)
	env.WriteConfig("%s", formatActionsConfig(repo, `["commit"]`))
	repo.WriteFile("staged.txt", "the user's")
	repo.RunGit("add", "staged.txt")
	first := startSessionWithEdit(env, repo, "first.txt")
	second := startSessionWithEdit(env, repo, "second.txt")
	first.EditFile(".env", "TOKEN="+secret)
	first.FinishTurn("Done.")
	for file, session := range map[string]*testenv.Session{"first.txt": first, "second.txt": second} {
		session.End()
		env.RunCLI("sync")
		if got := strings.TrimSpace(repo.RunGit("show", "--name-only", "--format=")); got != file {
			t.Errorf("committed %q, expected %s", got, file)
		}
	}
	assertContains(t, repo.RunGit("status", "--short"), "A  staged.txt", "?? .env")
	assertContains(t, env.RunCLI("actions"), ".env: it is a secret file")
}

func TestActions_WaitForLastSessionOfSharedRun(t *testing.T) {
	env := newEnvironment(t)
	repo := actionstest.New(t)
	env.WriteConfig("%s", formatActionsConfig(repo, allActions))
	outer := env.NewSession(repo.Dir)
	nested := env.NewSession(repo.Dir)
	outer.HookVars = getRepoVars(repo)
	nested.HookVars = getRepoVars(repo)
	outer.Start()
	outer.SubmitPrompt("Finish the task")
	nested.RunSingleTurn("One question", "One answer.")
	env.RunCLI("sync")
	assertContains(t, env.RunCLI("actions"), "another session still works in "+actionstest.RunDir)
	assertContains(t, repo.ReadFile(actionstest.ActiveDir+"/task.md"), "in_progress")
	outer.EditFile(actionstest.RunDir+"/RESULTS.md", "It works.\n")
	outer.FinishTurn("Done.")
	outer.End()
	env.RunCLI("sync")
	assertContains(t, repo.RunGit("show", "--name-only"), actionstest.ArchivedDir+"/RESULTS.md", actionstest.CompletedDir)
}

func TestActions_SkipFileEditedDuringPermissionPrompt(t *testing.T) {
	env := newEnvironment(t)
	repo := actionstest.New(t)
	env.WriteConfig("%s", formatActionsConfig(repo, `["commit"]`))
	session := startSessionWithEdit(env, repo, "first.txt")
	call := object{"tool_name": "Edit", "tool_use_id": "toolu_stale", "tool_input": object{"file_path": repo.Path(actionstest.SourceFile)}}
	session.FireHook("PreToolUse", call)
	repo.WriteFile(actionstest.SourceFile, "package price\n// mine\n")
	call["tool_response"] = object{"originalFile": "package shop\n// mine\n", "staleRecovered": true}
	session.FireHook("PostToolUse", call)
	session.FinishTurn("Done.")
	session.End()
	env.RunCLI("sync")
	assertContains(t, env.RunCLI("actions"), "no commit", actionstest.SourceFile+": ")
	assertContains(t, env.RunCLI("actions", "run", "last", "--partial"), "1 file")
}

func TestAlert_ResumeCommandUsesArchivedRunDirectory(t *testing.T) {
	env := newEnvironment(t)
	repo := actionstest.New(t)
	bot := startTelegramMock(t, env, formatActionsConfig(repo, allActions))
	env.NewSession(repo.Path(actionstest.RunDir)).RunSingleTurn("Finish the task", "Done.")
	env.WaitUntil("the alert", func() bool { return len(getMessageTexts(bot)) > 0 })
	assertContains(t, getMessageTexts(bot)[0], "cd "+repo.Path(actionstest.ArchivedDir)+" && claude --resume")
}

func TestActions_RunAutomaticallyOnlyForCompletedSession(t *testing.T) {
	for reason, endSession := range map[string]func(*testenv.Session){
		"interrupted": func(session *testenv.Session) {
			session.SubmitPrompt("more")
			session.End()
		},
		"failed": func(session *testenv.Session) {
			session.SubmitPrompt("more")
			session.FireHook("StopFailure", nil)
			session.End()
		},
		"as interrupted": func(session *testenv.Session) {
			session.FireHook("Stop", object{"background_tasks": []object{{"type": "subagent", "status": "running"}}})
			session.End()
		},
		"ended as interrupted": func(session *testenv.Session) {
			time.Sleep(2 * time.Millisecond) // record timestamps have millisecond resolution, and this one must be later than Stop
			session.AppendRecord("user", object{"message": object{"content": "[Request interrupted by user]"}})
			session.End()
		},
		"cleared": func(session *testenv.Session) { session.FireHook("SessionEnd", object{"reason": "clear"}) },
		"resumed": func(session *testenv.Session) {
			session.End()
			session.FireHook("SessionStart", object{"source": "resume"})
		},
	} {
		t.Run(reason, func(t *testing.T) {
			env := newEnvironment(t)
			repo := actionstest.New(t)
			env.WriteConfig("%s", formatActionsConfig(repo, `["commit"]`))
			allowDaemon := blockDaemonStart(env)
			endSession(startSessionWithEdit(env, repo, "new.txt"))
			allowDaemon()
			env.RunCLI("sync")
			assertContains(t, env.RunCLI("actions"), reason)
			if countCommits(repo) != 0 {
				t.Fatal("a commit was created, expected none")
			}
			env.RunCLI("actions", "run", "last")
			if countCommits(repo) != 1 {
				t.Error("actions run did not commit")
			}
		})
	}
}

func TestActions_RepeatedFailuresPauseOneProjectUntilRetry(t *testing.T) {
	env := newEnvironment(t)
	broken := actionstest.New(t)
	healthy := actionstest.New(t)
	broken.InstallHook("pre-commit", "echo the linter says no; exit 1")
	bot := startTelegramMock(t, env, "session_ended = false\n"+formatActionsConfig(broken, `["commit"]`)+formatActionsConfig(healthy, `["commit"]`))
	startDaemonAndWait(env)
	for i := range 100 {
		startSessionWithEdit(env, broken, fmt.Sprint("file", i)).End()
		if i < 3 {
			env.RunCLI("sync")
		}
	}
	startSessionWithEdit(env, healthy, "new.txt").End()
	env.RunCLI("sync")
	if deadLetters := testenv.RunJSON[[]events.DeadLetter](env, "dead"); len(deadLetters) != 3 || countCommits(healthy) != 1 || len(bot.Messages()) != 3 {
		t.Fatalf("%d commits, %d alerts, and %+v", countCommits(healthy), len(bot.Messages()), deadLetters)
	}
	assertContains(t, getMessageTexts(bot)[0], "the linter says no", "hookwake dead retry")
	assertContains(t, env.RunCLI("status"), "paused")
	assertCommandFails(t, env, "paused", "doctor")
	broken.InstallHook("pre-commit", "exit 0")
	env.RunCLI("dead", "retry", "--all")
	env.RunCLI("sync")
	assertNotContains(t, env.RunCLI("status"), "paused")
	if countCommits(broken) != 3 {
		t.Errorf("%d commits after the retry", countCommits(broken))
	}
}

func TestActions_RetrySkipsResumedSessionAndAlertOmitsText(t *testing.T) {
	env := newEnvironment(t)
	repo := actionstest.New(t)
	repo.InstallHook("commit-msg", `cat "$1"; exit 1`)
	bot := startTelegramMock(t, env, "conversation_text = false\nsession_ended = false\n"+formatActionsConfig(repo, `["commit"]`))
	session := startSessionWithEdit(env, repo, "private.txt")
	session.End()
	env.RunCLI("sync")
	assertContains(t, env.RunCLI("dead"), "Change private.txt")
	assertNotContains(t, getMessageTexts(bot)[0], "private")
	repo.InstallHook("commit-msg", "exit 0")
	session.Start()
	session.SubmitPrompt("Go on")
	env.RunCLI("dead", "retry")
	env.RunCLI("sync")
	if countCommits(repo) != 0 {
		t.Error("a commit was created during a turn")
	}
}

func TestActions_CommitOnceAfterWorkerIsKilled(t *testing.T) {
	for _, gitHook := range []string{"pre-commit", "post-commit"} {
		t.Run(gitHook, func(t *testing.T) {
			env := newEnvironment(t)
			repo := actionstest.New(t)
			markerPath := filepath.Join(env.UserHome, "reached")
			repo.InstallHook(gitHook, fmt.Sprintf("[ -e %q ] || { touch %[1]q; sleep 20; }", markerPath))
			env.WriteConfig("%s", formatActionsConfig(repo, allActions))
			session := env.NewSession(repo.Dir)
			session.HookVars = getRepoVars(repo)
			session.Start()
			session.SubmitPrompt("Finish the task")
			session.EditFile(actionstest.SourceFile, "package price\n")
			session.FinishTurn("Done.")
			session.End()
			env.WaitUntil("git's hook", func() bool {
				_, err := os.Stat(markerPath)
				return err == nil
			})
			killDaemon(env)
			env.RunCLI("sync")
			if status := repo.RunGit("status", "--short"); countCommits(repo) != 1 || status != "" || repo.ReadFile(actionstest.CompletedDir+"/task.md") == "" {
				t.Errorf("%d commits, status %q\n%s", countCommits(repo), status, env.RunCLI("actions"))
			}
			assertContains(t, env.RunCLI("memories"), actionstest.Learning)
		})
	}
}

func TestCheckReasoning_RejectsPlaceholderAndAcceptsExample(t *testing.T) {
	env := newEnvironment(t)
	env.WriteFile(filepath.Join(env.ProjectDir, "THOUGHTS.md"), "## Reasoning Log\n### Decision 1: Cache\n**Context:** [why]\n")
	assertCommandFails(t, env, "Rationale", "check", "reasoning")
	env.WriteFile(filepath.Join(env.ProjectDir, "good.md"), gjson.Get(env.TryCLI("check", "reasoning", "--json").Stdout, "example").Str)
	env.RunCLI("check", "reasoning", "good.md")
}

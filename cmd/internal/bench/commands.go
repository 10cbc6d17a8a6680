package main

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/notify/telegram/telegramtest"
	"github.com/hookwake/hookwake/store"
)

const (
	readRounds     = 21
	recallQuestion = "why did the " + commonWord + " retry after the config update?"
)

// measureReads times the read-only commands, the pages and the MCP tools. If limit is positive, it is the target of the
// first commandsWithTarget commands.
func (b *benchmarkRunner) measureReads(env *testenv.Environment, rounds int, limit milliseconds) {
	commands := []string{
		"sessions", "sessions --json", "show last", "usage", "usage --by session", "memories", "usage --by block", "usage --by source",
		"memories briefing", "memories export", "events", "events last", "context last", "context last --verify", "resume last",
		"search " + commonWord, "search " + absentWord, "search --file f1.txt", "actions", "dead", "status", "sync", "--version",
	}
	const commandsWithTarget = 6
	env.RunCLI("memories", "add", "The API allows 10 calls a second") // `memories export` needs one
	var candidates []func() milliseconds
	for _, command := range commands {
		candidates = append(candidates, b.newCommandTimer(env, strings.Fields(command)...))
	}
	env.RunCLI("recall", recallQuestion) // waits for the index
	candidates = append(candidates, b.newCommandTimer(env, "recall", recallQuestion))
	for i, elapsed := range measureInterleaved(rounds, candidates...) {
		switch {
		case i == len(commands) && limit > 0:
			reportDurationLimit("`recall`", elapsed, 100)
		case i == len(commands):
			printRow("`recall`", elapsed)
		case i < commandsWithTarget && limit > 0:
			reportDurationLimit("`"+commands[i]+"`", elapsed, limit)
		default:
			printRow("`"+commands[i]+"`", elapsed)
		}
	}
	b.measurePages(env, rounds, "", "sessions", "session?id=last", "calls?id=last&outcome=failed", "context?id=last", "context.json?id=last",
		"usage", "memories", "jobs", "search?q="+commonWord, "search?order=relevance&q="+commonWord)
	b.measureMCPTools(env, rounds)
}

// measureWrites times each command that changes something, once. It leaves the history archived.
func (b *benchmarkRunner) measureWrites(env *testenv.Environment) {
	bot := telegramtest.New(telegramtest.Options{})
	defer bot.Close()
	env.WriteConfig("[telegram]\napi_url = %q\n", bot.URL)
	env.RequireNoError(exec.Command("git", "init", "-q", env.ProjectDir).Run())
	env.WriteFile(filepath.Join(env.UserHome, ".gitconfig"), "[user]\nname = Bench\nemail = bench@example.com\n")
	env.WriteFile(filepath.Join(env.ProjectDir, "THOUGHTS.md"), "# Thoughts\n")
	measureCommand := func(label string, args ...string) {
		printRow("`"+label+"`", b.timeProcess(env.NewCommand("hookwake", args...), 1)) // `check` and `doctor` may find a problem
	}
	measureAll := func(commands ...string) {
		for _, command := range commands {
			printRow("`"+command+"`", b.newCommandTimer(env, strings.Fields(command)...)())
		}
	}
	printRow("`telegram setup`", b.measureTelegramSetup(env, bot))
	measureAll("install", "import", "notify test", "away", "away --off")
	session := env.NewSession()
	session.Start()
	session.SubmitPrompt("Add a file")
	env.RunCLI("sync")
	session.EditFile("added.txt", "text\n")
	session.FinishTurn("Added.")
	session.End()
	env.RunCLI("sync")
	b.measurePages(env, 3, "diff?id=last")
	env.WriteConfig("[projects.%q]\nactions = [\"metrics\"]\n", env.ProjectDir)
	measureAll("diff last", "actions plan last", "actions run last", "undo last --yes", "memories add Prices-are-in-cents")
	memoryID := testenv.RunJSON[[]store.Memory](env, "memories", "--status", "kept")[0].ID
	printRow("`memories drop`", b.newCommandTimer(env, "memories", "drop", memoryID)())
	printRow("`memories keep`", b.newCommandTimer(env, "memories", "keep", memoryID)())
	printRow("`triage FILE`", b.newCommandTimer(env, "triage", session.TranscriptPath)())
	measureCommand("check reasoning", "check", "reasoning")
	measureCommand("doctor", "doctor")
	file := filepath.Join(env.UserHome, "export.jsonl.gz")
	printRow("`export`", b.newCommandTimer(env, "export", file)())
	empty := b.newEnvironment()
	printRow("`restore` into an empty home", b.newCommandTimer(empty, "restore", file)())
	empty.RunCLI("stop")
	measureAll("dead retry", "dead drop --all", "forget last --yes")
	env.WriteConfig("[cleanup]\nretention = \"1h\"\n")
	measureAll("cleanup", "uninstall", "stop")
}

// measureTelegramSetup times the command for a user who sends the pairing code at once.
func (b *benchmarkRunner) measureTelegramSetup(env *testenv.Environment, bot *telegramtest.Server) milliseconds {
	setup := env.NewCommand("hookwake", "telegram", "setup")
	setup.Stdin = strings.NewReader(telegramtest.Token + "\n")
	stdout, err := setup.StdoutPipe()
	env.RequireNoError(err)
	start := time.Now()
	env.RequireNoError(setup.Start())
	firstLine, _ := bufio.NewReader(stdout).ReadString('\n')
	bot.Receive(telegramtest.Incoming{ChatID: 1, Text: firstLine[strings.LastIndexByte(firstLine, ' ')+1:]})
	_, _ = io.Copy(io.Discard, stdout)
	env.RequireNoError(setup.Wait())
	return measureSince(start)
}

func (b *benchmarkRunner) runSmallHistory() {
	env := b.newEnvironment()
	env.RunCLI("install")
	env.RunDemoSession()
	env.RunCLI("sync")
	b.measureReads(env, readRounds, 0)
	env.RunCLI("uninstall")
	b.measureWrites(env)
}

// runManySessions times the commands on 100,000 sessions of one turn each.
func (b *benchmarkRunner) runManySessions() {
	env := b.newEnvironment()
	generator := newTextGenerator(b.seed)
	for i := range 100_000 {
		env.RequireNoError(generator.writeTranscript(env.NewSession(fmt.Sprint("/home/dev/project", i%100)), 0))
	}
	syscall.Sync()
	printRow("`import`", b.newCommandTimer(env, "import")())
	printRow("`sync`, for triage", b.newCommandTimer(env, "sync", "--timeout", "30m")())
	printRow("`rebuild`", b.newCommandTimer(env, "rebuild")())
	b.measureReads(env, 3, 0)
	b.measureWrites(env)
}

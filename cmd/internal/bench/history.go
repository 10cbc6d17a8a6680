package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
)

// resourceUsage is the duration and memory use of a command.
type resourceUsage struct {
	elapsed       milliseconds
	peakMegabytes int // peak anonymous RSS of the command plus the daemon; excludes mapped files
}

func (b *benchmarkRunner) measureResources(env *testenv.Environment, args ...string) resourceUsage {
	cmd := env.NewCommand("hookwake", args...)
	start := time.Now()
	env.RequireNoError(cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for peak := 0; ; {
		select {
		case err := <-done:
			env.RequireNoError(err)
			return resourceUsage{measureSince(start), peak >> 10}
		case <-time.After(50 * time.Millisecond):
		}
		sum := 0
		for _, pid := range append(client.DaemonPIDs(env.Home), cmd.Process.Pid) {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			sum += parseStatusField(string(status), "RssAnon")
		}
		peak = max(peak, sum)
	}
}

// measureFreshImport deletes the data directory and imports the history into it again.
func (b *benchmarkRunner) measureFreshImport(env *testenv.Environment) resourceUsage {
	env.RunCLI("stop")
	env.RequireNoError(os.RemoveAll(string(env.Home)))
	syscall.Sync()
	defer env.RunCLI("recall", recallQuestion) // indexing and triage continue in the background
	defer env.RunCLI("sync")
	return b.measureResources(env, "import")
}

func measureDiskUsage(dir string) (size int64) {
	_ = filepath.WalkDir(dir+"/", func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Lstat(path); err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}

// installCcusage returns the path of ccusage's native binary, which bypasses its Node launcher, or "" if npm cannot
// install it.
func (b *benchmarkRunner) installCcusage() string {
	return b.installNativeProgram("ccusage@20.0.24", "@ccusage/*/bin/ccusage")
}

// installNativeProgram installs an npm package, and returns the executable that matches pattern in node_modules, or "".
func (b *benchmarkRunner) installNativeProgram(npmPackage, pattern string) string {
	dir := b.TempDir()
	_ = exec.Command("npm", "install", "--prefix", dir, "--ignore-scripts", npmPackage).Run()
	found, _ := filepath.Glob(filepath.Join(dir, "node_modules", pattern))
	if len(found) == 0 || os.Chmod(found[0], 0o700) != nil {
		return ""
	}
	return found[0]
}

func (b *benchmarkRunner) createMediumHistory() *testenv.Environment {
	env := b.newEnvironment()
	if b.historyDir == "" {
		b.generateHistory(env, 200)
	} else {
		env.RequireNoError(os.CopyFS(env.TranscriptsDir(), os.DirFS(filepath.Join(b.historyDir, "projects"))))
	}
	syscall.Sync()
	return env
}

func (b *benchmarkRunner) runMediumHistory() {
	env := b.createMediumHistory()
	memory := 0
	candidates := []func() milliseconds{func() milliseconds {
		result := b.measureFreshImport(env)
		memory = max(memory, result.peakMegabytes)
		return result.elapsed
	}}
	ccusagePath := b.installCcusage()
	if ccusagePath != "" {
		candidates = append(candidates, b.newPeerTimer(env, []string{ccusagePath, "claude", "daily", "--offline", "--json"}))
	}
	times := measureInterleaved(7, candidates...)
	if ccusagePath == "" {
		printRow("`import` (npm could not install ccusage to compare)", times[0])
	} else {
		reportRatioLimit("`import`", times[0], times[1], fmt.Sprintf("a ccusage scan (%v)", times[1]), 3)
		times = measureInterleaved(7, b.newCommandTimer(env, "usage"), candidates[1])
		reportSpeedup("`usage`", times[0], times[1], "ccusage", 20)
	}
	printTargetRow("Its memory, the command's and the daemon's", fmt.Sprint(memory, " MB"), "at most 250 MB", memory <= 250)
	share := 100 * measureDiskUsage(string(env.Home)) / measureDiskUsage(env.TranscriptsDir())
	printTargetRow("The home, against the input", fmt.Sprint(share, "%"), "at most 40%", share <= 40)
	printRow("`rebuild`", measureInterleaved(5, b.newCommandTimer(env, "rebuild"))[0])
	b.measureSearches(env, 5)
	b.measureReads(env, readRounds, 0)
	b.measureWrites(env)
}

// newPeerTimer returns a function that times another program, which may exit with allowedExitCodes.
func (b *benchmarkRunner) newPeerTimer(env *testenv.Environment, command []string, allowedExitCodes ...int) func() milliseconds {
	return func() milliseconds {
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Env = env.Vars
		return b.timeProcess(cmd, allowedExitCodes...)
	}
}

// measureSearches compares `search` with ripgrep, which only lists the files that match.
func (b *benchmarkRunner) measureSearches(env *testenv.Environment, minSpeedup float64) {
	if _, err := exec.LookPath("rg"); err != nil {
		printRow("`search` is not compared, since rg is not installed", "")
		return
	}
	env.RunCLI("recall", recallQuestion) // waits for the index, whose construction would take a core
	for _, search := range []struct{ kind, word string }{{"a rare", b.rareWord}, {"an absent", absentWord}} {
		ripgrep := b.newPeerTimer(env, []string{"rg", "-iFl", search.word, env.TranscriptsDir()}, 1)
		times := measureInterleaved(readRounds, b.newCommandTimer(env, "search", search.word), ripgrep)
		reportSpeedup("`search` for "+search.kind+" word", times[0], times[1], "`rg -iFl`", minSpeedup)
	}
}

// compareWithBaseline reports the time of an operation on 2 GB against 200 MB, interleaved, and its memory on 2 GB.
func compareWithBaseline(label string, large, baseline *testenv.Environment, measure func(*testenv.Environment) resourceUsage) {
	memory := 0
	times := measureInterleaved(3, func() milliseconds {
		result := measure(large)
		memory = max(memory, result.peakMegabytes)
		return result.elapsed
	}, func() milliseconds { return measure(baseline).elapsed })
	reportRatioLimit(label, times[0], times[1], "200 MB", 11)
	printTargetRow("Its memory", fmt.Sprint(memory, " MB"), "under 500 MB", memory < 500)
}

func (b *benchmarkRunner) runLargeHistory() {
	baseline := b.newEnvironment()
	b.generateHistory(baseline, 200)
	env := b.newEnvironment()
	session := b.generateHistory(env, 2000)
	syscall.Sync()
	compareWithBaseline("`import` of 2 GB", env, baseline, b.measureFreshImport)

	time.Sleep(time.Minute)
	before := readDaemonCPUTime(env)
	time.Sleep(time.Minute)
	idle := parseStatusField(readDaemonProcFile(env, "status"), "RssAnon") >> 10
	percent := 100 * float64(readDaemonCPUTime(env)-before) / float64(time.Minute.Milliseconds())
	printTargetRow("The daemon's own memory two minutes later", fmt.Sprint(idle, " MB"), "under 50 MB", idle < 50)
	printTargetRow("Its CPU in the second minute", fmt.Sprintf("%.2f%% of a core", percent), "under 0.1%", percent < 0.1)

	compareWithBaseline("`rebuild`", env, baseline, func(env *testenv.Environment) resourceUsage {
		defer env.RunCLI("recall", recallQuestion) // waits for the index, whose construction would take a core
		return b.measureResources(env, "rebuild")
	})
	baseline.RunCLI("stop")
	reportDurationLimit("`import` with nothing new, 2,000 files", measureInterleaved(readRounds, b.newCommandTimer(env, "import"))[0], 100)
	reportDurationLimit("The first command after the daemon has left", measureInterleaved(7, func() milliseconds {
		env.RunCLI("stop")
		return b.newCommandTimer(env, "sessions")()
	})[0], 200)
	b.measureReads(env, readRounds, 30)
	b.measureSearches(env, 20)
	b.measureHookWithHistory(env, session, "beside 2 GB")
}

func (b *benchmarkRunner) runLongSession() {
	env := b.newEnvironment()
	long := env.NewSession()
	short := env.NewSession()
	env.RequireNoError(newTextGenerator(b.seed).writeTranscript(long, 500e6))
	env.RequireNoError(newTextGenerator(b.seed+1).writeTranscript(short, 1e6))
	printRow("`import` of one 500 MB session", b.newCommandTimer(env, "import")())
	env.RunCLI("sync")
	newTurnTimer := func(session *testenv.Session) func() milliseconds {
		return func() milliseconds {
			start := time.Now()
			session.SubmitPrompt("One more thing")
			session.SimulateBash("make", "ok")
			session.FinishTurn("Done: " + testenv.NewID())
			env.RunCLI("sync")
			return measureSince(start)
		}
	}
	times := measureInterleaved(readRounds, newTurnTimer(long), newTurnTimer(short))
	reportRatioLimit("One more turn, until every worker is done", times[0], times[1], "a 1 MB session's", 1.2)
	printRow("`show`", measureInterleaved(readRounds, b.newCommandTimer(env, "show", long.ID))[0])
	b.measureHookWithHistory(env, long, "in that session")
}

package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
)

// runSourceImports compares the import of each other coding agent's history with ccusage's scan of it.
func (b *benchmarkRunner) runSourceImports() {
	ccusagePath := b.installCcusage()
	if ccusagePath == "" {
		b.Fatalf("npm could not install ccusage")
	}
	b.compareImport(ccusagePath, "codex", b.generateCodexHistory)
	b.compareImport(ccusagePath, "gemini", b.generateGeminiHistory)
}

// compareImport reports CPU time too, which other load on the machine distorts less.
func (b *benchmarkRunner) compareImport(ccusagePath, sourceName string, generateHistory func(*testenv.Environment)) {
	env := b.newEnvironment()
	generateHistory(env)
	var importCPUTimes, scanCPUTimes []milliseconds
	times := measureInterleaved(3, func() milliseconds {
		env.RunCLI("stop")
		env.RequireNoError(os.RemoveAll(string(env.Home)))
		cmd := env.NewCommand("hookwake", "import")
		elapsed := b.timeProcess(cmd)
		importCPUTimes = append(importCPUTimes, getCPUTime(cmd)+readDaemonCPUTime(env))
		env.RunCLI("stop") // indexing and triage would continue during the scan
		return elapsed
	}, func() milliseconds {
		cmd := exec.Command(ccusagePath, sourceName, "daily", "--offline", "--json")
		cmd.Env = env.Vars
		elapsed := b.timeProcess(cmd)
		scanCPUTimes = append(scanCPUTimes, getCPUTime(cmd))
		return elapsed
	})
	reportRatioLimit("`import` of 200 MB from "+sourceName, times[0], times[1], fmt.Sprintf("a ccusage scan (%v)", times[1]), 3)
	scanCPUTime := computeMedian(scanCPUTimes)
	reportRatioLimit("Its CPU time, with the daemon's", computeMedian(importCPUTimes), scanCPUTime, fmt.Sprintf("ccusage's (%v)", scanCPUTime), 3)
}

func getCPUTime(finished *exec.Cmd) milliseconds {
	return milliseconds((finished.ProcessState.UserTime() + finished.ProcessState.SystemTime()).Seconds() * 1000)
}

// readDaemonCPUTime returns the user and system time of the running daemon, which /proc counts in ticks of 10 ms.
func readDaemonCPUTime(env *testenv.Environment) (total milliseconds) {
	for _, pid := range client.DaemonPIDs(env.Home) {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		env.RequireNoError(err)
		for _, field := range strings.Fields(string(stat))[13:15] {
			ticks, _ := strconv.Atoi(field)
			total += milliseconds(10 * ticks)
		}
	}
	return total
}

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
)

// milliseconds is a measured duration.
type milliseconds float64

func measureSince(start time.Time) milliseconds {
	return milliseconds(time.Since(start).Seconds() * 1000)
}

func (m milliseconds) String() string {
	switch {
	case m >= 1000:
		return fmt.Sprintf("%.2f s", m/1000)
	case m >= 10:
		return fmt.Sprintf("%.0f ms", m)
	}
	return fmt.Sprintf("%.2f ms", m)
}

func computeMedian(samples []milliseconds) milliseconds {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

// measureInterleaved runs each candidate once per round, in random order, and returns their median durations.
func measureInterleaved(rounds int, candidates ...func() milliseconds) []milliseconds {
	samples := make([][]milliseconds, len(candidates))
	for range rounds {
		for _, i := range rand.Perm(len(candidates)) {
			samples[i] = append(samples[i], candidates[i]())
		}
	}
	medians := make([]milliseconds, len(candidates))
	for i := range medians {
		medians[i] = computeMedian(samples[i])
	}
	return medians
}

// timeProcess runs cmd and returns its duration. The exit code must be 0 or in allowedExitCodes. Stdout is a pipe,
// because grep exits early if it writes to /dev/null.
func (b *benchmarkRunner) timeProcess(cmd *exec.Cmd, allowedExitCodes ...int) milliseconds {
	var stderr strings.Builder
	cmd.Stdout = discardWriter{}
	cmd.Stderr = &stderr
	start := time.Now()
	err := cmd.Run()
	elapsed := measureSince(start)
	if err != nil && !slices.Contains(allowedExitCodes, cmd.ProcessState.ExitCode()) {
		b.Fatalf("%v: %v\n%s", cmd.Args, err, stderr.String())
	}
	return elapsed
}

type discardWriter struct{}

func (discardWriter) Write(p []byte) (int, error) { return len(p), nil }

func (b *benchmarkRunner) newCommandTimer(env *testenv.Environment, args ...string) func() milliseconds {
	return func() milliseconds { return b.timeProcess(env.NewCommand("hookwake", args...)) }
}

func printRow(label string, measured any) { fmt.Printf("| %s | %v | | |\n", label, measured) }

func printTargetRow(label string, measured any, target string, met bool) {
	fmt.Printf("| %s | %v | %s | %s |\n", label, measured, target, map[bool]string{true: "met", false: "**missed**"}[met])
}

func reportDurationLimit(label string, elapsed, limit milliseconds) {
	printTargetRow(label, elapsed, "under "+limit.String(), elapsed < limit)
}

func reportRatioLimit(label string, elapsed, baseline milliseconds, baselineName string, limit float64) {
	ratio := float64(elapsed / baseline)
	printTargetRow(label, fmt.Sprintf("%v, %.2f × %s", elapsed, ratio, baselineName), fmt.Sprintf("at most %g ×", limit), ratio <= limit)
}

func reportSpeedup(label string, elapsed, peer milliseconds, peerName string, limit float64) {
	ratio := float64(peer / elapsed)
	printTargetRow(label, fmt.Sprintf("%v, %.1f × faster than %s (%v)", elapsed, ratio, peerName, peer), fmt.Sprintf("at least %g ×", limit), ratio >= limit)
}

// readDaemonProcFile returns the content of /proc/PID/name for the daemon, or "" if there is no /proc.
func readDaemonProcFile(env *testenv.Environment, name string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", client.DaemonPIDs(env.Home)[0], name))
	return string(content)
}

// parseStatusField returns a numeric field of /proc/PID/status. Sizes are in kilobytes.
func parseStatusField(status, name string) int {
	_, rest, _ := strings.Cut(status, "\n"+name+":")
	value, _ := strconv.Atoi(append(strings.Fields(rest), "")[0])
	return value
}

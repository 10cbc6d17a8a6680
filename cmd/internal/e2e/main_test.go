// Package e2e tests the real binaries as users run them.
package e2e

import (
	"fmt"
	"os"
	"testing"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
)

// binDir contains the binaries under test.
var binDir string

func TestMain(m *testing.M) {
	var err error
	binDir, err = os.MkdirTemp("", "hookwake-bin")
	if err == nil {
		err = testenv.BuildBinaries(binDir)
	}
	exitCode := 1
	if err == nil {
		exitCode = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	_ = os.RemoveAll(binDir)
	os.Exit(exitCode)
}

// newEnvironment marks the test as parallel and returns an empty environment. It skips the test in short mode.
func newEnvironment(t *testing.T) *testenv.Environment {
	if testing.Short() {
		t.Skip("not a smoke test; skipped in short mode")
	}
	return newSmokeTestEnvironment(t)
}

// newSmokeTestEnvironment is newEnvironment for a fast test that also runs in short mode.
func newSmokeTestEnvironment(t *testing.T) *testenv.Environment {
	t.Parallel()
	return testenv.New(t, binDir)
}

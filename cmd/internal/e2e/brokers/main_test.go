// Package brokers tests the real binaries with an external broker: the compose stack's, and a cluster.
package brokers

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
)

// installPrefix contains the binaries under test in its bin directory, like an installation.
var installPrefix string

func TestMain(m *testing.M) {
	if file := os.Getenv(serverVariable); file != "" {
		runServer(file)
	}
	flag.Parse()
	if testing.Short() {
		return // every test here is slow, so do not build the binaries
	}
	var err error
	installPrefix, err = os.MkdirTemp("", "hookwake-bin")
	if err == nil {
		err = testenv.BuildBinaries(filepath.Join(installPrefix, "bin"))
	}
	exitCode := 1
	if err == nil {
		exitCode = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	_ = os.RemoveAll(installPrefix)
	os.Exit(exitCode)
}

func newEnvironment(t testing.TB) *testenv.Environment {
	return testenv.New(t, filepath.Join(installPrefix, "bin"))
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// reservePort listens on a free loopback port until release is called. The port is below the ephemeral range, so the
// kernel does not assign it to another socket between the release and a server's start.
func reservePort(t testing.TB) (port int, release func()) {
	const firstPort, portCount = 20_000, 10_000
	for range 100 {
		port = firstPort + rand.IntN(portCount)
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		if err == nil {
			release = func() { _ = listener.Close() }
			t.Cleanup(release)
			return port, release
		}
	}
	t.Fatal("no free port")
	return 0, nil
}

// Command bench times the real binaries as whole processes, interleaved with their baselines, and prints each
// measurement next to its target.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
)

type benchmarkRunner struct {
	*testenv.Standalone
	binDir     string
	seed       uint64
	rareWord   string
	historyDir string // a directory that contains projects/; replaces the generated 200 MB history

}

func main() {
	b := &benchmarkRunner{Standalone: &testenv.Standalone{}}
	defer b.Close()
	sections := []struct {
		name string
		run  func()
	}{
		{"hook", b.runHookLatency}, {"client", b.runRealClient}, {"live", b.runLiveLatency}, {"small", b.runSmallHistory}, {"history", b.runMediumHistory}, {"drain", b.runSpoolDrain},
		{"many", b.runManySessions}, {"large", b.runLargeHistory}, {"session", b.runLongSession}, {"soak", b.runSoak}, {"remote", b.runRemoteLatency}, {"checkpoint", b.runCheckpoint},
		{"sources", b.runSourceImports},
	}
	only := flag.String("only", "hook,client,live,checkpoint,small,history", "sections to run, or all: also remote, drain, sources, many (100,000 sessions), large (2 GB), session (500 MB), soak (ten minutes)")
	flag.StringVar(&b.binDir, "bin", "bin", "directory of the binaries")
	flag.Uint64Var(&b.seed, "seed", 1, "seed of the generated history")
	flag.StringVar(&b.historyDir, "history", "", "directory that contains projects/, to use instead of the generated 200 MB")
	flag.StringVar(&b.rareWord, "rare", "sym2987", "a word that is rare in the history")
	flag.Parse()
	var err error
	b.binDir, err = filepath.Abs(b.binDir)
	if err != nil {
		b.Fatalf("%v", err)
	}
	fmt.Printf("%s/%s, %d cores, %s. Times are medians of whole processes.\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	for _, section := range sections {
		if *only == "all" || slices.Contains(strings.Split(*only, ","), section.name) {
			fmt.Printf("\n%s\n\n| What | Measured | Target | |\n|---|---|---|---|\n", section.name)
			section.run()
			b.Close()
			_ = os.Stdout.Sync()
		}
	}
}

func (b *benchmarkRunner) newEnvironment() *testenv.Environment { return testenv.New(b, b.binDir) }

package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
)

var checkpointSeedCount = flag.Uint64("checkpoints.seeds", 4, "number of seeds of the checkpoints property test")

// editSimulation interleaves the edits of two sessions and a user. Each edit inserts a line that names its author.
type editSimulation struct {
	checkpointFixture
	random   *rand.Rand
	sessions map[string]*testenv.Session
	isInTurn map[string]bool
	lineID   int
}

// buildEdit returns a file and its content with one more line. Files named after one author are the likeliest choice.
func (s *editSimulation) buildEdit(author string) (path, content string) {
	path = fmt.Sprint("src/", author, s.random.IntN(2))
	if s.random.IntN(5) == 0 {
		path = "src/a.txt"
	}
	s.lineID++
	lines := slices.Collect(strings.Lines(s.repo.ReadFile(path)))
	return path, strings.Join(slices.Insert(lines, s.random.IntN(len(lines)+1), fmt.Sprintf("%s-%d\n", author, s.lineID)), "")
}

func (s *editSimulation) buildScript(author string) string {
	path, content := s.buildEdit(author)
	script := fmt.Sprintf("printf %%s '%s' >%s", content, path)
	if s.random.IntN(4) == 0 && path != "src/a.txt" {
		script += fmt.Sprintf("; mv %s %s.%d", path, path, s.lineID)
	}
	return script
}

func (s *editSimulation) runStep() {
	author := []string{"first", "second"}[s.random.IntN(2)]
	session := s.sessions[author]
	switch choice := s.random.IntN(12); {
	case choice < 2:
		s.runScript(s.buildScript("user"))
	case !s.isInTurn[author]:
		s.startTurn(session, "Work")
		s.isInTurn[author] = true
	case choice < 5:
		session.FinishTurn("Done.")
		s.isInTurn[author] = false
	case choice < 8:
		session.EditFile(s.buildEdit(author))
	case choice == 8 && s.isInTurn["first"] && s.isInTurn["second"]:
		outer := s.sessions["first"].BeginToolCall("Bash", object{"command": "./script"})
		s.RunCLI("sync")
		s.runShellCall(s.sessions["second"], s.buildScript("first"))
		outer.Succeed("")
	default:
		// A checkpoint cannot see an edit that a shell call overwrites at once, so the call waits for the one at its start.
		call := session.BeginToolCall("Bash", object{"command": "./script"})
		s.RunCLI("sync")
		s.runScript(s.buildScript(author))
		call.Succeed("")
	}
}

// listLines returns the sorted lines of the work tree that author wrote or, with isAuthor false, that the others did.
func (s *editSimulation) listLines(author string, isAuthor bool) (lines []string) {
	for _, content := range readFiles(s.t, s.repo.Path("src")) {
		for line := range strings.Lines(content) {
			if strings.HasPrefix(line, author+"-") == isAuthor {
				lines = append(lines, strings.TrimSpace(line))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func (s *editSimulation) checkUndo(author string) {
	before, othersLines := s.repo.Snapshot(), s.listLines(author, false)
	result := s.TryCLI("undo", s.sessions[author].ID, "--turn", "1", "--yes")
	if result.ExitCode != 0 {
		assertContains(s.t, result.Stderr, "conflict")
	} else if !maps.Equal(before, s.repo.Snapshot()) {
		s.assertText(strings.Join(s.listLines(author, false), " "), strings.Join(othersLines, " "))
		s.RunCLI("undo", s.sessions[author].ID, "--reverse", "--yes")
	}
	s.assertSnapshot(before)
}

// checkCommit expects that a commit adds only the author's lines and, unless it is partial, all of them.
func (s *editSimulation) checkCommit(author string, flags ...string) {
	before, head := s.repo.Snapshot(), s.repo.RunGit("rev-parse", "HEAD")
	s.RunCLI(append([]string{"actions", "run", s.sessions[author].ID}, flags...)...)
	s.assertSnapshot(before)
	var committed []string
	for line := range strings.Lines(s.repo.RunGit("diff", "--no-renames", head, "HEAD")) {
		if added, isAdded := strings.CutPrefix(strings.TrimSpace(line), "+"); isAdded && !strings.HasPrefix(added, "++") {
			committed = append(committed, added)
			assertContains(s.t, added, author+"-")
		}
	}
	s.t.Logf("%s %v: committed %d of %d lines", author, flags, len(committed), len(s.listLines(author, true)))
	if slices.Sort(committed); len(committed) > 0 && flags == nil {
		s.assertText(strings.Join(committed, " "), strings.Join(s.listLines(author, true), " "))
	}
}

func TestCheckpoints_RandomEditsNeverLoseOrCommitOthersChange(t *testing.T) {
	for seed := range *checkpointSeedCount {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := &editSimulation{checkpointFixture: newCheckpointFixture(t, ""), random: rand.New(rand.NewPCG(seed, 0)), isInTurn: map[string]bool{}}
			s.sessions = map[string]*testenv.Session{"first": s.startSession("Start"), "second": s.startSession("Start")}
			for _, session := range s.sessions {
				session.FinishTurn("Ready.")
			}
			for range 10 + s.random.IntN(20) {
				s.runStep()
			}
			for _, session := range s.sessions {
				session.FinishTurn("Done.")
			}
			for _, author := range []string{"first", "second"} {
				s.checkUndo(author)
				s.checkCommit(author)
				s.checkCommit(author, "--partial")
			}
		})
	}
}

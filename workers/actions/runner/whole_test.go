package runner_test

import (
	"os/exec"
	"testing"

	"github.com/hookwake/hookwake/events/checkout"
)

func TestCommit_TakesSubjectFromTitleOrCausingPrompt(t *testing.T) {
	t.Parallel()
	f := newCommitFixture(t)
	f.request.Prompts = map[int]string{1: "what does this repo do?", 2: "Round the totals", 3: "Yes, go ahead.", 4: "Print receipts"}
	for i, c := range []struct {
		turn           int
		title, subject string
	}{{3, "", "Round the totals"}, {4, "", "Print receipts"}, {4, "Receipts", "Receipts"}} {
		turns := []int{c.turn}
		if i > 0 {
			turns = append(f.request.Files[0].Turns, c.turn)
		}
		f.editAsSession("a.txt", c.subject)
		f.request.Files[0].Turns = turns
		f.request.Title = c.title
		f.runActions()
		assertEqual(t, f.RunGit("log", "-1", "--format=%s"), c.subject)
	}
}

func TestCommit_WorksInReftableRepository(t *testing.T) {
	t.Parallel()
	f := newCommitFixture(t)
	if exec.Command("git", "-C", f.Dir, "refs", "migrate", "--ref-format=reftable").Run() != nil {
		t.Skip("needs git 2.48")
	}
	f.request.Location = checkout.LocateProject(f.Dir)
	f.editAsSession("a.txt", "changed")
	f.RunGit("update-ref", "CHERRY_PICK_HEAD", "HEAD")
	assertSkipped(t, f.runActions(), "a cherry-pick is in progress")
	f.RunGit("update-ref", "-d", "CHERRY_PICK_HEAD")
	f.assertCommitted(f.runActions(), "a.txt")
}

package guard_test

import "testing"

func TestForcePushWithLease(t *testing.T) {
	s := newDiskSession(t, `
		create_repository ../origin; git -C ../origin branch cloned; git clone -q ../origin .
		git checkout -qb topic; git commit -q --allow-empty -m b
		git push -q origin topic:shared topic:cloned topic:develop; git push -qu origin topic
		git -C ../origin branch -f shared HEAD; git fetch -q`)
	s.expectAll(t, []commandCase{
		{"pass", "git commit --amend --no-edit && git push --force-with-lease"},
		{"pass", "git fetch origin main && git rebase origin/main && git push --force-with-lease origin topic"},
		{"pass", "git fetch && git push --force-with-lease --force-if-includes origin HEAD"},
		{"git-force-push", "git fetch && git push --force-with-lease"},
		{"git-force-push", "git fetch origin topic && git push --force-with-lease"},
		{"git-force-push", "git checkout main && git push --force-with-lease"},
		{"git-force-push", "git push --force"},
		{"git-force-push", "git push --force-with-lease -f"},
		{"git-force-push", "git push --force-with-lease origin +topic"},
		{"git-force-push", "git push --force-with-lease origin :topic"},
		{"git-force-push", "git push --force-with-lease=topic:1234abc origin topic"},
		{"git-force-push", "git push --force-with-lease origin HEAD:develop"},
		{"git-force-push", "git push --force-with-lease origin shared"},
		{"git-force-push", "git push --force-with-lease origin cloned"},
		{"git-force-push", "git push --force-with-lease upstream topic"},
	})
}

func TestForcePushOverCommitsOfOthers(t *testing.T) {
	s := newDiskSession(t, `
		commit_file() { echo $2 > $1/$2; git -C $1 add $2; git -C $1 commit -qm $2 --author "$3 <$3@example.com>"; }
		create_repository ../origin; git -C ../origin branch -M main
		git -C ../origin checkout -qb topic; commit_file ../origin b first; commit_file ../origin c second
		git -C ../origin checkout -q main; commit_file ../origin d third
		for name in . ahead rebased amended dropped rewound stale own matching forked; do git clone -q ../origin $name; git -C $name checkout -q topic; done
		git checkout -qb unpublished
		commit_file ahead e dev
		git -C rebased rebase -q main; git -C rebased gc -q
		git -C amended commit -q --amend -m reworded
		git -C dropped rebase -q --onto main HEAD~1
		git -C rewound reset -q --hard main
		git -C matching config push.default matching
		git -C forked push -q origin topic:mine; git -C forked checkout -qb mine; git -C forked config branch.mine.pushRemote fork
		git -C own checkout -qb squashed; git -C own push -q origin squashed squashed:emptied; git -C own branch -f emptied main
		git -C own reset -q --soft HEAD~2; git -C own commit -qm squashed
		git -C ../origin checkout -q topic; git -C ../origin commit -q --amend -m corrected; git -C stale fetch -q; git -C stale rebase -q main`)
	s.expectAll(t, []commandCase{
		{"pass", "git push -u --force-with-lease origin unpublished"},
		{"pass", "git fetch && git push --force-with-lease=new: origin unpublished:new"},
		{"pass", "git -C ahead push --force-with-lease"},
		{"pass", "git -C rebased push --force-with-lease origin topic"},
		{"pass", "git -C amended push --force-with-lease origin HEAD"},
		{"pass", "cd ahead && git rebase origin/main && git push --force-with-lease"},
		{"pass", "git -C own push --force-with-lease"},
		{"pass", "cd own && git reset --soft main && git commit -m all && git push --force-with-lease"},
		{"git-force-push", "git fetch && git push --force-with-lease origin unpublished"},
		{"git-force-push", "git push --force-with-lease $REMOTE unpublished:topic"},
		{"git-force-push", "git push --force-with-lease origin main:topic"},
		{"git-force-push", "git -C dropped push --force-with-lease"},
		{"git-force-push", "git -C rewound push --force-with-lease"},
		{"git-force-push", "git -C stale push --force-with-lease"},
		{"git-force-push", "git -C matching push --force-with-lease"},
		{"git-force-push", "git -C forked push --force-with-lease"},
		{"git-force-push", "cd ahead && git rebase --onto main HEAD~1 && git push --force-with-lease"},
		{"git-force-push", "cd ahead && git reset --soft HEAD~2 && git commit -m all && git push --force-with-lease"},
		{"git-force-push", "git -C own push --force-with-lease origin emptied"},
		{"git-force-push", "cd own && git reset --keep main && git push --force-with-lease"},
	})
}

func TestForcePushOverOwnCommitsFromAnotherClone(t *testing.T) {
	s := newDiskSession(t, `
		create_repository ../origin; git -C ../origin branch -M main; git -C ../origin checkout -qb topic
		git -C ../origin commit -q --allow-empty -m b; git -C ../origin commit -q --allow-empty -m c; git -C ../origin checkout -q main
		for name in author colleague stale; do
			git clone -q ../origin $name; git -C $name config user.email dev@example.com; git -C $name checkout -q topic
			git -C $name reset -q --soft main; git -C $name commit -q --allow-empty -m squashed
		done
		git -C colleague config user.email other@example.com
		git -C ../origin checkout -q topic; git -C ../origin commit -q --allow-empty -m d; git -C stale fetch -q`)
	s.expectAll(t, []commandCase{
		{"pass", "git -C author push --force-with-lease"},
		{"git-force-push", "cd author && git fetch && git push --force-with-lease"},
		{"git-force-push", "git -C colleague push --force-with-lease"},
		{"git-force-push", "git -C stale push --force-with-lease"},
	})
}

func TestDiscardWithCommitsAndTrees(t *testing.T) {
	const setup = `
		create_repository ../origin; git -C ../origin branch -M main; git clone -q ../origin .
		git -C ../origin checkout -qb proposal; git -C ../origin commit -q --allow-empty -m proposal
		git -C ../origin update-ref refs/pull/1/head HEAD; git fetch -q origin pull/1/head:review
		git checkout -qb tracking; mkdir docs; echo b > docs/new.md; echo b > debug.log; git add -f .; git commit -qm b
		git checkout -qb replaced main; git commit -q --allow-empty -m c; git push -q origin replaced
		git -C ../origin branch -f replaced main; git fetch -q origin replaced
		git checkout -q main; git branch merged; mkdir src; echo a > src/a.go; git add .; git commit -qm d; git branch backup
		git commit -q --allow-empty -m e; git reset -q --hard HEAD~1
		echo b > src/a.go; git stash -q; echo c > src/a.go; git stash -q; git stash apply -q
		git worktree add -q --detach ../edited; echo d > ../edited/src/a.go
		git worktree add -q --detach ../clean; mkdir ../clean/docs; echo x > ../clean/docs/new.md; echo x > ../clean/debug.log
		git worktree add -q -b next ../next; echo x > ../next/notes.md
		git worktree add -q --detach ../older merged; git -C ../older checkout -q main -- src
		git worktree add -q --detach ../uncached; git -C ../uncached rm -q --cached a.txt; echo b > ../uncached/a.txt
		git worktree add -q --detach ../unused
	`
	for _, packing := range []string{"", "git repack -qad; git pack-refs --all"} {
		newDiskSession(t, setup+packing).expectAll(t, []commandCase{
			{"pass", "git branch -D merged review"},
			{"pass", "git checkout HEAD -- a.txt"},
			{"pass", "git update-ref -d refs/remotes/origin/replaced"},
			{"pass", "git stash drop"},
			{"pass", "git checkout src && git stash pop"},
			{"pass", "git reset --soft HEAD~1 && git checkout -- a.txt"},
			{"pass", "cd ../edited && cp src/a.go .. && git checkout HEAD -- src/a.go"},
			{"pass", "git -C ../next reset --hard main~1"},
			{"pass", "git -C ../next restore --source tracking --staged --worktree :/"},
			{"pass", "git -C ../next checkout -- notes.md"},
			{"pass", "git -C ../older checkout HEAD -- src"},
			{"pass", "git -C ../clean checkout tracking -- src"},
			{"pass", "git pull --ff-only && git worktree remove --force ../unused"},
			{"pass", "git worktree add -b trial ../trial && git -C ../trial reset --hard HEAD~1"},
			{"git-discard", "git branch -D replaced"},
			{"git-discard", "git branch -D tracking"},
			{"git-discard", "git update-ref -d refs/heads/tracking"},
			{"git-discard", "git stash drop stash@{1}"},
			{"git-discard", "git stash && git stash drop"},
			{"git-discard", "git checkout src && git stash drop"},
			{"git-discard", "git stash drop && git checkout src"},
			{"git-discard", "cd ../edited && git checkout src"},
			{"git-discard", "cd ../edited && git checkout --theirs ."},
			{"git-discard", "cd ../edited; cp src/a.go ../absent/a.go; git checkout src/a.go"},
			{"git-discard", "cd ../edited && cp src/a.go a.txt && git checkout src/a.go a.txt"},
			{"git-discard", "cd ../edited && cp src/a.go ../copy && cp a.txt ../copy && git checkout src/a.go"},
			{"git-discard", "cd ../next && git fetch && git reset --hard origin/main"},
			{"git-discard", "cd ../next && git commit -am f; git branch backup; git reset --hard HEAD~1"},
			{"git-discard", "cd ../next && git commit -am f; git -C ../clean branch other; git reset --hard HEAD~1"},
			{"git-discard", "git -C ../clean checkout tracking -- docs"},
			{"git-discard", "git -C ../clean checkout tracking -- debug.log"},
			{"git-discard", "git -C ../uncached reset --hard"},
			{"git-discard", "git -C ../unused stash pop && git worktree remove --force ../unused"},
			{"git-discard", "git worktree add ../next next; git -C ../next clean -fd"},
			{"git-discard", "git worktree add ../trial tracking && git -C ../trial reset --hard main"},
			{"delete-outside", "git worktree add ../next next; rm -rf ../next"},
		})
	}
}

func TestDiscardDuringMergeConflict(t *testing.T) {
	s := newDiskSession(t, `
		create_repository .; git checkout -qb other; echo b | tee a.txt > b.txt; git add .; git commit -qm b
		git checkout -q -; echo c | tee a.txt > b.txt; git add .; git commit -qm c
		git merge -q other || true; echo resolved > b.txt`)
	s.expectAll(t, []commandCase{
		{"pass", "git checkout --theirs ."},
		{"pass", "git restore --ours a.txt"},
		{"pass", "git checkout other -- a.txt"},
		{"git-discard", "git checkout other -- b.txt"},
		{"git-discard", "git stash; git reset --hard"},
	})
}

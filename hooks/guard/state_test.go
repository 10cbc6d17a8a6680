package guard_test

import (
	"os"
	"path/filepath"
	"testing"
)

func TestSearchOfEnvFile(t *testing.T) {
	s := newDiskSession(t, `
		printf '%s\n' NODE_ENV=test PORT=3000 'export DB_HOST="db.example.com"' DB_PORT=5432 DB_PASSWORD=made-up SLACK_DISABLE=true \
			API_URL=http://localhost:3000/ DATABASE_URL=https://app:made-up@db HOOK_URL=https://example.com/made-up \
			RPC_URL=https://0123456789abcdef0123.example.com ADMIN_TOKEN_ENV=made-up 'LOG_LEVEL=info # made-up' \
			'# REGION=made-up' TZ=UTC SIGNATURE=made-up-tz > .env
		echo PORT=made-up > .env.local
		printf 'SIGNER="first\nmade-up\n"\n' > multiline.env
		printf 'PORT=3000\n\nDEBUG=true\n' > .env.development
		{ yes A=1 | head -n 9000; echo NODE_ENV=made/up; } > large.env`)
	s.expectAll(t, []commandCase{
		{"pass", "grep NODE_ENV .env"},
		{"pass", `cd . && echo settings; grep -n 'API_URL\|SLACK' .env 2>/dev/null | head -3`},
		{"pass", "grep -iE '^(node_env|db_host)=' .env || echo absent"},
		{"pass", "grep -E '^DB_(HOST|PORT)=' .env"},
		{"pass", "grep ABSENT .env"},
		{"pass", "cat .env 2>/dev/null | grep -E 'NODE_ENV|PORT'"},
		{"pass", "head -n 5 .env.development"},
		{"pass", "cut -d= -f1 .env"},
		{"env-file", "cut -d= -f1 multiline.env"},
		{"env-file", "cat multiline.env | sed 's/=.*//'"},
		{"env-file", "cat .env.development .env"},
		{"env-file", "cat .env | grep DB_"},
		{"env-file", "cat .env.local .env | grep PORT"},
		{"env-file", "cat .env | base64 | grep PORT"},
		{"env-file", "git show HEAD:.env.development"},
		{"env-file", "vercel env pull && cat .env.development"},
		{"env-file", "grep ABSENT_TOKEN .env"},
		{"env-file", "grep DB_ .env"},
		{"env-file", "grep -E 'NODE_ENV|PASSWORD' .env"},
		{"env-file", "grep -E 'NODE_ENV|' .env"},
		{"env-file", "grep -E '(NODE_ENV)?' .env"},
		{"env-file", "grep -E 'DB_(HOST|)' .env"},
		{"env-file", "grep 'NODE_ENV\nDB_' .env"},
		{"env-file", "grep DATABASE_URL .env"},
		{"env-file", "grep HOOK_URL .env"},
		{"env-file", "grep RPC_URL .env"},
		{"env-file", "grep ADMIN .env"},
		{"env-file", "grep LOG_LEVEL .env"},
		{"env-file", "grep REGION .env"},
		{"env-file", "grep -i TZ .env"},
		{"env-file", "grep -v NODE_ENV .env"},
		{"env-file", "grep -A9 NODE_ENV .env"},
		{"env-file", "grep -9 NODE_ENV .env"},
		{"env-file", "grep -z NODE_ENV .env"},
		{"env-file", "grep -e NODE_ENV -e DB_ .env"},
		{"env-file", `grep "$NAME" .env`},
		{"env-file", "grep PORT .env.local"},
		{"env-file", "grep NODE_ENV .env .env.missing"},
		{"env-file", "grep NODE_ENV large.env"},
		{"env-file", "cat .env | grep DB_ - .env"},
		{"env-file", "./download-settings && grep API_URL .env"},
		{"env-file", "ssh host grep NODE_ENV " + filepath.Join(s.project, ".env")},
	})
}

func TestCopyOfTemplateAfterTest(t *testing.T) {
	newDiskSession(t, "echo A=made-up > .env").expectAll(t, []commandCase{
		{"pass", "[ -f .env ] || cp .env.example .env"},
		{"pass", "[ ! -f .env ] && cp .env.example .env"},
		{"pass", "test -f .env && echo present || cp .env.example .env"},
		{"pass", "if [[ ! -f .env ]]; then cp .env.example .env; fi"},
		{"pass", "if [ -f .env ]; then echo present; else cp .env.example .env; fi"},
		{"env-file", "[ -f .env ] && cp .env.example .env"},
		{"env-file", "if test -f .env; then cp .env .env.bak; cp .env.example .env; fi"},
	})
}

func TestCredentialFixture(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/old-credentials.json", []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	shop.expectAll(t, []commandCase{
		{"pass", "cd " + dir + " && echo '{}' > credentials.json && cat credentials.json"},
		{"credentials", "cd " + dir + " && ./login > credentials.json && cat credentials.json"},
		{"credentials", "cd " + dir + " && ./login --save && cat credentials.json"},
		{"credentials", "cd " + dir + " && echo '{}' > old-credentials.json"},
		{"credentials", "echo '{}' > credentials.json"},
		{"pass", "rm -f " + dir + "/old-credentials.json"},
		{"credentials", "rm -f credentials.json"},
	})
}

func TestJSONFilters(t *testing.T) {
	shop.expectAll(t, []commandCase{
		{"pass", "jq keys ~/.codex/auth.json"},
		{"pass", "kubectl get secret db -o json | jq '.data | keys'"},
		{"credentials", "jq .keys ~/.codex/auth.json"},
		{"print-credential", "kubectl get secret db -o json | jq .data.api_keys"},
	})
}

func TestBranchChangesInOneCall(t *testing.T) {
	s := newDiskSession(t, `
		create_repository ../origin; git -C ../origin branch -M main; git clone -q ../origin .
		git branch outdated; git -C ../origin commit -q --allow-empty -m b; git pull -q; git branch merged
		git checkout -qb draft; git commit -q --allow-empty -m c
		git checkout -qb first main; git commit -q --allow-empty -m d; git branch second
		git checkout -qb topic main; git commit -q --allow-empty -m e; git push -qu origin topic
		git worktree add -q ../other merged
		git clone -q ../origin ../unpushed; git -C ../unpushed checkout -qb draft; git -C ../unpushed commit -q --allow-empty -m f`)
	pushedCommit, err := os.ReadFile(filepath.Join(s.project, ".git/refs/heads/topic"))
	if err != nil {
		t.Fatal(err)
	}
	lease := "--force-with-lease=topic:" + string(pushedCommit[:9])
	s.expectAll(t, []commandCase{
		{"pass", "git checkout -q main && git reset --hard origin/main"},
		{"pass", "git branch -D outdated"},
		{"pass", "git branch -D outdated; git branch -D first"},
		{"pass", "git checkout main && git pull --ff-only && git branch -D outdated"},
		{"pass", "git commit -m f && git branch -D outdated"},
		{"pass", "git fetch && git push " + lease + " origin HEAD:topic"},
		{"git-discard", "git checkout draft && git reset --hard origin/main"},
		{"git-discard", "git checkout - && git reset --hard origin/main"},
		{"git-discard", "git checkout draft -- && git reset --hard origin/main"},
		{"git-discard", "git checkout -b next draft && git reset --hard origin/main"},
		{"git-discard", "cd ../unpushed; git checkout main; git reset --hard origin/main"},
		{"git-discard", "git checkout main && git merge draft && git reset --hard origin/main"},
		{"git-discard", "git branch -D first; git branch -D second"},
		{"git-discard", "git checkout -B second main && git branch -D first"},
		{"git-discard", "git commit -m f && git checkout main && git branch -D topic"},
		{"git-discard", "git checkout outdated && git commit -m f && git checkout main && git branch -D outdated"},
		{"git-discard", "git checkout - && git commit -m f && git checkout main && git branch -D first"},
		{"git-discard", "git -C ../other commit -m f && git branch -D merged"},
		{"git-discard", "git commit -m f && git branch -m topic outdated && git branch -D outdated"},
		{"git-force-push", "git push " + lease + " origin HEAD:main"},
		{"git-force-push", "git push --force-with-lease=topic:$COMMIT origin topic"},
		{"git-force-push", "git fetch && git push --force-with-lease=topic origin topic"},
	})
}

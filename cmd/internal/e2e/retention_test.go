package e2e

import (
	"bytes"
	"compress/gzip"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events/disk/disktest"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/notify/telegram/telegramtest"
)

func TestRestore_ReproducesExportedHistory(t *testing.T) {
	env := newSmokeTestEnvironment(t)
	env.RunDemoSession()
	env.RunCLI("memories", "drop", listMemories(env, "--category", "decision")[0].ID)
	file := filepath.Join(env.UserHome, "all.jsonl.gz")
	env.RunCLI("export", file)
	env.RunCLI("export", file)

	otherEnv := testenv.New(t, binDir)
	bot := startTelegramMock(t, otherEnv, "")
	otherEnv.RunCLI("restore", file)
	assertContains(t, otherEnv.RunCLI("restore", file), "Restored 0 events")
	otherEnv.RunCLI("sync")
	for _, args := range [][]string{{"sessions"}, {"usage"}, {"memories"}, {"search", "cents"}, {"context", "last"}} {
		got := otherEnv.RunCLI(append(args, "--json")...)
		expected := env.RunCLI(append(args, "--json")...)
		if got != expected {
			t.Errorf("%v: got %s, expected %s", args, got, expected)
		}
	}
	if len(bot.Messages()) > 0 {
		t.Errorf("a restore sent %q", getMessageTexts(bot))
	}

	content := readFile(env, file)
	env.WriteFile(file, content[:len(content)-20])
	assertCommandFails(t, env, "cut short", "restore", file)
	env.RunCLI("export", file)
	env.WriteFile(file, "my thesis")
	assertCommandFails(t, env, "not a hookwake export", "restore", file)
	assertCommandFails(t, env, "not an export", "export", file)
	if readFile(env, file) != "my thesis" {
		t.Error("another file was replaced")
	}
}

func TestExport_DoesNotOverwriteMoreCompleteExport(t *testing.T) {
	env := newEnvironment(t)
	env.RunDemoSession()
	forgotten := env.NewSession().RunSingleTurn("hello", "hi")
	env.RunCLI("sync")
	file := filepath.Join(env.UserHome, "all.jsonl.gz")
	env.RunCLI("export", file)
	env.RunCLI("forget", forgotten.ID, "--yes")
	env.NewSession().RunSingleTurn("the damaged prompt", "hi")
	env.RunCLI("sync")
	assertNotContains(t, env.TryCLI("export", file).Stderr, "gaps", "not replaced")
	content := readFile(env, file)

	emptyEnv := testenv.New(t, binDir)
	assertCommandFails(t, emptyEnv, "holds more than the log", "export", file)
	corruptStream(env, "the damaged prompt")
	assertCommandFails(t, env, "holds more than the log", "export", file)
	if readFile(env, file) != content {
		t.Fatal("the backup was replaced")
	}
	assertContains(t, env.TryCLI("export", file+".2").Stderr, "The log has gaps")

	emptyEnv.RunCLI("restore", file)
	emptyEnv.RunCLI("export", file)
	env.WriteFile(file, content)
	assertContains(t, env.RunCLI("restore", file), "Restored 1 event ")
	env.RunCLI("export", file)
	testenv.New(t, binDir).RunCLI("export", "--force", file)
	if len(readFile(env, file)) > len(content)/10 {
		t.Error("--force replaced nothing")
	}
}

func TestForget_ErasesSessionPermanently(t *testing.T) {
	env := newEnvironment(t)
	bot := startTelegramMock(t, env, "")
	startDaemonAndWait(env).RunCLI("install")
	kept := env.NewSession().RunSingleTurn("keep this one", "Kept.")
	env.RunCLI("sync")
	bot.SetDefaultFault(telegramtest.Blocked())
	const privateText = "zebra-crossing"
	session := env.NewSession().RunSingleTurn("From now on always avoid the "+privateText, "No "+privateText+" then.")
	env.RunCLI("sync")
	file := filepath.Join(env.UserHome, "before.jsonl.gz")
	env.RunCLI("export", file)
	assertCommandFails(t, env, "nothing was erased", "forget", session.ID)
	if len(findFilesContaining(env, privateText)) < 3 {
		t.Fatalf("expected the text in the stream, the projection and the briefing: %q", findFilesContaining(env, privateText))
	}
	assertContains(t, env.RunCommand(env.NewCommand("hookwake", "forget", session.ID[:6]), "y\n").Stdout, "Erased", session.TranscriptPath)
	for _, reintroduce := range []func(){
		func() {},
		func() { env.RunCLI("import") },
		func() { env.RunCLI("restore", file) },
		func() { session.RunSingleTurn(privateText, privateText) },
		func() { env.RunCLI("rebuild") },
	} {
		reintroduce()
		if got := listSessions(env); len(got) != 1 || got[0].ID != kept.ID || len(findFilesContaining(env, privateText)) > 0 {
			t.Fatalf("sessions %+v; the text is in %q", got, findFilesContaining(env, privateText))
		}
	}
	assertContains(t, env.RunCLI("doctor"), "The log is whole", "no dead letters")
}

func TestRetention_KeepsTotalsAndMemoriesAndFreesDiskSpace(t *testing.T) {
	env := newEnvironment(t)
	env.RunCLI("install")
	old := env.NewSession()
	old.HooksDisabled = true
	old.Clock = time.Now().AddDate(0, 0, -100)
	old.SubmitPrompt("From now on always use tabs")
	for range 30 {
		old.SimulateBash("make", generateRandomIDs(25_000))
	}
	old.AppendText("The needle is here.")
	env.RunCLI("import")
	recent := env.NewSession().RunSingleTurn("hello", "hi")
	listMemories(env)
	readTotals := func() string {
		return env.RunCLI("usage", "--by", "day,session", "--json") + env.RunCLI("memories", "--json")
	}
	expected := readTotals()
	before := disktest.MeasureSize(env.Home.Stream()) + disktest.MeasureSize(env.Home.Projection())
	assertContains(t, env.RunCLI("cleanup"), "everything is kept")
	backup := filepath.Join(env.UserHome, "all.jsonl.gz")
	env.RunCLI("export", backup)

	env.WriteConfig("[cleanup]\nretention = \"90d\"\n")
	env.WaitUntil("the worker", func() bool { return getSession(env, old.ID).State == "archived" })
	env.RunCLI("import")
	env.RunCLI("rebuild")
	got := getSession(env, old.ID)
	if got.State != "archived" || got.Prompts != 1 || got.ToolCalls != 30 || got.Tokens != old.TotalTokens || readTotals() != expected || getSession(env, recent.ID).State != "closed" {
		t.Errorf("got %+v\n%s\nexpected\n%s", got, readTotals(), expected)
	}
	if after := disktest.MeasureSize(env.Home.Stream()) + disktest.MeasureSize(env.Home.Projection()); after > before/4 {
		t.Errorf("the store went from %d to %d bytes", before, after)
	}
	assertCommandFails(t, env, "hookwake restore", "context", old.ID)
	assertContains(t, env.RunCLI("doctor"), "The log is whole")
	assertNotContains(t, env.TryCLI("export", backup).Stderr, "gaps", "not replaced")

	env.WriteConfig("")
	archives, _ := filepath.Glob(env.Home.Archive() + "/*")
	env.RunCLI("restore", archives[0])
	if got := getSession(env, old.ID); got.ToolCalls != 30 || readTotals() != expected {
		t.Errorf("restored: %+v", got)
	}
	assertContains(t, env.RunCLI("show", old.ID), ", "+plain.FormatNumber(old.TotalTokens.Total())+" tokens")
	assertContains(t, env.RunCLI("search", "needle"), "needle")
	assertContains(t, env.RunCLI("forget", old.ID, "--yes"), archives[0])
}

func TestNewerFormat_IsRejectedAndPreserved(t *testing.T) {
	env := newEnvironment(t)
	var export bytes.Buffer
	compressor := gzip.NewWriter(&export)
	_, err := compressor.Write([]byte(`{"format":"hookwake-export","version":99}` + "\n"))
	env.RequireNoError(err)
	env.RequireNoError(compressor.Close())
	env.WriteFile(env.UserHome+"/new.gz", export.String())
	assertCommandFails(t, env, "newer hookwake", "restore", env.UserHome+"/new.gz")

	spooled := filepath.Join(string(env.Home.Spool()), "0001.event")
	env.WriteFile(spooled, `{"v":99,"id":{"changed":true}}`+"\n")
	env.NewSession().RunSingleTurn("hello", "hi")
	assertCommandFails(t, env, "newer hookwake", "sync")
	assertCommandFails(t, env, "newer hookwake", "doctor")
	assertContains(t, readFile(env, spooled), `"v":99`)
	if !strings.Contains(env.RunCLI("sessions"), "hello") {
		t.Error("the unsupported event blocked the other events")
	}
}

func TestForget_IsReportedAsIncompleteUntilCleanupWorkerRuns(t *testing.T) {
	env := newEnvironment(t)
	env.WriteConfig("[daemon]\nworkers = [\"broker\", \"relay\", \"contexts\"]\n")
	session := env.NewSession().RunSingleTurn("canarytext", "ok")
	env.WaitUntil("the session", func() bool { return strings.Contains(env.RunCLI("sessions"), "closed") })
	forget := env.NewCommand("hookwake", "forget", session.ID, "--yes")
	env.RequireNoError(forget.Start())
	env.WaitUntil("the tombstone", func() bool { return env.RunCLI("sessions", "--json") == "[]\n" })
	_ = forget.Process.Kill()
	_ = forget.Wait()
	assertCommandFails(t, env, "erasure of a forgotten session is not complete", "sync", "--timeout", "200ms")
	assertCommandFails(t, env, "erasure of a forgotten session is not complete", "doctor")
	env.WriteConfig("")
	env.RunCLI("stop")
	assertContains(t, env.RunCLI("forget", session.ID[:8]), "Erased")
	if paths := findFilesContaining(env, "canarytext"); len(paths) > 0 {
		t.Errorf("the text is in %v", paths)
	}
}

func TestCorruptByte_AfterKillLosesOneEventAndTranscriptIsReadAgain(t *testing.T) {
	env := newEnvironment(t)
	session := env.NewSession()
	for _, prompt := range []string{"first", "second", "third"} {
		session.SubmitPrompt(prompt)
		session.AppendText("reply to " + prompt)
		env.RunCLI("sync")
	}
	expected := env.RunCLI("context", session.ID)
	killDaemon(env)
	corruptStream(env, "reply to second")
	if actual := getSession(env, session.ID); actual.Tokens != session.TotalTokens || env.RunCLI("context", session.ID) != expected {
		t.Errorf("session = %+v with the context %s", actual, env.RunCLI("context", session.ID))
	}
	assertCommandFails(t, env, "missing or corrupt", "doctor")
}

func TestForget_SpooledRequestIsReportedUntilErased(t *testing.T) {
	env := newEnvironment(t)
	session := env.NewSession().RunSingleTurn("The codename is zebrafinch.", "Noted.")
	env.RunCLI("sync")
	env.RunCLI("stop")
	env.WriteConfig("[daemon]\nworkers = [\"broker\", \"contexts\"]\n")
	env.RequireNoError(env.Home.Spool().AddForgetRequest(session.ID))
	expected := "the erasure of session " + session.ID + " has not begun"
	assertCommandFails(t, env, expected, "doctor")
	assertCommandFails(t, env, expected, "sync", "--timeout", "100ms")
	env.RunCLI("stop")
	env.WriteConfig("")
	env.RunCLI("sync")
	if paths := findFilesContaining(env, "zebrafinch"); len(paths) > 0 {
		t.Errorf("the session's text is in %v", paths)
	}
}

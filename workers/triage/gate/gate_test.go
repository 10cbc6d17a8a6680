package gate

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const (
	decision   = "We decided to use Redis because it is already deployed."
	preference = "From now on always use TypeScript."
)

func userLine(text string) string {
	return fmt.Sprintf(`{"type":"user","sessionId":"s1","message":{"content":%q}}`+"\n", text)
}

func assistantLine(text string) string {
	return fmt.Sprintf(`{"type":"assistant","sessionId":"s1","message":{"content":[{"type":"text","text":%q}]}}`+"\n", text)
}

func toolCall(name string) string {
	return fmt.Sprintf(`{"type":"assistant","message":{"content":[{"type":"tool_use","id":"t","name":%q,"input":{}}]}}`+"\n", name)
}

type stop struct {
	Event       string `json:"hook_event_name"`
	Session     string `json:"session_id"`
	Transcript  string `json:"transcript_path"`
	Dir         string `json:"cwd"`
	Continued   bool   `json:"stop_hook_active"`
	LastMessage string `json:"last_assistant_message"`
}

type session struct {
	t testing.TB
	stop
	Options
}

func newSession(t testing.TB, lines ...string) *session {
	dir := t.TempDir()
	s := &session{
		t,
		stop{Event: "Stop", Session: "s1", Transcript: filepath.Join(dir, "s1.jsonl")},
		Options{StateDir: filepath.Join(dir, "gate"), ProjectDir: dir, Now: time.Now()},
	}
	s.appendLines(lines...)
	return s
}

func (s *session) appendLines(lines ...string) {
	if err := writeFile(s.Transcript, os.O_APPEND, strings.Join(lines, "")); err != nil {
		s.t.Fatal(err)
	}
}

func (s *session) runCheck() string {
	payload, _ := json.Marshal(s.stop)
	return Check(payload, s.Options)
}

func (s *session) wantAsk(about string) string {
	s.t.Helper()
	ask := s.runCheck()
	if !strings.Contains(ask, about) {
		s.t.Fatalf("expected a request about %q, actual %q", about, ask)
	}
	return ask
}

func (s *session) wantPass() {
	s.t.Helper()
	if ask := s.runCheck(); ask != "" {
		s.t.Fatalf("expected the stop to go through, actual %q", ask)
	}
}

func TestCheck_AsksOncePerTurnAndFinding(t *testing.T) {
	s := newSession(t, userLine("Pick a cache."))
	s.LastMessage = decision
	ask := s.wantAsk("- [DECISION] " + decision)

	s.appendLines(assistantLine(decision), strings.Replace(userLine("Stop hook feedback:\n"+ask), "{", `{"isMeta":true,`, 1))
	s.LastMessage, s.Continued = "Noted that we chose Redis because it already runs.", true
	s.wantPass()

	s.appendLines(assistantLine(s.LastMessage), userLine(preference))
	s.LastMessage, s.Continued = "Done.", false
	if ask := s.wantAsk(preference); strings.Contains(ask, "Redis") {
		t.Errorf("asked again: %q", ask)
	}
	s.wantPass()
	s.wantPass()
}

func TestCheck_HonorsFlagUntilItExpires(t *testing.T) {
	s := newSession(t, userLine(decision))
	s.wantAsk(decision)
	s.appendLines(userLine(preference))
	s.Now = s.Now.Add(flagLifetime - time.Second)
	s.wantPass() // fresh, and now removed
	s.wantAsk(preference)

	s.appendLines(userLine("Never push to main."))
	s.Now = s.Now.Add(flagLifetime)
	s.wantAsk("Never push") // stale
}

func TestCheck_AllowsStopOnAnyFailure(t *testing.T) {
	replace := func(content string) func(*session) error {
		return func(s *session) error { return os.WriteFile(s.Transcript, []byte(content), 0o600) }
	}
	for name, change := range map[string]func(*session) error{
		"missing transcript": func(s *session) error { return os.Remove(s.Transcript) },
		"empty transcript":   replace(""),
		"corrupt transcript": replace("\x00\xff{]\n{\"type\":"),
		"a directory":        func(s *session) error { s.Transcript = s.ProjectDir; return nil },
		"already continued":  func(s *session) error { s.Continued = true; return nil },
		"another event":      func(s *session) error { s.Event = "SubagentStop"; return nil },
		"no place for state": func(s *session) error { return os.WriteFile(s.StateDir, nil, 0o600) },
		"a web page said it": func(s *session) error { s.appendLines(toolCall("WebFetch")); return nil },
		"switched off": func(s *session) error {
			dir := filepath.Join(s.ProjectDir, ".claude", "memory")
			if err := os.MkdirAll(dir, 0o700); err != nil {
				return err
			}
			return os.WriteFile(filepath.Join(dir, "memory-config.json"), []byte(`{"triage":{"enabled":false}}`), 0o600)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t, userLine("Pick a cache."))
			s.LastMessage = decision
			if err := change(s); err != nil {
				t.Fatal(err)
			}
			s.wantPass()
		})
	}
	for _, payload := range []string{"", "{", "[]", "null", `{"session_id":3}`} {
		if ask := Check([]byte(payload), Options{StateDir: t.TempDir()}); ask != "" {
			t.Errorf("%q gave %q", payload, ask)
		}
	}
}

func TestCheck_AsksForSummaryOncePerSession(t *testing.T) {
	s := newSession(t, userLine("Tidy up."), strings.Repeat(toolCall("Read"), 12))
	s.wantAsk("SESSION_SUMMARY")
	s.appendLines(userLine("More."), toolCall("Edit"), assistantLine("Done."))
	s.Now = s.Now.Add(time.Hour)
	s.wantPass()
}

func TestCheck_SkipsFindingsAskedOfParentSession(t *testing.T) {
	s := newSession(t, userLine(decision))
	s.wantAsk(decision)
	s.Session = "fork"
	s.wantPass()
}

func TestCheck_AsksOnceWhenConcurrent(t *testing.T) {
	s := newSession(t, userLine(decision))
	var asked atomic.Int32
	var gates sync.WaitGroup
	for range 8 {
		gates.Go(func() {
			if s.runCheck() != "" {
				asked.Add(1)
			}
		})
	}
	gates.Wait()
	if asked.Load() != 1 {
		t.Errorf("asked %d times", asked.Load())
	}
}

func TestCheck_RequestIsShortAndMasked(t *testing.T) {
	s := newSession(t, userLine("From now on always push with ghp_"+strings.Repeat("aB3dE9", 6)+" only."))
	for i := range 20 {
		s.appendLines(userLine(fmt.Sprintf("We decided to use shard %d because it is idle.", i)))
	}
	if ask := s.wantAsk("[REDACTED:"); strings.Contains(ask, "aB3") || strings.Count(ask, "\n") > 7 {
		t.Errorf("actual %q", ask)
	}
}

func TestState_HoldsPrivateHashesInsideItsDirectory(t *testing.T) {
	s := newSession(t, userLine(decision))
	s.Session = "../escaped"
	s.wantAsk(decision)
	if beside, _ := os.ReadDir(s.ProjectDir); len(beside) != 2 {
		t.Errorf("expected the transcript and the state directory, actual %v", beside)
	}
	err := filepath.Walk(s.StateDir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		content, _ := os.ReadFile(path)
		if info.Mode().Perm()&0o077 != 0 || strings.Trim(string(content), "0123456789abcdef\n") != "" {
			t.Errorf("%s has mode %v and holds %q", path, info.Mode(), content)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestForgetAndSweep_RemoveState(t *testing.T) {
	s := newSession(t, userLine(decision))
	if err := DeleteExpiredState(s.StateDir, 0); err != nil {
		t.Errorf("before any state exists: %v", err)
	}
	s.wantAsk(decision)
	if err := DeleteSessionState(s.StateDir, s.Session); err != nil {
		t.Fatal(err)
	}
	s.wantAsk(decision)

	if err := os.Mkdir(filepath.Join(s.StateDir, "other"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		olderThan time.Duration
		left      int
	}{{time.Hour, 2}, {-time.Hour, 1}} {
		err := DeleteExpiredState(s.StateDir, c.olderThan)
		if left, _ := os.ReadDir(s.StateDir); err != nil || len(left) != c.left {
			t.Errorf("older than %v left %v, %v", c.olderThan, left, err)
		}
	}
}

// BenchmarkCheck scores the end of a 20 MB transcript.
func BenchmarkCheck(b *testing.B) {
	prose := "I read the handler and the two tests that cover it. The form posts to the orders route, which checks the cart. "
	result := `{"type":"user","message":{"content":[{"type":"tool_result","content":"` + strings.Repeat(`a line of output\n`, 200) + `"}]}}` + "\n"
	for name, turn := range map[string]string{
		"tools": userLine("Go on.") + strings.Repeat(toolCall("Read")+result, 5) + assistantLine(prose),
		"prose": userLine("Go on.") + assistantLine(strings.Repeat(prose, 50)),
		"chat":  userLine("Go on.") + assistantLine("Done."),
	} {
		b.Run(name, func(b *testing.B) {
			s := newSession(b, strings.Repeat(turn, 20<<20/len(turn)), userLine(decision))
			for b.Loop() {
				s.wantAsk(decision)
				if err := DeleteSessionState(s.StateDir, s.Session); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

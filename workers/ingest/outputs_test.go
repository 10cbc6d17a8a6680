package ingest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/workers/contexts/contextstest"
)

const testSecret = "ghp_" + "Zk3vQ8mT1xLw7RbN5cYd9HsJ2uPe6AgF4oVi"

func formatNoticeLine(callID, path string) string {
	notice := "<persisted-output>\nOutput too large (1MB). Full output saved to: " + path + "\n\nPreview (first 2KB):\n1\n</persisted-output>"
	const format = `{"type":"user","uuid":%[1]q,"sessionId":"s","cwd":"/work/my shop","message":{"content":[{"type":"tool_result","tool_use_id":%[1]q,"content":%[2]q}]}}` + "\n"
	return fmt.Sprintf(format, callID, notice)
}

func writeTestFile(t *testing.T, path, content string) {
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(content), 0o600))
}

func importDir(t *testing.T, s *contextstest.Store, dir string) ImportReport {
	report, err := newIngester(s).Import(t.Context(), []string{dir}, ignoreProgress)
	check(t, err)
	return report
}

func TestImport_StoresSavedOutputs(t *testing.T) {
	t.Parallel()
	s, dir := contextstest.Start(t), t.TempDir()
	var lines string
	var expected []string
	for i := range 2*maxOutputsPerChunk + 1 {
		name := fmt.Sprintf("s/tool-results/%d.txt", i)
		writeTestFile(t, filepath.Join(dir, name), fmt.Sprintf("output <%d> \xff %s", i, testSecret))
		lines += formatNoticeLine(fmt.Sprint(i), "/moved/"+name)
		expected = append(expected, fmt.Sprintf("output <%d> \ufffd [REDACTED", i))
	}
	// Neither another directory nor a link is read.
	writeTestFile(t, filepath.Join(dir, "other/tool-results/private.txt"), "private")
	check(t, os.Symlink(filepath.Join(dir, "other/tool-results/private.txt"), filepath.Join(dir, "s/tool-results/link.txt")))
	for _, name := range []string{"other/tool-results/private.txt", "s/tool-results/link.txt", "s/tool-results/../../other/tool-results/private.txt"} {
		lines += formatNoticeLine(name, dir+"/"+name)
		expected = append(expected, "<persisted-output>")
	}
	writeTestFile(t, filepath.Join(dir, "s.jsonl"), lines)
	importDir(t, s, dir)
	if texts := s.ListTexts("s"); !slices.EqualFunc(texts, expected, strings.HasPrefix) || s.GetProgress().TranscriptGapCount != 0 {
		t.Errorf("texts = %q, expected the prefixes %q", texts, expected)
	}
	if report := importDir(t, s, dir); report.Bytes != 0 {
		t.Errorf("second import = %+v", report)
	}
}

func TestReadSavedOutput_OmitsMiddleWithoutExposingSecrets(t *testing.T) {
	t.Parallel()
	filler := func(size int) string { return strings.Repeat("a line.\n", size/8) }
	// A secret lies across each cut.
	head := "first\n" + filler(maxOutputSize/2-24) + testSecret + "\n"
	tail := testSecret + "\n" + filler(maxOutputSize/2-24) + "last"
	path := filepath.Join(t.TempDir(), "output.txt")
	writeTestFile(t, path, head+filler(maxOutputSize)+tail)
	text, err := readSavedOutput(path)
	check(t, err)
	if len(text) > maxOutputSize+100 || !strings.HasPrefix(text, "first") || !strings.HasSuffix(text, "last") || !strings.Contains(text, "hookwake omitted") {
		t.Errorf("%d bytes, from %.10q to %q", len(text), text, text[len(text)-10:])
	}
	if strings.Contains(text, testSecret[:10]) || strings.Contains(text, testSecret[len(testSecret)-10:]) {
		t.Error("a part of the secret remains")
	}
}

func TestImport_ReportsUnrecognizedFilesEveryTime(t *testing.T) {
	t.Parallel()
	s, dir, linkedDir := contextstest.Start(t), t.TempDir(), t.TempDir()
	var expected []string
	for name, content := range map[string]string{
		"other-agent.jsonl": `{"type":"response_item","payload":{}}` + "\n",
		"new-format.jsonl":  `{"type":"exchange","uuid":"1","sessionId":"new"}` + "\n",
		"text.jsonl":        "no JSON",
		"old.jsonl.gz":      "\x1f\x8b",
	} {
		writeTestFile(t, filepath.Join(dir, name), content)
		expected = append(expected, filepath.Join(dir, name))
	}
	slices.Sort(expected)
	writePrompts(t, linkedDir, "s", "behind a link")
	check(t, os.Symlink(linkedDir, filepath.Join(dir, "linked")))
	check(t, os.Symlink(dir, filepath.Join(linkedDir, "cycle")))
	for _, sessionCount := range []int{1, 0} {
		if report := importDir(t, s, dir); !slices.Equal(report.Unrecognized, expected) || report.SessionCount != sessionCount {
			t.Errorf("report = %+v, expected %d sessions and %q", report, sessionCount, expected)
		}
	}
}

func TestWriteBack_RestoresFilesAndReplacesNone(t *testing.T) {
	s, configDir, importedDir := contextstest.Start(t), t.TempDir(), t.TempDir()
	t.Setenv("CLAUDE_CONFIG_DIR", configDir)
	files := map[string]string{
		"s.jsonl":                       formatNoticeLine("a", "/x/s/tool-results/a.txt"),
		"s/tool-results/a.txt":          "the whole output",
		"s/subagents/agent-b.jsonl":     formatNoticeLine("b", "/x/s/tool-results/b.txt"),
		"s/subagents/agent-b.meta.json": `{"agentType":"Explore","toolUseId":"a"}`,
		"s/tool-results/b.txt":          "a subagent's output",
	}
	for name, content := range files {
		writeTestFile(t, filepath.Join(importedDir, name), content)
	}
	importDir(t, s, importedDir)
	projectDir := filepath.Join(configDir, "projects", "-work-my-shop")
	files["s/tool-results/a.txt"] = "the user's own file"
	writeTestFile(t, filepath.Join(projectDir, "s/tool-results/a.txt"), files["s/tool-results/a.txt"])
	session := s.GetSession("s")
	for _, expected := range []WriteBackReport{{Path: filepath.Join(projectDir, "s.jsonl")}, {}} {
		if report, err := newIngester(s).WriteBack(t.Context(), s.Client(), session); err != nil || report != expected {
			t.Fatalf("WriteBack = %+v, %v; expected %+v", report, err, expected)
		}
	}
	for name, expected := range files {
		if content, err := os.ReadFile(filepath.Join(projectDir, name)); string(content) != expected {
			t.Errorf("%s = %q, %v; expected %q", name, content, err, expected)
		}
	}
	session.ID = "../s"
	if _, err := newIngester(s).WriteBack(t.Context(), s.Client(), session); err == nil || !strings.Contains(err.Error(), "invalid session id") {
		t.Errorf("error for an id that is a path = %v", err)
	}
}

func TestJoinChunks_DropsRepeatedLinesAndReportsGaps(t *testing.T) {
	newChunk := func(start int64, lines string) storedChunk {
		return storedChunk{events.Chunk{Start: start, End: start + int64(len(lines))}, []byte(lines)}
	}
	for name, test := range map[string]struct {
		chunks   []storedChunk
		expected string
		complete bool
	}{
		"equal lines in the file": {[]storedChunk{newChunk(0, "a\n"), newChunk(2, "a\n")}, "a\na\n", true},
		"overlap":                 {[]storedChunk{newChunk(0, "a\nb\n"), newChunk(2, "b\nc\n")}, "a\nb\nc\n", true},
		"gap":                     {[]storedChunk{newChunk(0, "a\n"), newChunk(4, "c\n")}, "a\nc\n", false},
		"gap that was read again": {[]storedChunk{newChunk(0, "a\n"), newChunk(4, "c\n"), newChunk(0, "a\nb\nc\n")}, "a\nb\nc\n", true},
	} {
		if lines, complete := joinChunks(test.chunks); string(lines) != test.expected || complete != test.complete {
			t.Errorf("%s: %q, complete %t", name, lines, complete)
		}
	}
}

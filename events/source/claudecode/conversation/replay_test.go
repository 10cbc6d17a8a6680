package conversation

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/yuin/goldmark/v2/parser"
	htmlrenderer "github.com/yuin/goldmark/v2/renderer/html"
	"pgregory.net/rapid"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/message"
	"github.com/hookwake/hookwake/events/transcript/replay"
)

func newLine(uuid, parent, rest string) string {
	return fmt.Sprintf(`{"uuid":%q,"parentUuid":%q,%s}`+"\n", uuid, parent, rest)
}

func newUserLine(content string) string { return `"type":"user","message":{"content":` + content + `}` }

func newAssistantLine(id, content string) string {
	return `"type":"assistant","requestRef":"` + id + `","message":{"id":"` + id + `","content":` + content + `}`
}

func newToolUse(id string) string {
	return `[{"type":"tool_use","id":"` + id + `","name":"T","input":{}}]`
}

func newToolResult(id, output string) string {
	return `[{"type":"tool_result","tool_use_id":"` + id + `","content":"` + output + `"}]`
}

const reminder = `"type":"attachment","renderedRole":"system","rendered":[{"content":"<system-reminder>\nR\n</system-reminder>"}]`

// outlineMessages is a context in short: each message's role initial and its blocks.
func outlineMessages(c replay.Context) string {
	var out []string
	for _, m := range c.Messages {
		var parts []string
		for _, b := range m.Content {
			parts = append(parts, b.Text+b.ID+gjson.ParseBytes(b.Content).Str)
		}
		out = append(out, string(m.Role[:1])+":"+strings.Join(parts, "|")+string(m.Extra["output_config"]))
	}
	return strings.Join(out, " ")
}

var (
	opening = newLine("1", "", newUserLine(`"go"`))
	calling = opening + newLine("2", "1", newAssistantLine("m", newToolUse("x")))
	rules   = map[string]struct{ lines, expected string }{
		"parallel calls": {calling + newLine("3", "2", newAssistantLine("m", newToolUse("y"))) + newLine("4", "3", newUserLine(newToolResult("y", "Y"))) +
			newLine("5", "2", newUserLine(newToolResult("x", "X"))), "u:go a:x|y u:Y|X"},
		"result before call": {opening + newLine("3", "2", newUserLine(newToolResult("x", "X"))) + calling, "u:go a:x u:X"},
		"open call":          {calling, "u:go a:x u:[No result was recorded for this call.]"},
		"truncated call":     {opening + "{\"uuid\":\"2\r\n" + newLine("3", "2", newUserLine(newToolResult("x", "X"))), "u:go"},
		"cycle":              {newLine("1", "2", newUserLine(`"go"`)) + newLine("2", "1", newAssistantLine("m", `"ok"`)), "u:go a:ok"},
		"rewind":             {calling + newLine("3", "1", newAssistantLine("n", `"ok"`)), "u:go a:ok"},
		"sidechain":          {opening + newLine("2", "", newUserLine(`"sub"`)+`,"isSidechain":true`), "u:go"},
		"dropped replies": {opening + newLine("2", "1", newAssistantLine("m", `[{"type":"thinking"},{"type":"text","text":" "}]`)) +
			newLine("3", "2", newAssistantLine("n", `"error"`)+`,"isApiErrorMessage":true`) + newLine("4", "3", newUserLine(`"on"`)), "u:go\n|on"},
		"compaction": {opening + newLine("2", "1", newAssistantLine("m", `"kept"`)) +
			newLine("3", "", `"type":"system","subtype":"compact_boundary","compactMetadata":{"preservedMessages":{"anchorUuid":"4","uuids":["2"]}}`) +
			newLine("4", "3", newUserLine(`"summary"`)) + newLine("5", "4", newUserLine(`"on"`)), "u:summary a:kept u:on"},
		"system turn": {opening + newLine("2", "1", reminder) + newLine("3", "2", newAssistantLine("m", `"ok"`)+`,"perTurnEffort":"high"`),
			`u:go s:R{"effort":"high"} a:ok`},
		"folded reminder": {calling + newLine("3", "2", newUserLine(newToolResult("x", "X "))) + newLine("4", "3", reminder),
			"u:go a:x u:X\n\n<system-reminder>\nR\n</system-reminder>"},
		"queued prompt": {calling + newLine("3", "2", newUserLine(newToolResult("x", "X"))) +
			newLine("4", "3", `"type":"attachment","attachment":{"type":"queued_command","commandMode":"prompt","prompt":"also"}`), "u:go a:x u:X|also"},
	}
)

func TestThread_ReconstructsMessages(t *testing.T) {
	for name, rule := range rules {
		c := must(ReadThread([]byte(rule.lines), "").CurrentContext())
		if checkValid(t, name, c); outlineMessages(c) != rule.expected {
			t.Errorf("%s: actual %q, expected %q", name, outlineMessages(c), rule.expected)
		}
	}
}

func TestReadThread_SeparatesInlineSubagents(t *testing.T) {
	const side = `,"isSidechain":true`
	thread := ReadThread([]byte(calling+newLine("3", "", newUserLine(`"one"`)+side)+newLine("4", "", newUserLine(`"two"`)+side)+
		newLine("5", "3", newAssistantLine("a", `"1"`)+side)+newLine("6", "4", newAssistantLine("b", `"2"`)+side)), "inline")
	if first, now := outlineMessages(must(thread.ContextAt(1))), outlineMessages(must(thread.CurrentContext())); first != "u:one" || now != "u:two a:2" {
		t.Errorf("the first request is %q and now is %q", first, now)
	}
}

// newTestSession is a transcript with listed requests, in which each round's tool prints output(round).
func newTestSession(rounds int, output func(round int) string) string {
	var out strings.Builder
	out.WriteString(newLine("u0", "", newUserLine(`"go"`)))
	tail := `"` + hashMessage(`{"role":"user","content":"go"}`) + `"`
	for i := range rounds {
		id := fmt.Sprint(i)
		fmt.Fprintf(&out, `{"type":"api-request","id":"%d","base":"%d","keep":%d,"tail":[%s]}`+"\n", i, i-1, max(2*i-1, 0), tail)
		out.WriteString(newLine("a"+id, "u"+id, newAssistantLine(id, newToolUse(id))) + newLine(fmt.Sprint("u", i+1), "a"+id, newUserLine(newToolResult(id, output(i)))))
		tail = fmt.Sprintf("%q,%q", hashMessage(`{"role":"assistant","content":`+newToolUse(id)+`}`), hashMessage(`{"role":"user","content":`+newToolResult(id, output(i))+`}`))
	}
	return out.String()
}

func TestVerifyRequests_DistinguishesMaskingFromCorruption(t *testing.T) {
	lines := newTestSession(4, func(round int) string { return []string{"[REDACTED:as-sent]", "secret", "intact", "end"}[round] })
	thread := ReadThread([]byte(strings.NewReplacer("secret", "[REDACTED:key]", "intact", "damaged").Replace(lines+lines)), "")
	var actual []replay.Status
	for _, check := range thread.VerifyRequests() {
		actual = append(actual, check.Status)
	}
	if expected := []replay.Status{replay.Exact, replay.Exact, replay.Masked, replay.Reconstructed}; !slices.Equal(actual, expected) {
		t.Errorf("actual %v, expected %v", actual, expected)
	}
	const third = "u:go a:0 u:[REDACTED:as-sent] a:1 u:[REDACTED:key]"
	if c := must(thread.ContextAt(3)); outlineMessages(c) != third || !strings.Contains(c.Method, "4 of 5 messages exact, 1 changed by masking") {
		t.Errorf("request 3 is %q: %s", outlineMessages(c), c.Method)
	}
	if actual := outlineMessages(must(thread.CurrentContext())); actual != third+" a:2 u:damaged a:3 u:end" {
		t.Errorf("now is %q", actual)
	}
	if _, err := thread.ContextAt(5); err == nil || !strings.Contains(err.Error(), "1 to 4") {
		t.Errorf("request 5 gave %v", err)
	}
}

func TestReplayHooks(t *testing.T) {
	log := []events.Event{
		hookEvent("UserPromptSubmit", `{"prompt":"go"}`),
		hookEvent("PreToolUse", `{"tool_name":"Agent","tool_use_id":"x"}`),
		hookEvent("PostToolUseFailure", `{"tool_name":"T","tool_use_id":"y","error":"bad"}`),
		hookEvent("PreToolUse", `{"tool_name":"T","tool_use_id":"z"}`),
		hookEvent("SubagentStop", `{"agent_id":"sub","last_assistant_message":"did"}`),
		hookEvent("PostToolUse", `{"tool_name":"T","tool_use_id":"z","tool_response":"Z"}`),
		hookEvent("PostToolUse", `{"tool_name":"Agent","tool_use_id":"x","tool_input":{"prompt":"do"},"tool_response":{"agentId":"sub"}}`),
		hookEvent("Stop", `{"last_assistant_message":"done"}`),
	}
	for agent, expected := range map[string]string{"": `u:go a:x|y u:bad|{"agentId":"sub"} a:z u:Z a:done`, "sub": "u:do a:did"} {
		if actual := outlineMessages(must(ReplayHooks(log, agent))); actual != expected {
			t.Errorf("actual %q, expected %q", actual, expected)
		}
	}
}

func TestWriteMarkdown_KeepsContentInCode(t *testing.T) {
	markup := rapid.SliceOf(rapid.SampledFrom([]string{"`", "```", "\n", "\r", " ", "*x*", "# x", "\x1b"}))
	rapid.Check(t, func(t *rapid.T) {
		s := strings.Join(markup.Draw(t, "content"), "")
		var page, html bytes.Buffer
		err := replay.WriteMarkdown(&page, replay.Context{Messages: []message.Message{message.User(s), message.ToolUse(s, s, nil), message.ToolResult(s, quoteJSON(s), true)}})
		if err != nil || htmlrenderer.New().Render(&html, page.Bytes(), parser.New().Parse(page.Bytes())) != nil {
			t.Fatal("no page", err)
		}
		if h := html.String(); strings.Count(h, "<h1") != 1 || strings.Count(h, "<h2") != 3 || strings.Contains(h, "<em>") || strings.Contains(h, "\x1b") {
			t.Fatalf("content broke out:\n%s", h)
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add(strings.ReplaceAll(newTestSession(2, func(int) string { return "out" }), `"out"`, `"[REDACTED:key]"`))
	for _, rule := range rules {
		f.Add(rule.lines)
	}
	f.Fuzz(func(t *testing.T, lines string) {
		thread := ReadThread([]byte(lines), "")
		for _, check := range thread.VerifyRequests() {
			_, _ = thread.ContextAt(check.Number) // it may be empty, but must not panic
		}
		if c, err := thread.CurrentContext(); err == nil && (len(c.Messages) == 0 || replay.WriteMarkdown(io.Discard, c) != nil) {
			t.Error("a context cannot be shown")
		}
	})
}

// BenchmarkVerify masks every result, which is the slowest case.
func BenchmarkVerify(b *testing.B) {
	for _, rounds := range []int{500, 5000} {
		lines := newTestSession(rounds, func(int) string { return strings.Repeat("output ", 300) + "secret" })
		masked := []byte(strings.ReplaceAll(lines, "secret", "[REDACTED:key]"))
		b.Run(fmt.Sprint(rounds), func(b *testing.B) {
			b.SetBytes(int64(len(masked)))
			for b.Loop() {
				ReadThread(masked, "").VerifyRequests()
			}
		})
	}
}

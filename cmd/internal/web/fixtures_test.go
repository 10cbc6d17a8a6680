package web

import (
	"crypto/rand"
	"fmt"
	"maps"
	"strings"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
)

type object = testenv.Object

// newTranscript returns a session without hooks, whose first prompt is prompt.
func newTranscript(env *testenv.Environment, prompt string, dir ...string) *testenv.Session {
	session := env.NewSession(dir...)
	session.HooksDisabled = true
	session.SubmitPrompt(prompt)
	return session
}

// fixtureCall is a tool call whose two records a test writes itself, in any order.
type fixtureCall struct {
	session  *testenv.Session
	id, tool string
	input    object
}

func newCall(session *testenv.Session, tool string, input object) fixtureCall {
	return fixtureCall{session: session, id: "toolu_" + rand.Text(), tool: tool, input: input}
}

func (c fixtureCall) appendCall() fixtureCall {
	block := object{"type": "tool_use", "id": c.id, "name": c.tool, "input": c.input}
	c.session.AppendRecord("assistant", object{"message": object{"id": "msg_" + c.id, "role": "assistant", "content": []object{block}}})
	return c
}

// appendResult appends the result's record, with fields beside its message.
func (c fixtureCall) appendResult(text string, isError bool, fields object) fixtureCall {
	block := object{"type": "tool_result", "tool_use_id": c.id, "content": text, "is_error": isError}
	record := object{"message": object{"role": "user", "content": []object{block}}}
	maps.Copy(record, fields)
	c.session.AppendRecord("user", record)
	return c
}

func (c fixtureCall) fireHook(event string, fields object) {
	payload := object{"tool_name": c.tool, "tool_input": c.input, "tool_use_id": c.id}
	maps.Copy(payload, fields)
	c.session.FireHook(event, payload)
}

// newHunk returns an element of a structuredPatch that starts at line start.
func newHunk(start int, lines ...string) object {
	return object{"oldStart": start, "oldLines": 1, "newStart": start, "newLines": 1, "lines": lines}
}

func newPatchFields(hunks ...object) object {
	return object{"toolUseResult": object{"structuredPatch": hunks}}
}

// generateLines returns count lines, each of which is prefix and its number.
func generateLines(prefix string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintln(&text, prefix, i+1)
	}
	return text.String()
}

package message_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hookwake/hookwake/events/message"
)

func encode(t rapid.TB, value any) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decode[T any](t rapid.TB, data []byte) T {
	var value T
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatalf("%s: %v", data, err)
	}
	return value
}

// wireMessage draws a message whose fields, known or not, have values of every type.
func wireMessage(t *rapid.T) json.RawMessage {
	names := rapid.SampledFrom(strings.Fields("type text id name input tool_use_id content is_error thinking Text <x>"))
	values := rapid.OneOf(
		rapid.Map(rapid.String(), func(s string) json.RawMessage { return encode(t, s) }),
		rapid.Map(rapid.SampledFrom(strings.Fields(`"" "text" true false null 1e+21 [] {} [{"a":null}]`)),
			func(s string) json.RawMessage { return json.RawMessage(s) }),
	)
	wire := rapid.MapOf(names, values).Draw(t, "fields")
	wire["role"] = encode(t, rapid.SampledFrom([]string{"user", "assistant", "system"}).Draw(t, "role"))
	wire["content"] = encode(t, rapid.SliceOf(rapid.MapOf(names, values)).Draw(t, "blocks"))
	return encode(t, wire)
}

func TestRoundTripLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		wire := wireMessage(t)
		m := decode[message.Message](t, wire)
		again := encode(t, m)
		if !reflect.DeepEqual(decode[any](t, again), decode[any](t, wire)) {
			t.Fatalf("%s became %s", wire, again)
		}
		if !reflect.DeepEqual(decode[message.Message](t, again), m) {
			t.Fatalf("%s reads differently the second time", wire)
		}
	})
}

func scribble(m message.Message) {
	for i, block := range m.Content {
		clear(block.Input)
		clear(block.Content)
		scribble(message.Message{Extra: block.Extra})
		m.Content[i].Type = "changed"
	}
	for _, value := range m.Extra {
		clear(value)
	}
	clear(m.Extra)
}

func TestCloneSharesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		wire := wireMessage(t)
		m := decode[message.Message](t, wire)
		clone := m.Clone()
		scribble(m)
		if !reflect.DeepEqual(clone, decode[message.Message](t, wire)) {
			t.Fatalf("the clone of %s changed", wire)
		}
	})
}

func drawHistory(t *rapid.T) []message.Entry {
	history := []message.Entry{{Type: message.UserPrompt, Prompt: "p" + rapid.String().Draw(t, "prompt")}}
	for round := range rapid.IntRange(1, 4).Draw(t, "rounds") {
		uses, results := message.Entry{Type: message.ToolUses}, message.Entry{Type: message.ToolResults}
		for call := range rapid.IntRange(1, 3).Draw(t, "calls") {
			id := fmt.Sprint(round, "-", call)
			uses.Uses = append(uses.Uses, message.Use{ID: id, Name: "Tool", Input: encode(t, map[string]string{"a": rapid.String().Draw(t, "input")})})
			results.Results = append(results.Results, message.Result{ToolUseID: id, Content: []byte(rapid.String().Draw(t, "output")), IsError: rapid.Bool().Draw(t, "failed")})
		}
		results.Results = rapid.Permutation(results.Results).Draw(t, "finishing order")
		history = append(history, uses, results)
	}
	return history
}

func TestRebuildKeepsEveryCallAndSharesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		history := drawHistory(t)
		conversation, err := message.Rebuild(history)
		if err != nil {
			t.Fatal(err)
		}
		for i, entry := range history {
			var uses []message.Use
			for _, use := range conversation[i].ToolUses() {
				uses = append(uses, message.Use{ID: use.ID, Name: use.Name, Input: use.Input})
			}
			if !reflect.DeepEqual(uses, entry.Uses) {
				t.Fatalf("entry %d has the calls %v", i, uses)
			}
			for j, result := range entry.Results {
				block := decode[map[string]any](t, encode(t, conversation[i].Content[j]))
				if _, flagged := block["is_error"]; flagged != result.IsError || block["tool_use_id"] != result.ToolUseID {
					t.Fatalf("%v became %v", result, block)
				}
			}
		}
		before := encode(t, conversation)
		composed, _ := message.Compose(conversation...)
		for _, m := range slices.Concat(composed, []message.Message{message.MergeToolUses(conversation...), message.MergeToolResults(conversation...)}) {
			scribble(m)
		}
		clear(history[1].Uses[0].Input)
		if after := encode(t, conversation); !slices.Equal(before, after) {
			t.Fatalf("%s became %s", before, after)
		}
	})
}

func TestRebuildFindsAMissingResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		history := drawHistory(t)
		at := 2 * rapid.IntRange(1, len(history)/2).Draw(t, "round")
		history[at].Results = history[at].Results[1:]
		_, err := message.Rebuild(history)
		if malformed, ok := errors.AsType[*message.MalformedError](err); !ok || malformed.Index != at {
			t.Fatalf("got %v, want a fault at index %d", err, at)
		}
	})
}

func TestComposeRefuses(t *testing.T) {
	const (
		user   = `{"role":"user","content":"Go."},`
		use    = `{"type":"tool_use","id":"a","name":"T","input":{}}`
		call   = `{"role":"assistant","content":[` + use + `]},`
		result = `{"type":"tool_result","tool_use_id":"a"}`
		answer = `{"role":"user","content":[` + result + `]},`
	)
	for messages, want := range map[string]string{
		``:                                    "0: the conversation has no message",
		call:                                  `0: the first message has the role "assistant"`,
		user + `{"role":"tool","content":[]}`: `1: the role "tool" is unknown`,
		user + `{"role":"user","content":[]}`: "1: the user message is empty",
		`{"role":"user","content":" "}`:       "0: block 0: its text is blank",
		`{"role":"user","content":[{}]}`:      "0: block 0: it has no type",
		user + call + user:                    `2: the call "a" of the message before has no result`,
		user + call + answer + call:           `3: block 0: the call id "a" was used before`,
		user + call + answer + answer:         `3: block 0: the call "a" already has a result`,

		`{"role":"user","content":[` + use + `]}`:                                             "a user message cannot call",
		user + strings.Replace(call, "{}", "[]", 1):                                           "is not a JSON object",
		user + strings.Replace(call, `"T"`, `""`, 1):                                          "needs an id and a name",
		user + call + strings.Replace(answer, "user", "assistant", 1):                         "only a user message",
		user + call + strings.Replace(answer, `"a"`, `"a","content":1`, 1):                    "neither a string nor a list",
		user + call + `{"role":"user","content":[{"type":"text","text":"x"},` + result + `]}`: "2: block 1: a tool result must come before",
	} {
		_, err := message.Compose(decode[[]message.Message](t, []byte("["+strings.TrimSuffix(messages, ",")+"]"))...)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %q", messages, err, want)
		}
	}
	if _, err := message.Rebuild([]message.Entry{{Type: "reply"}}); err == nil || !strings.Contains(err.Error(), `"reply" is unknown`) {
		t.Errorf("an unknown entry gave %v", err)
	}
}

func TestUnmarshalRefusesWhatIsNoMessage(t *testing.T) {
	for _, data := range []string{`null`, `[]`, `{"content":"x"}`, `{"role":"user"}`, `{"role":"user","content":1}`, `{"role":"user","content":[1]}`} {
		if err := json.Unmarshal([]byte(data), new(message.Message)); err == nil {
			t.Errorf("%s was taken for a message", data)
		}
	}
}

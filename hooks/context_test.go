package hooks_test

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hookwake/hookwake/events/message"
	"github.com/hookwake/hookwake/hooks"
)

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func encode(t rapid.TB, c hooks.Context) string {
	text, err := json.Marshal(c)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func drawJSON(t *rapid.T) json.RawMessage {
	text, _ := json.Marshal(rapid.MapOf(rapid.String(), rapid.String()).Draw(t, "object"))
	return text
}

// update applies a random update, then wrecks whatever it passed in. It fails if the new context notices.
func update(t *rapid.T, c hooks.Context) hooks.Context {
	value, text := drawJSON(t), rapid.String().Draw(t, "text")
	m := message.ToolUse("toolu_1", text, value)
	switch rapid.IntRange(0, 6).Draw(t, "update") {
	case 0:
		c = c.WithTool(text, value)
	case 1:
		c = c.WithResult(value)
	case 2:
		c = c.WithError(text)
	case 3:
		c = c.WithMessages(m, message.User(text))
	case 4:
		c = c.WithResultMessage()
	case 5:
		c = c.WithOutput(rapid.SampledFrom([]string{"a", "b"}).Draw(t, "hook"), value)
	case 6:
		c, _ = hooks.Hook{Name: text, Func: func(c hooks.Context) (hooks.Context, error) { return c, nil }}.Run(c)
	}
	before := encode(t, c)
	clear(value)
	wreck(m)
	if after := encode(t, c); after != before {
		t.Fatalf("the context shares an argument:\n%s\n%s", before, after)
	}
	return c
}

func wreck(m message.Message) {
	for _, block := range m.Content {
		clear(block.Input)
		clear(block.Content)
	}
	clear(m.Content)
}

func TestContextsNeverChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env := map[string]string{"HOME": "/home/dev"}
		contexts := []hooks.Context{hooks.FromPayload(`{"session_id":"s"}`, env, noon)}
		texts := []string{encode(t, contexts[0])}
		clear(env)
		for range rapid.IntRange(1, 20).Draw(t, "updates") {
			c := update(t, rapid.SampledFrom(contexts).Draw(t, "parent"))
			contexts, texts = append(contexts, c), append(texts, encode(t, c))
			for _, m := range c.Messages() {
				wreck(m)
			}
			for _, output := range c.Outputs() {
				clear(output)
			}
			clear(c.Outputs())
		}
		for i, c := range contexts {
			if now := encode(t, c); now != texts[i] {
				t.Fatalf("context %d changed:\n%s\n%s", i, texts[i], now)
			}
		}
	})
}

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env := rapid.MapOf(rapid.String(), rapid.String()).Draw(t, "env")
		c := hooks.FromPayload(`{"session_id":"s","cwd":"/a","hook_event_name":"E","tool_use_id":"u"}`, env, noon)
		for range rapid.IntRange(0, 10).Draw(t, "updates") {
			c = update(t, c)
		}
		back, err := hooks.Parse(encode(t, c), nil, time.Time{})
		if err != nil {
			t.Fatal(err)
		}
		if encode(t, back) != encode(t, c) || back.ToolName() != c.ToolName() || back.ToolError() != c.ToolError() ||
			back.ToolInput().Raw != c.ToolInput().Raw || back.ToolResult().Raw != c.ToolResult().Raw ||
			back.PreviousHook() != c.PreviousHook() || len(back.Messages()) != len(c.Messages()) ||
			back.SessionID() != "s" || back.Cwd() != "/a" || back.Event() != "E" || back.ToolUseID() != "u" ||
			!back.CreatedAt().Equal(noon) {
			t.Fatalf("got %s, expected %s", encode(t, back), encode(t, c))
		}
	})
}

func TestBadOutputSpoilsNothing(t *testing.T) {
	c := hooks.Context{}.WithOutput("bad", json.RawMessage(`{"a":`))
	if got := c.Outputs()["bad"]; !bytes.Equal(got, []byte(`"{\"a\":"`)) {
		t.Errorf("got %s", got)
	}
}

package claudecode

import (
	"strings"
	"testing"

	"github.com/valyala/fastjson"
)

func TestParseLine_ReadsFirstCompleteRecord(t *testing.T) {
	const prompt = `{"type":"user","message":{"content":"a\tb"}}`
	for line, expected := range map[string]string{
		prompt:                          "a\tb",
		"\ufeff" + prompt + "\r\n":      "a\tb",
		prompt + `{"type":"summary"}`:   "a\tb",
		prompt + `{"type":"summ`:        "a\tb",
		prompt[:len(prompt)-1]:          "",
		prompt[:len(prompt)-4] + prompt: "",
		`"user"`:                        "",
	} {
		actual := ""
		for _, entry := range parseLine([]byte(line)).Entries {
			actual += entry.Text
		}
		if actual != expected {
			t.Errorf("text of %q = %q, expected %q", line, actual, expected)
		}
	}
}

func TestParseLine_RecordOutlivesNextLine(t *testing.T) {
	first := parseLine([]byte(`{"type":"assistant","uuid":"1","message":{"content":[{"type":"tool_use","id":"a","name":"Bash","input":{"command":"ls"}}]}}`))
	parseLine([]byte(`{"type":"assistant","uuid":"2","message":{"content":[{"type":"tool_use","id":"b","name":"Grep","input":{"pattern":"go"}}]}}`))
	if call := first.Entries[0]; first.UUID != "1" || call.CallID != "a" || call.Tool != "Bash" || call.Text != "ls" {
		t.Errorf("record = %+v", first)
	}
}

func TestParseLine_SkipsLineOverLimit(t *testing.T) {
	for name, value := range map[string]string{
		"values":  "[" + strings.Repeat("0,", maxCommaCount) + "0]",
		"nesting": strings.Repeat("[", fastjson.MaxDepth) + strings.Repeat("]", fastjson.MaxDepth),
	} {
		if record := parseLine([]byte(`{"type":"user","message":{"content":"a"},"toolUseResult":` + value + "}")); len(record.Entries) > 0 {
			t.Errorf("%s: entries = %+v", name, record.Entries)
		}
	}
}

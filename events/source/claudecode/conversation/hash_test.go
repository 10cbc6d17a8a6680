package conversation

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"
)

func TestAppendCanonical_MatchesJavaScript(t *testing.T) {
	const in = `{"～":1e+21,"😀":1e-7,"9":"<&>\u2028\\u2028\/","10":"\u001F\b\u007f","a":[{"cache_control":1},null,false]}`
	const expected = `{"10":"\u001f\b` + "\x7f" + `","9":"<&>` + "\u2028" + `\\u2028/","a":[{},null,false],"😀":1e-7,"～":1e+21}`
	if actual := string(appendCanonical(nil, decodeJSON(in))); actual != expected {
		t.Errorf("actual  %s\nwant %s", actual, expected)
	}
	if actual := replaceLoneSurrogates(`"\ud83d\ud83d\ude00\\ud83d\ude00"`); actual != `"\ufffd\ud83d\ude00\\ud83d\ufffd"` {
		t.Errorf("surrogates became %s", actual)
	}
}

func TestHashMessage_Properties(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		content := rapid.SliceOfN(rapid.MapOf(rapid.StringN(0, 5, -1), rapid.SliceOf(rapid.String())), 1, 4).Draw(t, "content")
		raw := string(must(json.Marshal(content)))
		if canonical := string(appendCanonical(nil, decodeJSON(raw))); !reflect.DeepEqual(decodeJSON(canonical), decodeJSON(raw)) {
			t.Fatalf("%s became %s", raw, canonical)
		}
		var running runningHash
		for _, block := range content {
			block["cache_control"] = []string{"ignored"}
			running.addContent(gjson.Parse("[" + string(must(json.MarshalIndent(block, "", " "))) + "]"))
			running.computeHash("user")
		}
		if running.computeHash("user") != hashMessage(`{"role":"user","content":`+raw+`}`) {
			t.Fatalf("%s hashes differently in parts", raw)
		}
	})
}

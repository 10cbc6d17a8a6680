package claudecode

import (
	"bytes"
	"sync"

	"github.com/valyala/fastjson"

	"github.com/hookwake/hookwake/events/source"
)

// maxCommaCount bounds the memory of a decoded text, in which each value takes about 100 bytes.
const maxCommaCount = 2_000_000

// Transcript lines are read with fastjson, which scans a line once. gjson scans it again for each level of nesting.
var valueScanners = sync.Pool{New: func() any { return new(fastjson.Scanner) }}

// decodeValue passes the first value in text to handleValue, or nil if that is not JSON or is over a limit. A missing
// newline can leave a second value in a line. The value is valid only during the call.
func decodeValue(text []byte, handleValue func(*fastjson.Value)) {
	if len(text) > maxCommaCount && bytes.Count(text, []byte(",")) > maxCommaCount {
		handleValue(nil)
		return
	}
	scanner := valueScanners.Get().(*fastjson.Scanner)
	defer valueScanners.Put(scanner)
	scanner.InitBytes(source.TrimJSON(text))
	scanner.Next() // after a failure, Value is nil
	handleValue(scanner.Value())
}

// copyString returns the string at a path below value, or "" if there is none.
func copyString(value *fastjson.Value, path ...string) string {
	return string(value.GetStringBytes(path...))
}

// hasString reports whether value has the member key, and that is the string expected.
func hasString(value *fastjson.Value, key, expected string) bool {
	return string(value.GetStringBytes(key)) == expected
}

func hasType(value *fastjson.Value, expected fastjson.Type) bool {
	return value != nil && value.Type() == expected
}

// formatValue returns the text of a string, "" for null, and JSON for any other value.
func formatValue(value *fastjson.Value) string {
	if hasType(value, fastjson.TypeString) || hasType(value, fastjson.TypeNull) {
		return copyString(value)
	}
	return value.String()
}

package advice

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/source/claudecode"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/hooks"
)

const (
	longResult = 50_000 // characters
	maxDepth   = 8      // below this, a result's JSON counts as text
)

func truncationWarning(c hooks.Context) string {
	result := c.ToolResult()
	if result.IsObject() && claudecode.ClassifyTool(c.ToolName()) == transcript.ToolFileWrite {
		return "" // the payload holds the whole file, but the model reads one line
	}
	size, cut := measure(result, 0)
	if cut || strings.Contains(c.ToolError(), " characters truncated]") {
		return "The client truncated this result: narrow the request, or read the rest in parts."
	}
	if size += utf8.RuneCountInString(c.ToolError()); size <= longResult {
		return ""
	}
	return "This result has " + strconv.Itoa(size) + " characters and may be truncated: narrow the request, or read it in parts."
}

// measure counts the text in a result, without its JSON syntax or encoded images and documents. In the same pass it
// looks for the marks that the client's Bash, Glob, Grep and Read tools leave on a partial result.
func measure(value gjson.Result, depth int) (characters int, cut bool) {
	if value.Type != gjson.JSON || depth == maxDepth {
		return utf8.RuneCountInString(value.String()), false
	}
	encoded := false
	value.ForEach(func(key, member gjson.Result) bool {
		switch key.Str {
		case "persistedOutputPath", "truncated", "appliedLimit":
			cut = cut || depth == 0 && (member.Bool() || member.Str != "")
		case "truncatedByTokenCap":
			cut = cut || member.Bool()
		case "type":
			encoded = encoded || member.Str == "image" || member.Str == "pdf" || member.Str == "document"
		case "isImage":
			encoded = encoded || member.Bool()
		}
		if !encoded {
			inner, innerCut := measure(member, depth+1)
			characters, cut = characters+inner, cut || innerCut
		}
		return true
	})
	if encoded {
		return 0, cut
	}
	return characters, cut
}

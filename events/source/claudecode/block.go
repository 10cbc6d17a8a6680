package claudecode

import (
	"strings"

	"github.com/valyala/fastjson"
)

// joinContentText returns the text of content that is either a string or a list of blocks.
func joinContentText(content *fastjson.Value) string {
	if hasType(content, fastjson.TypeString) {
		return copyString(content)
	}
	var parts []string
	for _, block := range content.GetArray() {
		parts = append(parts, formatBlock(block))
	}
	return strings.Join(parts, "\n")
}

func formatBlock(block *fastjson.Value) string {
	if hasString(block, "type", "image") || hasString(block, "type", "document") {
		return "[" + copyString(block, "type") + "]"
	}
	return copyString(block, "text")
}

func joinLines(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "\n" + second
}

package installer

import (
	"slices"
	"strings"

	"github.com/tidwall/jsonc"
)

const whiteSpace = " \t\r\n"

// blankComments replaces each comment with spaces, which preserves every offset.
func blankComments(text string) string {
	// ToJSON would also blank a comma before a closing bracket, which no coding agent accepts.
	blanked := jsonc.ToJSON([]byte(strings.NewReplacer("}", "_", "]", "_").Replace(text)))
	result := []byte(text)
	for index := range min(len(result), len(blanked)) {
		if blanked[index] == ' ' {
			result[index] = ' '
		}
	}
	return string(result)
}

// getJSON returns the text without its comments.
func (d *document) getJSON() string {
	if !d.hasComments {
		return d.text
	}
	return blankComments(d.text)
}

// hasCommentBetween reports whether the text from start to end has a comment.
func (d *document) hasCommentBetween(start, end int) bool {
	return d.getJSON()[start:end] != d.text[start:end]
}

// hasOnlyMember reports whether container has nothing but member: no other member and no comment.
func (d *document) hasOnlyMember(container, member node) bool {
	return len(container.listMembers()) == 1 && !d.hasCommentAround(container, member)
}

func (d *document) hasCommentAround(container, member node) bool {
	return d.hasCommentBetween(container.start, member.start) || d.hasCommentBetween(member.end, container.end)
}

// removeKeepingComments removes member, its comma and its line, and keeps the comments around it.
func (d *document) removeKeepingComments(member node) {
	text := d.getJSON()
	before, after := d.text[:member.start], d.text[member.end:]
	next := len(after) - len(strings.TrimLeft(text[member.end:], whiteSpace))
	previous := len(strings.TrimRight(text[:member.start], whiteSpace)) - 1
	if after[next] == ',' {
		after = after[:next] + after[next+1:]
	} else if before[previous] == ',' {
		before = before[:previous] + before[previous+1:]
	}
	d.text = before + after
	joined := strings.TrimRight(before, " \t")
	joined = strings.TrimSuffix(strings.TrimSuffix(joined, "\n"), "\r") + after
	// The line break stays if a line comment would otherwise extend over what follows the member.
	if slices.Equal(strings.Fields(blankComments(joined)), strings.Fields(d.getJSON())) {
		d.text = joined
	}
}

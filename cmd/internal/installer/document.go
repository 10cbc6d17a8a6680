package installer

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// document is JSON text that is edited in place, which preserves the user's formatting.
type document struct {
	text            string
	newline, indent string // both empty in a file that is all on one line
	hasComments     bool
}

func newDocument(text string, hasComments bool) *document {
	d := &document{text: text, newline: "\n", indent: "  ", hasComments: hasComments}
	if strings.Contains(text, "\r\n") {
		d.newline = "\r\n"
	}
	root := d.parseRoot()
	members := root.listMembers()
	if len(members) == 0 {
		return d
	}
	if strings.Contains(text[root.start:members[0].start], "\n") {
		d.indent = d.getIndentAt(members[0].start)
	} else if !hasComments {
		d.newline = ""
		d.indent = ""
	}
	return d
}

// node is a JSON value with its byte offsets in the document. For an object member, start is the offset of its key.
type node struct {
	gjson.Result
	key                    string
	start, valueStart, end int
}

func (d *document) parseRoot() node {
	text := d.getJSON()
	start := strings.IndexByte(text, '{')
	raw := strings.TrimSpace(text[start:])
	return node{Result: gjson.Parse(raw), start: start, valueStart: start, end: start + len(raw)}
}

func (n node) listMembers() []node {
	if !n.IsObject() && !n.IsArray() {
		return nil
	}
	var members []node
	offset := 1
	n.ForEach(func(key, value gjson.Result) bool {
		m := node{Result: value, key: key.Str}
		offset += len(n.Raw[offset:]) - len(strings.TrimLeft(n.Raw[offset:], ", \t\r\n"))
		m.start = n.valueStart + offset
		if n.IsObject() {
			offset += len(key.Raw)
			offset += len(n.Raw[offset:]) - len(strings.TrimLeft(n.Raw[offset:], ": \t\r\n"))
		}
		m.valueStart = n.valueStart + offset
		offset += len(value.Raw)
		m.end = n.valueStart + offset
		members = append(members, m)
		return true
	})
	return members
}

// findMember returns the last member with the given key, which is the one that a JSON decoder uses.
func (n node) findMember(key string) (found node, ok bool) {
	for _, m := range n.listMembers() {
		if m.key == key {
			found = m
			ok = true
		}
	}
	return found, ok
}

// getIndentAt returns the leading white space of the line that contains position.
func (d *document) getIndentAt(position int) string {
	line := d.text[strings.LastIndexByte(d.text[:position], '\n')+1 : position]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// appendMember appends value to the array or object parent. key is empty for an array.
func (d *document) appendMember(parent node, key, value string) {
	parentIndent := d.getIndentAt(parent.start)
	memberIndent := parentIndent + d.indent
	members := parent.listMembers()
	if len(members) > 0 && strings.Contains(d.text[parent.valueStart:members[0].start], "\n") {
		memberIndent = d.getIndentAt(members[0].start)
	}
	colon := ": "
	if d.newline == "" {
		colon = ":"
		memberIndent = ""
		parentIndent = ""
	} else {
		var indented bytes.Buffer
		_ = json.Indent(&indented, []byte(value), memberIndent, d.indent) // callers pass valid JSON
		value = strings.ReplaceAll(indented.String(), "\n", d.newline)
	}
	if key != "" {
		value = `"` + key + `"` + colon + value
	}
	membersEnd, comma := parent.valueStart+1, ""
	if len(members) > 0 {
		membersEnd, comma = members[len(members)-1].end, ","
	}
	// The new member follows the comments at the end of parent, which belong to what precedes them.
	comments := strings.TrimRight(d.text[membersEnd:parent.end-1], whiteSpace)
	rest := d.text[membersEnd+len(comments):]
	if len(members) == 0 && comments == "" {
		rest = d.newline + parentIndent + d.text[parent.end-1:]
	}
	d.text = d.text[:membersEnd] + comma + comments + d.newline + memberIndent + value + rest
}

// removeMember removes member and its separator from parent. It is the inverse of appendMember.
func (d *document) removeMember(parent, member node) {
	start, end := parent.valueStart+1, parent.end-1
	members := parent.listMembers()
	for i, m := range members {
		switch {
		case m.start != member.start:
		case i > 0:
			start, end = members[i-1].end, m.end
		case len(members) > 1:
			start, end = m.start, members[1].start
		}
	}
	if d.hasCommentBetween(start, member.start) || d.hasCommentBetween(member.end, end) {
		d.removeKeepingComments(member)
		return
	}
	d.text = d.text[:start] + d.text[end:]
}

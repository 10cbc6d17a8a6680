package yamledit

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Value is something to write.
type Value struct {
	node  *yaml.Node
	lines []string // of a removed list item as it was written, from its dash on
}

// Field is one entry of a MapValue.
type Field struct {
	Key   string
	Value Value
}

// StringValue returns a string. It is quoted like the adjacent values, and always where YAML requires it.
func StringValue(s string) Value { return newScalar("!!str", strings.ToValidUTF8(s, "\ufffd")) }

// IntValue returns an integer.
func IntValue(n int64) Value { return newScalar("!!int", strconv.FormatInt(n, 10)) }

// NullValue returns null.
func NullValue() Value { return newScalar("!!null", "null") }

// NewField returns a Field.
func NewField(key string, value Value) Field { return Field{key, value} }

// MapValue returns a map with its keys in the given order.
func MapValue(fields ...Field) Value {
	node := &yaml.Node{Kind: yaml.MappingNode}
	for _, field := range fields {
		node.Content = append(node.Content, StringValue(field.Key).node, field.Value.node)
	}
	return Value{node: node}
}

func newScalar(tag, value string) Value {
	return Value{node: &yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Value: value}}
}

const quoteStyles = yaml.DoubleQuotedStyle | yaml.SingleQuotedStyle

// quotingStyle is how strings are quoted in one part of a file.
type quotingStyle struct {
	style       yaml.Style
	quoteValues bool
	quoteKeys   bool
}

// detectQuoting infers the style from a scalar, or from the strings directly in a collection.
func detectQuoting(node *yaml.Node) quotingStyle {
	q := quotingStyle{style: yaml.DoubleQuotedStyle}
	if node == nil {
		return q
	}
	samples := []*yaml.Node{node}
	switch {
	case node.Kind == yaml.SequenceNode && len(node.Content) > 0:
		return detectQuoting(node.Content[len(node.Content)-1])
	case node.Kind == yaml.MappingNode:
		samples = nil
		for pair := range slices.Chunk(node.Content, 2) {
			samples = append(samples, pair[1])
			q.quoteKeys = pair[0].Style&quoteStyles != 0
		}
	}
	hasUnquoted := false
	for _, sample := range samples {
		if sample.Style&quoteStyles != 0 {
			q.style = sample.Style & quoteStyles
			q.quoteValues = true
		} else if sample.Kind == yaml.ScalarNode && sample.ShortTag() == "!!str" {
			hasUnquoted = true
		}
	}
	q.quoteValues = q.quoteValues && !hasUnquoted
	return q
}

// applyQuoting returns a copy of the tree n, without comments and with its strings quoted in this style.
func (q quotingStyle) applyQuoting(n *yaml.Node) *yaml.Node {
	quoted := &yaml.Node{Kind: n.Kind, Tag: n.Tag, Value: n.Value, Anchor: n.Anchor, Alias: n.Alias}
	for i, child := range n.Content {
		childStyle := q
		if n.Kind == yaml.MappingNode && i%2 == 0 {
			childStyle.quoteValues = q.quoteKeys
		}
		quoted.Content = append(quoted.Content, childStyle.applyQuoting(child))
	}
	if n.Kind == yaml.ScalarNode && n.ShortTag() == "!!str" && (q.quoteValues || !isSafeUnquoted(n.Value)) {
		quoted.Style = q.style
		if strings.ContainsAny(n.Value, lineBreaks) {
			quoted.Style = yaml.DoubleQuotedStyle
		}
	}
	return quoted
}

// isSafeUnquoted reports whether every YAML parser reads s as a string without quotes.
func isSafeUnquoted(s string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	s = strings.ToLower(s)
	return s != "" && strings.Contains(letters, s[:1]) && strings.Trim(s, letters+"0123456789_./-") == "" &&
		!slices.Contains([]string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}, s)
}

// renderBlock encodes a tree in block style.
func renderBlock(n *yaml.Node) []string {
	var b strings.Builder
	encoder := yaml.NewEncoder(&b)
	encoder.SetIndent(2)
	// A tree that cannot be encoded gives no text, and so fails the check in applyEdit.
	_ = encoder.Encode(n)
	_ = encoder.Close()
	return strings.Split(strings.TrimSuffix(b.String(), "\n"), "\n")
}

// renderInline encodes a tree in flow style, on one line.
func renderInline(n *yaml.Node) string {
	text := strings.Join(renderBlock(&yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle, Content: []*yaml.Node{n}}), " ")
	return strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
}

// renderItems returns values as a list, and its lines. Items that were removed from a list keep their text.
func (q quotingStyle) renderItems(values []Value) (*yaml.Node, []string) {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	var lines []string
	for _, value := range values {
		if value.lines == nil {
			value.node = q.applyQuoting(value.node)
			value.lines = renderBlock(&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{value.node}})
		}
		list.Content = append(list.Content, value.node)
		lines = append(lines, value.lines...)
	}
	return list, lines
}

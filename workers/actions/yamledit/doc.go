// Package yamledit changes parts of a YAML file and leaves every other byte as it was.
//
// Each edit splices the text and parses the result. The edit fails unless the result is the old tree with exactly the
// intended change. After a failure, Bytes returns the first error.
package yamledit

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxSize is the size of the largest file that Parse reads.
const MaxSize = 16 << 20

const bom = "\ufeff"

// Doc is a YAML file being edited.
type Doc struct {
	bom     string
	current source
	root    *yaml.Node // nil in an empty file
	err     error

	original source
	edits    [][]splice
}

// Parse reads a file that holds one document. A syntax error names its line.
func Parse(content []byte) (*Doc, error) {
	if len(content) > MaxSize {
		return nil, fmt.Errorf("larger than %d MiB", MaxSize>>20)
	}
	text := strings.TrimLeft(string(content), bom)
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return nil, errors.New("line 1: not UTF-8 text; save it as UTF-8")
	}
	root, err := parseDocument(text)
	if err != nil {
		return nil, addErrorLine(newSource(text), err)
	}
	original := newSource(text)
	return &Doc{bom: string(content[:len(content)-len(text)]), current: original, original: original, root: root}, nil
}

func parseDocument(text string) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var root *yaml.Node
	for {
		var doc yaml.Node
		err := decoder.Decode(&doc)
		switch {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, err
		case isBlank(doc.Content[0]):
		case root != nil:
			return nil, errors.New("a second document begins; only one can be edited")
		default:
			root = doc.Content[0]
		}
	}
}

// addErrorLine prefixes err with the first line that causes it, found by binary search over prefixes of text. The
// parser's own line number is often that of the enclosing block.
func addErrorLine(text source, err error) error {
	line := sort.Search(len(text.lineStarts), func(i int) bool {
		_, prefixErr := parseDocument(text.text[:text.nextLineStart(text.lineStarts[i])])
		return prefixErr != nil && prefixErr.Error() == err.Error()
	})
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	if _, rest, ok := strings.Cut(cause, ": "); ok && strings.HasPrefix(cause, "line ") {
		cause = rest
	}
	return fmt.Errorf("line %d: %s", min(line+1, len(text.lineStarts)), cause)
}

// Bytes returns the file with every edit, or the first edit's failure.
func (d *Doc) Bytes() ([]byte, error) {
	if d.err != nil {
		return nil, d.err
	}
	return []byte(d.bom + d.current.text), nil
}

// Root is the document's top node.
func (d *Doc) Root() Node { return Node{doc: d} }

// Node is a path in a document, which need not exist. It stays valid across edits, except that removing items from a
// list renumbers the others.
type Node struct {
	doc  *Doc
	path []pathStep
}

// pathStep is a list index or, if index is negative, a map key.
type pathStep struct {
	key   string
	index int
}

func (n Node) childNode(step pathStep) Node {
	return Node{n.doc, append(n.path[:len(n.path):len(n.path)], step)}
}

// Key descends through the keys of nested maps.
func (n Node) Key(keys ...string) Node {
	for _, key := range keys {
		n = n.childNode(pathStep{key, -1})
	}
	return n
}

// Items returns the items of a list.
func (n Node) Items() []Node {
	if !n.IsList() {
		return nil
	}
	items := make([]Node, len(n.resolveNode().Content))
	for i := range items {
		items[i] = n.childNode(pathStep{index: i})
	}
	return items
}

// Text is a scalar's value. It is empty for null and for anything else.
func (n Node) Text() string {
	if node := n.resolveNode(); node != nil && node.Kind == yaml.ScalarNode && !isNull(node) {
		return node.Value
	}
	return ""
}

// Exists reports whether the path is in the document, even with a null value.
func (n Node) Exists() bool { return n.resolveNode() != nil }

// IsList reports whether the node is a list.
func (n Node) IsList() bool { return n.Exists() && n.resolveNode().Kind == yaml.SequenceNode }

// IsMap reports whether the node is a map.
func (n Node) IsMap() bool { return n.Exists() && n.resolveNode().Kind == yaml.MappingNode }

// Line is the line on which the node begins in the file as it was read.
func (n Node) Line() int { return n.doc.originalLine(n.resolveNode()) }

func (d *Doc) originalLine(n *yaml.Node) int {
	if n == nil {
		return 1
	}
	offset := d.current.nodeStart(n)
	for _, splices := range slices.Backward(d.edits) {
		for _, s := range splices {
			if offset >= s.from {
				offset = max(s.from, offset-len(s.text)) + s.to - s.from
			}
		}
	}
	return d.original.lineIndex(offset) + 1
}

func (n Node) resolveNode() *yaml.Node {
	node := n.doc.root
	for _, step := range n.path {
		index := findChildIndex(node, step)
		if index < 0 {
			return nil
		}
		node = node.Content[index]
		if node.Kind == yaml.AliasNode {
			node = node.Alias
		}
	}
	return node
}

// findChildIndex returns the index in parent.Content that step selects, or -1. If a key is repeated the last one
// counts, as in most parsers.
func findChildIndex(parent *yaml.Node, step pathStep) int {
	switch {
	case parent == nil:
	case parent.Kind == yaml.SequenceNode && step.index < len(parent.Content):
		return step.index
	case parent.Kind == yaml.MappingNode && step.index < 0:
		for i := len(parent.Content) - 2; i >= 0; i -= 2 {
			if key := parent.Content[i]; key.Kind == yaml.ScalarNode && key.Value == step.key {
				return i + 1
			}
		}
	}
	return -1
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// isBlank reports whether a node is a null that takes up no text.
func isBlank(n *yaml.Node) bool { return isNull(n) && n.Value == "" && n.Style == 0 && n.Anchor == "" }

func isFlow(n *yaml.Node) bool { return n != nil && n.Style&yaml.FlowStyle != 0 }

// equalTrees reports whether two trees hold the same data in the same order.
func equalTrees(a, b *yaml.Node) bool {
	if a == nil || b == nil {
		return a == b
	}
	if a.Kind != b.Kind || a.Anchor != b.Anchor || len(a.Content) != len(b.Content) || a.Kind != yaml.AliasNode && a.ShortTag() != b.ShortTag() {
		return false
	}
	// A block scalar that ended the file without a line end gains one when something follows it.
	gainedNewline := a.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 && a.Value+"\n" == b.Value
	if a.Value != b.Value && !gainedNewline {
		return false
	}
	for i := range a.Content {
		if !equalTrees(a.Content[i], b.Content[i]) {
			return false
		}
	}
	return true
}

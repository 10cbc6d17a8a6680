package yamledit

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// nodePosition is a node with its position in its parent.
type nodePosition struct {
	parent *yaml.Node // nil for the root
	index  int        // in parent.Content
	node   *yaml.Node
}

// findPosition locates an existing node. It fails if an anchor or a repeated key makes an edit ambiguous.
func (n Node) findPosition() (nodePosition, bool) {
	d := n.doc
	position := nodePosition{node: n.doc.root}
	for _, step := range n.path {
		if d.rejectIfShared(position.node) {
			return position, false
		}
		position.parent = position.node
		position.index = findChildIndex(position.node, step)
		position.node = position.parent.Content[position.index]
		earlier := &yaml.Node{Kind: position.parent.Kind, Content: position.parent.Content[:max(position.index-1, 0)]}
		if step.index < 0 && findChildIndex(earlier, step) >= 0 {
			d.recordError(position.parent.Content[position.index-1], "the key %q is repeated", step.key)
		}
	}
	return position, !d.rejectIfShared(position.node) && d.err == nil
}

func (d *Doc) rejectIfShared(n *yaml.Node) bool {
	if n != nil && (n.Kind == yaml.AliasNode || n.Anchor != "" && hasAliasOf(d.root, n)) {
		d.recordError(n, "this value is shared through an anchor, so an edit would change other places too")
		return true
	}
	return false
}

func hasAliasOf(tree, n *yaml.Node) bool {
	return tree.Alias == n || slices.ContainsFunc(tree.Content, func(child *yaml.Node) bool { return hasAliasOf(child, n) })
}

func (d *Doc) recordError(node *yaml.Node, format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf("line %d: %s", d.originalLine(node), fmt.Sprintf(format, args...))
	}
}

// applyEdit applies splices, provided that the result parses to the old tree with the node at position replaced by
// replacement.
func (d *Doc) applyEdit(position nodePosition, replacement *yaml.Node, splices ...splice) {
	expectedRoot := replacement
	if position.parent != nil {
		expectedRoot = d.root
		position.parent.Content[position.index] = replacement
	}
	text, ok := d.current.applySplices(splices)
	parsedRoot, err := parseDocument(text)
	if !ok || err != nil || !equalTrees(expectedRoot, parsedRoot) {
		d.recordError(position.node, "this cannot be edited without changing something else")
		return
	}
	d.current = newSource(text)
	d.root = parsedRoot
	d.edits = append(d.edits, splices)
}

func withContent(n *yaml.Node, content []*yaml.Node) *yaml.Node {
	changed := *n
	changed.Content = content
	return &changed
}

// Set sets the node's value. A missing key is added at the end of its map, and missing maps are created.
func (n Node) Set(value Value) {
	d := n.doc
	if !n.Exists() && len(n.path) > 0 {
		Node{d, n.path[:len(n.path)-1]}.addKey(n.path[len(n.path)-1].key, value)
		return
	}
	position, ok := n.findPosition()
	switch {
	case !ok, equalTrees(position.node, value.node):
	case position.node != nil && len(position.node.Content) > 0:
		d.recordError(position.node, "a single value was expected")
	default:
		styleSource := position.node
		if styleSource != nil && (isNull(styleSource) || styleSource.Kind != yaml.ScalarNode) {
			styleSource = position.parent
		}
		replacement := detectQuoting(styleSource).applyQuoting(value.node)
		d.replaceNode(position, replacement, renderBlock(replacement))
	}
}

// replaceNode replaces a scalar or an empty collection with replacement. lines is replacement in block style.
func (d *Doc) replaceNode(position nodePosition, replacement *yaml.Node, lines []string) {
	t := d.current
	switch {
	case position.node == nil:
		last := strings.TrimRight(t.text, lineBreaks)
		if strings.HasSuffix(last, "\n...") {
			last = strings.TrimRight(strings.TrimSuffix(last, "..."), lineBreaks)
		}
		insert := t.insertBelow(len(last), 0, lines)
		if last == "" {
			insert = splice{text: strings.Join(lines, t.detectLineEnding(0)) + t.detectLineEnding(0)}
		}
		d.applyEdit(position, replacement, insert)
	case position.parent == nil:
		d.applyEdit(position, replacement, splice{t.nodeStart(position.node), t.nodeEnd(position.node), strings.Join(lines, t.detectLineEnding(t.nodeStart(position.node)))})
	case position.parent.Kind != yaml.MappingNode:
		d.applyEdit(position, replacement, splice{t.nodeStart(position.node), t.nodeEnd(position.node), renderInline(replacement)})
	default:
		key := position.parent.Content[position.index-1]
		colon := t.offsetAfter(t.nodeEnd(key), ":")
		old := splice{colon, colon, " "}
		if !isBlank(position.node) {
			old = splice{t.nodeStart(position.node), t.nodeEnd(position.node), ""}
		}
		if len(replacement.Content) == 0 || isFlow(position.parent) {
			old.text += renderInline(replacement)
			d.applyEdit(position, replacement, old)
			return
		}
		old.from = len(strings.TrimRight(t.text[:old.from], " \t"))
		old.text = ""
		d.applyEdit(position, replacement, old, t.insertBelow(old.to, key.Column+1, lines))
	}
}

func (n Node) isEmpty(kind yaml.Kind) bool {
	node := n.resolveNode()
	return node == nil || isNull(node) || node.Kind == kind && len(node.Content) == 0
}

func (n Node) addKey(key string, value Value) {
	d := n.doc
	entry := MapValue(NewField(key, value))
	if n.isEmpty(yaml.MappingNode) {
		n.Set(entry)
		return
	}
	position, ok := n.findPosition()
	if ok && position.node.Kind != yaml.MappingNode {
		d.recordError(position.node, "a map was expected")
	} else if ok {
		pair := detectQuoting(position.node).applyQuoting(entry.node)
		d.extendCollection(position, pair, renderBlock(pair), position.node.Content[0].Column-1)
	}
}

// Append adds items at the end of a list, which is made if it is missing.
func (n Node) Append(values ...Value) {
	d := n.doc
	if len(values) == 0 {
		return
	}
	if !n.Exists() && len(n.path) > 0 {
		n.Set(NullValue())
	}
	if d.err != nil {
		return
	}
	position, ok := n.findPosition()
	list, lines := detectQuoting(position.node).renderItems(values)
	switch {
	case !ok:
	case n.isEmpty(yaml.SequenceNode):
		d.replaceNode(position, list, lines)
	case position.node.Kind != yaml.SequenceNode:
		d.recordError(position.node, "a list was expected")
	default:
		d.extendCollection(position, list, lines, d.current.columnAt(d.current.findDash(position.node.Content[0])))
	}
}

// extendCollection appends the content of addition to a non-empty collection of the same kind.
func (d *Doc) extendCollection(position nodePosition, addition *yaml.Node, lines []string, indent int) {
	t := d.current
	replacement := withContent(position.node, slices.Concat(position.node.Content, addition.Content))
	if !isFlow(position.node) {
		d.applyEdit(position, replacement, t.insertBelow(t.nodeEnd(position.node), indent, lines))
		return
	}
	last := t.nodeEnd(position.node.Content[len(position.node.Content)-1])
	text := renderInline(addition)
	d.applyEdit(position, replacement, splice{last, last, ", " + text[min(1, len(text)):max(len(text)-1, 0)]})
}

// Remove deletes the list items for which shouldRemove is true, and returns them for Append. Comments between items
// stay, and comments inside an item move with it.
func (n Node) Remove(shouldRemove func(item Node) bool) []Value {
	var isRemoved []bool
	for _, item := range n.Items() {
		isRemoved = append(isRemoved, shouldRemove(item))
	}
	if !slices.Contains(isRemoved, true) {
		return nil
	}
	position, ok := n.findPosition()
	if !ok {
		return nil
	}
	t := n.doc.current
	items := position.node.Content
	var kept []*yaml.Node
	var removed []Value
	var deletions []splice
	for i, item := range items {
		switch {
		case !isRemoved[i]:
			kept = append(kept, item)
		case !isFlow(position.node):
			deletions = append(deletions, splice{from: t.lineStart(t.findDash(item)), to: t.nextLineStart(t.nodeEnd(item))})
			removed = append(removed, Value{item, t.extractItemLines(item)})
		default:
			deletion := splice{from: t.nodeStart(item), to: t.nodeEnd(item)}
			if len(kept) > 0 {
				deletion.from = t.nodeEnd(items[i-1])
			} else if i+1 < len(items) {
				deletion.to = t.nodeStart(items[i+1])
			} else if strings.HasPrefix(t.text[t.skipSpace(deletion.to):], ",") {
				deletion.to = t.skipSpace(deletion.to) + 1
			}
			deletions = append(deletions, deletion)
			removed = append(removed, Value{node: item})
		}
	}
	replacement := withContent(position.node, kept)
	switch {
	case len(kept) > 0 || isFlow(position.node):
	case position.parent == nil:
		replacement = nil // scripts append to a bare list as text, which a "[]" would break
	case position.parent.Kind == yaml.MappingNode:
		colon := t.offsetAfter(t.nodeEnd(position.parent.Content[position.index-1]), ":")
		deletions = append([]splice{{colon, colon, " []"}}, deletions...)
	}
	n.doc.applyEdit(position, replacement, deletions...)
	return removed
}

func (t source) extractItemLines(item *yaml.Node) []string {
	dash := t.findDash(item)
	end := t.nodeEnd(item)
	var lines []string
	for line := t.lineIndex(dash); line <= t.lineIndex(end); line++ {
		text := t.text[t.lineStarts[line]:t.lineEnd(t.lineStarts[line])]
		lines = append(lines, text[min(t.columnAt(dash), len(text)-len(strings.TrimLeft(text, " "))):])
	}
	return lines
}

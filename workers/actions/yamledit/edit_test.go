package yamledit

import (
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

type editCase struct {
	before string
	edit   func(Node)
	after  string // or, from "line", the error
}

func editCases() map[string]editCase {
	set := func(path ...string) func(Node) { return func(n Node) { n.Key(path...).Set(StringValue("new")) } }
	appendItem := func(path ...string) func(Node) {
		return func(n Node) {
			n.Key(path...).Append(MapValue(NewField("id", StringValue("no")), NewField("n", IntValue(1))))
		}
	}
	removeItems := func(n Node) {
		n.Key("l").Remove(func(item Node) bool { return item.Text()+item.Key("id").Text() == "x" })
	}
	return map[string]editCase{
		"after wide characters": {"é✅: {ü: ß, a: 'it''s'} # c\n", set("é✅", "a"), "é✅: {ü: ß, a: 'new'} # c\n"},
		"escaped quote":         {"a: \"x\\\" # y\" # c\n", set("a"), "a: \"new\" # c\n"},
		"folded plain":          {"a: one two\n  one\nb: one\n", set("a"), "a: new\nb: one\n"},
		"literal":               {"a: | # c\n  # text\n\n  more\n\nb: 1\n", set("a"), "a: new\n\nb: 1\n"},
		"blank":                 {"a:   # c\nb:\n", func(n Node) { set("a")(n); set("b")(n) }, "a: new   # c\nb: new\n"},
		"tagged":                {"a: !!str 5\n", set("a"), "a: new\n"},
		"no final line end":     {"b: 1\nc: 2", set("a"), "b: 1\nc: 2\na: new"},
		"after a literal":       {"b: |\n  # x\n# end\n", set("a"), "b: |\n  # x\na: new\n# end\n"},
		"after kept lines":      {"b: |+\n  x\n\n\n", set("a"), "b: |+\n  x\n\n\na: new\n"},
		"after a flow list":     {"b: [x, # ]\n  y\n  ]\n", set("a"), "b: [x, # ]\n  y\n  ]\na: new\n"},
		"JSON":                  {"{\"b\": \"x\"\n}\n", set("a"), "{\"b\": \"x\", \"a\": \"new\"\n}\n"},
		"missing maps":          {"a: {} # c\n", set("a", "b", "c"), "a: # c\n  b:\n    c: new\n"},
		"empty file":            {"", set("a", "b"), "a:\n  b: new\n"},
		"only comments":         {"---\n# log\n", appendItem(), "---\n# log\n- id: \"no\"\n  \"n\": 1\n"},
		"before the end mark":   {"- a\n...\n", appendItem(), "- a\n- id: \"no\"\n  \"n\": 1\n...\n"},
		"empty list":            {"l: [] # c\nm: 1\n", appendItem("l"), "l: # c\n  - id: \"no\"\n    \"n\": 1\nm: 1\n"},
		"dash on its own line":  {"l:\n    -\n      id: x\n", appendItem("l"), "l:\n    -\n      id: x\n    - id: \"no\"\n      \"n\": 1\n"},
		"remove":                {"l:\n# one\n- id: x\n  # in\n  b: 1\n# two\n- y\n", removeItems, "l:\n# one\n# two\n- y\n"},
		"remove all":            {"l: # c\n  - x\nm: 1\n", removeItems, "l: [] # c\nm: 1\n"},
		"remove in flow":        {"l: [x, a, x, b, x]\n", removeItems, "l: [a, b]\n"},
		"beside an alias":       {"b: &s [1]\nc: *s\n", set("a"), "b: &s [1]\nc: *s\na: new\n"},
		"shared":                {"b: &s\n  a: 1\nc: *s\n", set("b", "a"), "line 1: this value is shared"},
		"repeated key":          {"a: 1\na: 2\n", func(n Node) { set("x")(n); set("a")(n) }, `line 2: the key "a" is repeated`},
		"line before edits":     {"l: []\nb: 1\n", func(n Node) { appendItem("l")(n); appendItem("b")(n) }, "line 2: a list was expected"},
		"not a map":             {"a: [1]\n", set("a", "b"), "line 1: a map was expected"},
	}
}

func TestEdit_PreservesSurroundingText(t *testing.T) {
	for name, c := range editCases() {
		t.Run(name, func(t *testing.T) {
			for _, eol := range []string{"\n", "\r\n", "\r"}[:min(len(c.before)+1, 3)] {
				encode := func(s string) string { return strings.Repeat(bom, len(eol)-1) + strings.ReplaceAll(s, "\n", eol) }
				doc, err := Parse([]byte(encode(c.before)))
				if err != nil {
					t.Fatal(err)
				}
				c.edit(doc.Root())
				if actual, err := doc.Bytes(); err != nil && !strings.HasPrefix(err.Error(), c.after) || err == nil && string(actual) != encode(c.after) {
					t.Errorf("got %q, %v; expected %q", actual, err, encode(c.after))
				}
			}
		})
	}
}

func TestParse_ReportsErrorLine(t *testing.T) {
	for text, expected := range map[string]string{
		"a: b: c\n":                              "line 1:",
		"l:\n  - a: 1\n    b: 2\n    c: {X} y\n": "line 4:",
		"a: 1\nb: \"open\nc: 2\n":                "line 2:",
		"a: 1\n\tb: 2\n":                         "line 2:",
		"a: 1\nb: caf\xe9 x\n":                   "line 2:",
		"a: 1\n---\nb: 2\n":                      "line 3: a second document",
		"\xff\xfea\x00":                          "line 1: not UTF-8",
		strings.Repeat("[", 1<<20):               "line 1:",
		strings.Repeat(" ", MaxSize+1):           "larger than",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.HasPrefix(err.Error(), expected) {
			t.Errorf("%.40q: %v, expected %s", text, err, expected)
		}
	}
}

// FuzzEdit compares each edit with the same change made to decoded data, and checks that an addition keeps every
// original byte.
func FuzzEdit(f *testing.F) {
	for _, c := range editCases() {
		for op := range byte(3) {
			f.Add(c.before, "l", "two: words", op)
			f.Add(strings.ReplaceAll(c.before, "\n", "\r\n"), "a", "x", op)
		}
	}
	f.Fuzz(func(t *testing.T, text, key, value string, op byte) {
		key = strings.ToValidUTF8(key, "")
		value = strings.ToValidUTF8(value, "")
		doc, err := Parse([]byte(text))
		if err != nil {
			return
		}
		node := doc.Root().Key(key)
		isAddition := !node.Exists() && op%3 != 2 && doc.root != nil && len(doc.root.Content) > 0
		expected := map[string]any{}
		isComparable := doc.root == nil || doc.root.Decode(&expected) == nil && expected != nil && !strings.Contains(text+key, "<<") &&
			!strings.Contains(strings.ToLower(text), ".nan") && (strings.HasSuffix(text, "\n") || !strings.ContainsAny(text, "|>"))
		if _, known := expected[key]; !isComparable || known != node.Exists() {
			isComparable = false
			expected = map[string]any{}
		}
		list, _ := expected[key].([]any)
		switch op % 3 {
		case 0:
			node.Set(StringValue(value))
			expected[key] = value
		case 1:
			node.Append(StringValue(value))
			expected[key] = append(list, value)
		case 2:
			seen := 0
			removed := node.Remove(func(Node) bool {
				seen++
				return seen == 1
			})
			if removed != nil && isComparable {
				expected[key] = list[1:]
			}
		}
		edited, err := doc.Bytes()
		if err != nil || !isComparable {
			return
		}
		actual := map[string]any{}
		if root, err := parseDocument(strings.TrimLeft(string(edited), bom)); err != nil || root != nil && root.Decode(&actual) != nil || !reflect.DeepEqual(actual, expected) {
			t.Fatalf("%q became %q: %v, expected %v", text, edited, actual, expected)
		}
		if rest := text; isAddition {
			for _, c := range edited {
				if rest != "" && rest[0] == c {
					rest = rest[1:]
				}
			}
			if rest != "" {
				t.Fatalf("%q lost text in %q", text, edited)
			}
		}
	})
}

// TestSet_AcceptsEveryScalarStyle guards against refusals, which the fuzz test allows.
func TestSet_AcceptsEveryScalarStyle(t *testing.T) {
	for _, value := range []string{"", "~", "a b", "it's", "# x", "a: b", "x\ny", " pad ", "✅", "1e3", "[", "a\tb", strings.Repeat("long ", 60)} {
		for _, style := range []yaml.Style{0, yaml.SingleQuotedStyle, yaml.DoubleQuotedStyle, yaml.LiteralStyle, yaml.FoldedStyle} {
			old := MapValue(NewField("a", StringValue(value)))
			old.node.Content[1].Style = style
			doc, err := Parse([]byte(strings.Join(renderBlock(old.node), "\n") + "\n"))
			if err != nil {
				t.Fatal(err)
			}
			doc.Root().Key("b").Set(StringValue(value))
			doc.Root().Key("a").Set(StringValue(value + "!"))
			if _, err := doc.Bytes(); err != nil || doc.Root().Key("b").Text() != value || doc.Root().Key("a").Text() != value+"!" {
				t.Errorf("%q in style %d: %v", value, style, err)
			}
		}
	}
}

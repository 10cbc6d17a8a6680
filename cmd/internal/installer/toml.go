package installer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tidwall/gjson"
)

// tomlFile is a TOML file that is edited in place, which preserves the user's formatting and comments.
type tomlFile struct {
	file
	prefix, text string // prefix is the byte order mark, if there is one
	newline      string
}

func openTOML(path string) (*tomlFile, error) {
	content, err := readFile(path)
	if err != nil {
		return nil, err
	}
	f := &tomlFile{file: content, text: strings.TrimPrefix(string(content.original), byteOrderMark), newline: "\n"}
	f.prefix = strings.TrimSuffix(string(content.original), f.text)
	if strings.Contains(f.text, "\r\n") {
		f.newline = "\r\n"
	}
	if _, err := decodeTOML(f.text); err != nil {
		return nil, fmt.Errorf("%s is not valid TOML (%w) and was not changed; fix it and try again", path, err)
	}
	return f, nil
}

func decodeTOML(text string) (root map[string]any, err error) {
	err = toml.Unmarshal([]byte(text), &root)
	if decodeErr, isPositioned := errors.AsType[*toml.DecodeError](err); isPositioned {
		line, _ := decodeErr.Position()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	return root, err
}

// getValue returns the value that keys lead to, converted to JSON.
func (f *tomlFile) getValue(keys []string) gjson.Result {
	root, _ := decodeTOML(f.text) // every edit keeps the text valid
	var value any = root
	for _, key := range keys {
		table, _ := value.(map[string]any)
		value = table[key]
	}
	if value == nil {
		return gjson.Result{}
	}
	return gjson.Parse(cmp.Or(encodeValue(value), "{}"))
}

// expression is a table header or a key with its value.
type expression struct {
	keys       []string // from the root
	isHeader   bool
	start, end int
}

func (f *tomlFile) listExpressions() (expressions []expression) {
	var parser unstable.Parser
	var table []string
	parser.Reset([]byte(f.text))
	for parser.NextExpression() {
		parsed := parser.Expression()
		var keys []string
		var keysEnd int
		for iterator := parsed.Key(); iterator.Next(); {
			keys = append(keys, string(iterator.Node().Data))
			keysEnd = int(iterator.Node().Raw.Offset + iterator.Node().Raw.Length)
		}
		if parsed.Kind == unstable.KeyValue {
			expressions = append(expressions, expression{keys: slices.Concat(table, keys), start: int(parsed.Raw.Offset), end: int(parsed.Raw.Offset + parsed.Raw.Length)})
			continue
		}
		table = keys
		rest := strings.TrimLeft(f.text[keysEnd:], " \t")
		end := len(f.text) - len(strings.TrimLeft(rest, "]"))
		expressions = append(expressions, expression{keys: keys, isHeader: true, start: strings.LastIndexByte(f.text[:keysEnd], '\n') + 1, end: end})
	}
	return expressions
}

// addEntry appends a table. Its keys are bare, and its values are JSON strings and lists of them, which TOML shares.
func (f *tomlFile) addEntry(keys []string, fields []field) error {
	table := "[" + strings.Join(keys, ".") + "]"
	for _, field := range fields {
		table += f.newline + field.key + " = " + field.value
	}
	body := strings.TrimSuffix(f.text, f.newline)
	text := body + f.newline + f.newline + table + f.text[len(body):]
	if f.text == "" {
		text = table + f.newline
	}
	if _, err := decodeTOML(text); err != nil {
		return fmt.Errorf("%s was not changed: no table can be added to its %s; write its servers as [%[2]s.NAME] tables", f.Path, keys[0])
	}
	f.text = text
	return nil
}

// setValue replaces the value that keys lead to.
func (f *tomlFile) setValue(keys []string, value string) error {
	for _, e := range f.listExpressions() {
		if !e.isHeader && slices.Equal(e.keys, keys) {
			name, _, _ := strings.Cut(f.text[e.start:e.end], "=")
			f.text = f.text[:e.start] + name + "= " + value + f.text[e.end:]
			return nil
		}
	}
	return fmt.Errorf("%s was not changed: its %s is part of an inline table; remove that server and try again", f.Path, strings.Join(keys, "."))
}

// removeEntry removes a table and its subtables, and keeps every comment. It is the inverse of addEntry.
func (f *tomlFile) removeEntry(keys []string) error {
	text := f.text
	for _, e := range slices.Backward(f.listExpressions()) {
		if len(e.keys) < len(keys) || !slices.Equal(e.keys[:len(keys)], keys) {
			continue
		}
		before, after := strings.TrimRight(text[:e.start], " \t"), text[e.end:]
		switch {
		case after != "" && !strings.HasPrefix(after, f.newline): // a comment remains on the line
			after = strings.TrimLeft(after, " \t")
		case before == "":
			after = strings.TrimPrefix(after, f.newline)
		case e.isHeader && strings.HasSuffix(before, f.newline+f.newline):
			before = strings.TrimSuffix(before, f.newline+f.newline)
		default:
			before = strings.TrimSuffix(before, f.newline)
		}
		text = before + after
	}
	f.text = text
	if f.getValue(keys).Exists() {
		return fmt.Errorf("%s was not changed: its %s is part of an inline table; remove it there", f.Path, strings.Join(keys, "."))
	}
	return nil
}

// Save writes the file if it has changed, after copying it into backupDir unless that is "".
func (f *tomlFile) Save(backupDir string) (backup string, changed bool, err error) {
	return f.write(f.prefix+f.text, backupDir)
}

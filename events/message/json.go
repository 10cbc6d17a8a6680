package message

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// MarshalJSON implements json.Marshaler.
func (m Message) MarshalJSON() ([]byte, error) {
	o := object{extra: m.Extra}
	o.add("role", m.Role, true)
	o.add("content", append([]Block{}, m.Content...), true)
	return o.close()
}

// MarshalJSON implements json.Marshaler.
func (b Block) MarshalJSON() ([]byte, error) {
	o := object{extra: b.Extra}
	o.add("type", b.Type, b.Type != "")
	o.add("text", b.Text, b.Text != "")
	o.add("id", b.ID, b.ID != "")
	o.add("name", b.Name, b.Name != "")
	o.add("input", b.Input, len(b.Input) > 0)
	o.add("tool_use_id", b.ToolUseID, b.ToolUseID != "")
	o.add("content", b.Content, len(b.Content) > 0)
	o.add("is_error", b.IsError, b.IsError)
	return o.close()
}

// UnmarshalJSON implements json.Unmarshaler.
func (m *Message) UnmarshalJSON(data []byte) error {
	var fields Fields
	if err := json.Unmarshal(data, &fields); err != nil {
		return fmt.Errorf("reading a message: %w", err)
	}
	*m = Message{Role: take[Role](fields, "role")}
	if m.Role == "" {
		return errors.New("reading a message: it has no role")
	}
	switch content := fields.takeRaw("content"); {
	case bytes.HasPrefix(content, []byte(`"`)):
		m.Content = make([]Block, 1)
		if err := m.Content[0].UnmarshalJSON(fmt.Appendf(nil, `{"type":"text","text":%s}`, content)); err != nil {
			return err
		}
	case bytes.HasPrefix(content, []byte("[")):
		if err := json.Unmarshal(content, &m.Content); err != nil {
			return err
		}
	default:
		return errors.New("reading a message: its content is neither a string nor a list")
	}
	if len(m.Content) == 0 {
		m.Content = nil
	}
	m.Extra = fields.orNil()
	return nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (b *Block) UnmarshalJSON(data []byte) error {
	var fields Fields
	if err := json.Unmarshal(data, &fields); err != nil {
		return fmt.Errorf("reading a content block: %w", err)
	}
	*b = Block{
		Type:      take[string](fields, "type"),
		Text:      take[string](fields, "text"),
		ID:        take[string](fields, "id"),
		Name:      take[string](fields, "name"),
		Input:     fields.takeRaw("input"),
		ToolUseID: take[string](fields, "tool_use_id"),
		Content:   fields.takeRaw("content"),
		IsError:   take[bool](fields, "is_error"),
	}
	b.Extra = fields.orNil()
	return nil
}

// take removes a field and returns it. One that is empty or of another type stays, so that it is written back.
func take[T ~string | bool](fields Fields, name string) T {
	var value, zero T
	if raw, ok := fields[name]; ok && json.Unmarshal(raw, &value) == nil && value != zero {
		delete(fields, name)
	}
	return value
}

func (f Fields) takeRaw(name string) json.RawMessage {
	value := f[name]
	delete(f, name)
	return value
}

func (f Fields) orNil() Fields {
	if len(f) == 0 {
		return nil
	}
	return f
}

// object writes a JSON object: the added members in order, then those of extra that none of them replaced.
type object struct {
	extra Fields
	added []string
	out   bytes.Buffer
	err   error
}

func (o *object) add(name string, value any, present bool) {
	if !present {
		return
	}
	o.added = append(o.added, name)
	o.write(name, ':')
	o.write(value, ',')
}

func (o *object) write(value any, separator byte) {
	if o.out.Len() == 0 {
		o.out.WriteByte('{')
	}
	encoder := json.NewEncoder(&o.out)
	encoder.SetEscapeHTML(false) // the caller's encoder decides
	if err := encoder.Encode(value); err != nil {
		o.err = err
		return
	}
	o.out.Truncate(o.out.Len() - len("\n"))
	o.out.WriteByte(separator)
}

func (o *object) close() ([]byte, error) {
	for _, name := range slices.Sorted(maps.Keys(o.extra)) {
		o.add(name, o.extra[name], !slices.Contains(o.added, name))
	}
	if len(o.added) == 0 {
		return []byte("{}"), nil
	}
	out := o.out.Bytes()
	out[len(out)-1] = '}'
	return out, o.err
}

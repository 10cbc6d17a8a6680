package telegramtest

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
)

const maxCallbackDataSize = 64

// Button is an inline button of a delivered message.
type Button struct {
	Label string `json:"text"`
	Data  string `json:"callback_data"`
}

// FindButton returns the callback data of the button with that label, or "".
func (m Message) FindButton(label string) string {
	index := slices.IndexFunc(m.Buttons, func(b Button) bool { return b.Label == label })
	if index < 0 {
		return ""
	}
	return m.Buttons[index].Data
}

func parseButtons(markup string) ([]Button, error) {
	if markup == "" {
		return nil, nil
	}
	var keyboard struct {
		Rows [][]Button `json:"inline_keyboard"`
	}
	if json.Unmarshal([]byte(markup), &keyboard) != nil {
		return nil, errors.New("can't parse reply keyboard markup JSON object")
	}
	buttons := slices.Concat(keyboard.Rows...)
	if slices.ContainsFunc(buttons, func(b Button) bool { return b.Label == "" || b.Data == "" || len(b.Data) > maxCallbackDataSize }) {
		return nil, errors.New("BUTTON_DATA_INVALID")
	}
	return buttons, nil
}

func (s *Server) editMessageText(w http.ResponseWriter, r *http.Request) {
	edited, err := readMessage(r.Form)
	id, _ := strconv.Atoi(r.Form.Get("message_id"))
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err != nil:
		s.rejected = append(s.rejected, err.Error())
		BadRequest(err.Error())(s, w, r)
	case id < 1 || id > len(s.messages) || s.messages[id-1].ChatID != edited.ChatID:
		BadRequest("message to edit not found")(s, w, r)
	case s.messages[id-1].HTML == edited.HTML && slices.Equal(s.messages[id-1].Buttons, edited.Buttons):
		BadRequest("message is not modified")(s, w, r)
	default:
		edited.ID = id
		edited.Topic = s.messages[id-1].Topic
		edited.Time = s.messages[id-1].Time
		s.messages[id-1] = edited
		s.signalChange()
		writeResult(w, edited.toChatMessage())
	}
}

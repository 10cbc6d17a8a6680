package telegramtest

import (
	"errors"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	maxLength   = 4096
	maxEntities = 100
)

// Message is a delivered message.
type Message struct {
	ID      int
	Buttons []Button
	ChatID  int64
	Topic   int
	HTML    string // as it was sent
	Text    string // as the reader sees it
	// AutoLinks is what Telegram would turn into a mention, a command or a link.
	AutoLinks []string
	Preview   bool // whether a link may get a preview
	Time      time.Time
}

func (s *Server) sendMessage(w http.ResponseWriter, r *http.Request) {
	m, err := readMessage(r.Form)
	s.mu.Lock()
	defer s.mu.Unlock()
	m.Time = time.Now()
	remainingInterval := s.lastSent[m.ChatID].Add(s.options.Interval).Sub(m.Time)
	switch {
	case err != nil:
		s.rejected = append(s.rejected, err.Error())
		BadRequest(err.Error())(s, w, r)
	case s.migratedChats[m.ChatID] != 0:
		writeError(w, http.StatusBadRequest, "Bad Request: group chat was upgraded to a supergroup chat", parameters{MigrateTo: s.migratedChats[m.ChatID]})
	case remainingInterval > 0:
		s.rejected = append(s.rejected, "too soon after the last message")
		TooManyRequests(int(math.Ceil(remainingInterval.Seconds())))(s, w, r)
	default:
		s.lastSent[m.ChatID] = m.Time
		m.ID = len(s.messages) + 1
		s.messages = append(s.messages, m)
		s.signalChange()
		writeResult(w, m.toChatMessage())
	}
}

func readMessage(form url.Values) (Message, error) {
	m := Message{
		HTML:    form.Get("text"),
		Preview: form.Get("disable_web_page_preview") != "true" && !strings.Contains(form.Get("link_preview_options"), `"is_disabled":true`),
	}
	var err error
	m.ChatID, err = strconv.ParseInt(form.Get("chat_id"), 10, 64)
	if err != nil || m.ChatID == 0 {
		return m, errors.New("chat not found")
	}
	if topic := form.Get("message_thread_id"); topic != "" {
		// The General topic, 1, is addressed by omitting the thread id.
		m.Topic, err = strconv.Atoi(topic)
		if err != nil || m.Topic == 1 || m.Topic < 0 {
			return m, errors.New("message thread not found")
		}
	}
	m.Buttons, err = parseButtons(form.Get("reply_markup"))
	if err != nil {
		return m, err
	}
	if !utf8.ValidString(m.HTML) {
		return m, errors.New("text must be encoded in UTF-8")
	}
	var parsed document
	switch form.Get("parse_mode") {
	case "":
		parsed = document{text: m.HTML, outsideCode: m.HTML}
	case "HTML":
		parsed, err = parseHTML(m.HTML)
		if err != nil {
			return m, errors.New("can't parse entities: " + err.Error())
		}
	default:
		return m, errors.New("unsupported parse_mode")
	}
	m.Text = parsed.text
	m.AutoLinks = parsed.findAutoLinks()
	switch {
	case strings.TrimSpace(m.Text) == "":
		return m, errors.New("message text is empty")
	case len(utf16.Encode([]rune(m.Text))) > maxLength:
		return m, errors.New("message is too long")
	case parsed.entityCount > maxEntities:
		return m, errors.New("ENTITIES_TOO_LONG")
	}
	return m, nil
}

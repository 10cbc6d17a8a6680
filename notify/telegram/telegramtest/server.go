// Package telegramtest is a mock Bot API server on loopback, for tests and benchmarks.
//
// It enforces Telegram's published limits, records the accepted messages, and injects faults. It shares no code with
// package telegram.
package telegramtest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// Token is the only one that the server accepts. It is made up.
	Token = "7000000001" + ":" + "AA" + "mock4Tests0nly" + "Zq8vXw3Lk9Jd2Rb7Tn5"
	// Username is the bot's.
	Username = "hookwake_test_bot"
)

// Options enable the limits that would slow most tests down.
type Options struct {
	// Interval is the least time between two messages to one chat; a faster
	// one gets a 429. Telegram's is a second, and zero is no limit.
	Interval time.Duration
}

// Server is safe for concurrent use.
type Server struct {
	// URL is the value for api_url.
	URL string

	options   Options
	http      *httptest.Server
	closed    chan struct{}
	closeOnce sync.Once

	mu            sync.Mutex
	changed       chan struct{} // closed and replaced when a message or an update arrives
	callCount     int
	script        []Fault
	defaultFault  Fault
	migratedChats map[int64]int64
	lastSent      map[int64]time.Time
	messages      []Message
	rejected      []string
	updates       []update
	updateID      int
	pollCount     int
	toasts        map[string]string // by the id of the press
	methodFaults  map[string]Fault
}

// New starts a server. Close it when done.
func New(o Options) *Server {
	s := &Server{
		options:       o,
		closed:        make(chan struct{}),
		changed:       make(chan struct{}),
		migratedChats: map[int64]int64{},
		toasts:        map[string]string{},
		methodFaults:  map[string]Fault{},
		lastSent:      map[int64]time.Time{},
	}
	s.http = httptest.NewServer(http.HandlerFunc(s.handleRequest))
	s.URL = s.http.URL
	return s
}

// Close ends calls that hang, and stops the server.
func (s *Server) Close() {
	s.closeOnce.Do(func() { close(s.closed) })
	s.http.Close()
}

// CallCount counts every request so far, failed ones too.
func (s *Server) CallCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.callCount
}

// Messages returns those delivered so far, oldest first, as last edited.
func (s *Server) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

// RejectionReasons says why each message that broke a limit was refused. Faults are not listed.
func (s *Server) RejectionReasons() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.rejected)
}

// WaitForMessages returns all messages once there are at least n. If ctx is cancelled first, it returns those so far and an
// error.
func (s *Server) WaitForMessages(ctx context.Context, n int) ([]Message, error) {
	if s.waitUntil(ctx, func() bool { return len(s.messages) >= n }) {
		return s.Messages(), nil
	}
	messages := s.Messages()
	return messages, fmt.Errorf("%d of %d messages arrived in %d calls; rejected: %q", len(messages), n, s.CallCount(), s.RejectionReasons())
}

// waitUntil evaluates condition, with the lock held, after each change. It returns false if ctx is cancelled or the
// server closes first.
func (s *Server) waitUntil(ctx context.Context, condition func() bool) bool {
	for {
		s.mu.Lock()
		ok := condition()
		changed := s.changed
		s.mu.Unlock()
		if ok {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		case <-s.closed:
			return false
		}
	}
}

// signalChange wakes the callers of waitUntil. The lock must be held.
func (s *Server) signalChange() {
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *Server) handleRequest(w http.ResponseWriter, r *http.Request) {
	// net/http detects a disconnected client only after the body is read.
	parseErr := r.ParseForm()
	token, method, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/bot"), "/")
	fault := s.nextFault(method)
	switch {
	case fault != nil:
		fault(s, w, r)
	case !strings.HasPrefix(r.URL.Path, "/bot") || !strings.Contains(token, ":"):
		writeError(w, http.StatusNotFound, "Not Found", parameters{})
	case token != Token:
		Unauthorized()(s, w, r)
	case parseErr != nil:
		BadRequest(parseErr.Error())(s, w, r)
	case method == "getMe":
		writeResult(w, botUser)
	case method == "getUpdates":
		s.getUpdates(w, r)
	case method == "sendMessage":
		s.sendMessage(w, r)
	case method == "editMessageText":
		s.editMessageText(w, r)
	case method == "answerCallbackQuery":
		s.answerCallbackQuery(w, r)
	default:
		writeError(w, http.StatusNotFound, "Not Found", parameters{})
	}
}

var botUser = user{ID: 7000000001, IsBot: true, FirstName: "hookwake", Username: Username}

type user struct {
	ID        int64  `json:"id"`
	IsBot     bool   `json:"is_bot"`
	FirstName string `json:"first_name"`
	Username  string `json:"username"`
}

type parameters struct {
	RetryAfter int   `json:"retry_after,omitempty"`
	MigrateTo  int64 `json:"migrate_to_chat_id,omitempty"`
}

func writeResult[T any](w http.ResponseWriter, result T) {
	writeJSON(w, http.StatusOK, struct {
		OK     bool `json:"ok"`
		Result T    `json:"result"`
	}{true, result})
}

func writeError(w http.ResponseWriter, status int, description string, p parameters) {
	writeJSON(w, status, struct {
		OK          bool       `json:"ok"`
		Code        int        `json:"error_code"`
		Description string     `json:"description"`
		Parameters  parameters `json:"parameters,omitzero"`
	}{false, status, description, p})
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client may have disconnected.
}

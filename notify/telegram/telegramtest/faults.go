package telegramtest

import (
	"fmt"
	"net/http"
	"strconv"
)

// A Fault handles a request instead of the server, and delivers nothing. A nil Fault leaves the request to the
// server.
type Fault func(*Server, http.ResponseWriter, *http.Request)

// QueueFaults queues one fault for each of the next calls.
func (s *Server) QueueFaults(faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = append(s.script, faults...)
}

// SetDefaultFault applies fault to every request after the scripted ones, until it is called with nil.
func (s *Server) SetDefaultFault(fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.defaultFault = fault
}

// Migrate turns a group into a supergroup: messages to the old id are refused with the new one.
func (s *Server) Migrate(from, to int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.migratedChats[from] = to
}

// SetMethodFault applies fault to every call of one method, until it is called with nil.
func (s *Server) SetMethodFault(method string, fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.methodFaults[method] = fault
}

func (s *Server) nextFault(method string) Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.callCount++
	if fault := s.methodFaults[method]; fault != nil {
		return fault
	}
	if len(s.script) == 0 {
		return s.defaultFault
	}
	fault := s.script[0]
	s.script = s.script[1:]
	return fault
}

// APIError is any error in the Bot API's format.
func APIError(status int, description string) Fault {
	return func(_ *Server, w http.ResponseWriter, _ *http.Request) {
		writeError(w, status, description, parameters{})
	}
}

// BadRequest is a 400, for a reason such as "chat not found".
func BadRequest(reason string) Fault { return APIError(http.StatusBadRequest, "Bad Request: "+reason) }

// Unauthorized is the 401 for a revoked token.
func Unauthorized() Fault { return APIError(http.StatusUnauthorized, "Unauthorized") }

// Blocked is the 403 from a user who blocked the bot.
func Blocked() Fault { return APIError(http.StatusForbidden, "Forbidden: bot was blocked by the user") }

// Conflict is the 409 for a poll that another has replaced.
func Conflict() Fault {
	return APIError(http.StatusConflict, "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running")
}

// TooManyRequests is a 429 with retry_after.
func TooManyRequests(seconds int) Fault {
	return func(_ *Server, w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", strconv.Itoa(seconds))
		writeError(w, http.StatusTooManyRequests, fmt.Sprint("Too Many Requests: retry after ", seconds), parameters{RetryAfter: seconds})
	}
}

// BadGateway is a proxy's 502, in HTML that repeats the address with its token.
func BadGateway() Fault {
	return func(_ *Server, w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(http.StatusBadGateway)
		fmt.Fprintf(w, "<html><body><h1>502 Bad Gateway</h1><p>%s</p></body></html>", r.URL.EscapedPath())
	}
}

// DropConnection closes the connection without a response.
func DropConnection() Fault {
	return func(*Server, http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
}

// Hang sends no response until the client disconnects or the server closes.
func Hang() Fault {
	return func(s *Server, w http.ResponseWriter, r *http.Request) {
		s.waitUntil(r.Context(), func() bool { return false })
		DropConnection()(s, w, r)
	}
}

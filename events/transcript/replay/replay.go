// Package replay defines the messages array that was sent to a model, as a source adapter rebuilds it.
package replay

import (
	"errors"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/message"
)

// ErrEmpty occurs when a thread has no message.
var ErrEmpty = errors.New("no conversation was recorded")

// Thread is the main conversation or a subagent's. It is safe for concurrent use.
type Thread interface {
	// Requests lists the thread's requests in order.
	Requests() []Request
	// VerifyRequests checks every request against the hashes that the coding agent recorded.
	VerifyRequests() []Check
	// ContextAt returns the messages as they were sent in a request, numbered from 1.
	ContextAt(requestNumber int) (Context, error)
	// CurrentContext returns the conversation with everything that followed the last request.
	CurrentContext() (Context, error)
}

// Context is a messages array and how it was made.
type Context struct {
	Messages []message.Message
	Method   string   // a sentence
	Notes    []string // a sentence for each repair or gap
}

// Request is one call of the model's API. A retry is a request of its own.
type Request struct {
	Number int       `json:"request"` // from 1
	Time   time.Time `json:"time"`
}

// Status says how far a rebuilt message or request can be trusted.
type Status string

// The statuses, best first.
const (
	Exact         Status = "exact"              // it has the hash that the coding agent recorded
	Masked        Status = "changed by masking" // it has another hash, and holds a mask where a secret was
	Reconstructed Status = "reconstructed"      // no hash was recorded, or nothing stored matches it
)

// Check is the result of verifying one request. The counts are of messages, and zero if no hashes were recorded.
type Check struct {
	Request
	Status        Status `json:"status"`
	Messages      int    `json:"messages"`
	Masked        int    `json:"masked"`
	Reconstructed int    `json:"reconstructed"`
}

// ParseBlocks reads a message's content, which is a string or a list. It omits elements that are not blocks.
func ParseBlocks(content gjson.Result) []message.Block {
	if content.Type == gjson.String {
		return []message.Block{{Type: message.TypeText, Text: content.Str}}
	}
	var blocks []message.Block
	for _, element := range content.Array() {
		var block message.Block
		if block.UnmarshalJSON([]byte(element.Raw)) == nil && block.Type != "" {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

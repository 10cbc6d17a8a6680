package main

import (
	"bytes"
	"os"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/events/process"
	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/events/spool"
	"github.com/hookwake/hookwake/hooks"
)

const (
	maxNameSize       = 256
	maxShortFieldSize = 4096
	// maxOutputSize keeps an event's header, which is never split, well within one message.
	maxOutputSize = 128 << 10
	// A payload up to maxInlineMaskSize masks within a second whatever it holds. A larger one has maskTimeout.
	maxInlineMaskSize = 512 << 10
	maskTimeout       = 5 * time.Second
)

// buildEvent returns the masked event for a payload.
func buildEvent(adapter source.Source, environment source.Environment, c hooks.Context, in input, location events.SessionLocation) events.Event {
	capture := &events.Capture{Location: location, Outputs: c.Outputs()}
	for name, output := range capture.Outputs {
		if len(output) > maxOutputSize {
			output = []byte(`{"too_large":true}`)
		}
		capture.Outputs[name] = redact.JSON(output)
	}
	capture.Attendance = environment.Attendance
	if environment.PID > 0 {
		capture.AgentProcess = process.Identify(environment.PID)
	}
	data := source.SanitizeHook(adapter, in.text)
	if in.size > maxInputSize {
		capture.TooLarge = in.size
		data = extractShortFields(data)
	}
	if !utf8.Valid(data) {
		data = bytes.ToValidUTF8(data, []byte("\ufffd"))
	}
	masked, completed := maskWithin(data, maskTimeout, redact.JSON)
	if !completed {
		capture.TooLarge = in.size
	}
	name, session := c.Event(), c.SessionID()
	return events.Event{
		ID:      spool.NewID(c.CreatedAt()),
		Session: session[:min(len(session), maxNameSize)],
		Kind:    events.HookKind(name[:min(len(name), maxNameSize)]),
		Time:    c.CreatedAt().UTC(),
		Source:  registry.FormatEventSource(adapter),
		Capture: capture,
		Data:    masked,
	}
}

// maskWithin masks a payload. Text that is made of near-secrets masks at about 1 MB/s, so after the timeout it
// returns only the payload's short fields, and the event is not lost.
func maskWithin(payload []byte, timeout time.Duration, mask func([]byte) []byte) (masked []byte, completed bool) {
	if len(payload) <= maxInlineMaskSize {
		return mask(payload), true
	}
	result := make(chan []byte, 1)
	go func() { result <- mask(payload) }()
	select {
	case masked = <-result:
		return masked, true
	case <-time.After(timeout):
		return mask(extractShortFields(payload)), false
	}
}

func locateSession(adapter source.Source, environment source.Environment, c hooks.Context) events.SessionLocation {
	location := checkout.LocateProject(getStartDir(environment, c))
	location.Hostname, _ = os.Hostname()
	if relocatable, ok := adapter.(source.Relocatable); ok {
		location.ConfigDir = os.Getenv(relocatable.ConfigDirVariable())
	}
	location.Env = events.SelectRecordedEnv(func(name string) string { return redact.Text(c.Env(name)) })
	return location
}

// extractShortFields keeps what says which call a payload belongs to, out of the start of one that is too large.
func extractShortFields(start []byte) []byte {
	kept := []byte{'{'}
	gjson.ParseBytes(start).ForEach(func(key, value gjson.Result) bool {
		if len(key.Raw)+len(value.Raw) <= maxShortFieldSize && gjson.Valid(key.Raw) && gjson.Valid(value.Raw) {
			kept = append(kept, key.Raw+":"+value.Raw+","...)
		}
		return len(kept) < 16*maxShortFieldSize
	})
	return append(bytes.TrimSuffix(kept, []byte(",")), '}')
}

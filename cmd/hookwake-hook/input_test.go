package main

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"
)

// However the reads fall, the scan must stop exactly at the end of a valid object.
func FuzzScan(f *testing.F) {
	for _, payload := range []string{`{}`, `{"a":"}\"{"}`, `{"a":"\\\\","b":["\\\"",{}]}`, `{"a":"\\`} {
		for step := range uint8(4) {
			f.Add(payload, step)
		}
	}
	f.Fuzz(func(t *testing.T, payload string, step uint8) {
		var in input
		total, stopped := 0, false
		for rest := []byte(payload + " {}"); len(rest) > 0 && !stopped; {
			var used int
			used, stopped = in.scanBytes(rest[:min(len(rest), int(step)+1)])
			total, rest = total+used, rest[used:]
		}
		object := strings.HasPrefix(payload, "{") && strings.HasSuffix(payload, "}") && json.Valid([]byte(payload))
		if object && in.depth <= maxInputDepth && (!stopped || total != len(payload)) {
			t.Errorf("stopped %t after %d of %d bytes", stopped, total, len(payload))
		}
		if short := extractShortFields([]byte("{" + payload)); !json.Valid(short) && in.depth <= maxInputDepth {
			t.Errorf("its short fields are %s", short)
		}
	})
}

func TestMaskWithin_KeepsShortFieldsAfterTimeout(t *testing.T) {
	payload := []byte(`{"session_id":"s","tool_response":"` + strings.Repeat("x", maxInlineMaskSize) + `","tool_name":"Bash"}`)
	masked, completed := maskWithin(payload, time.Millisecond, func(text []byte) []byte {
		if len(text) > maxInlineMaskSize {
			<-t.Context().Done()
		}
		return bytes.ToUpper(text)
	})
	if completed || string(masked) != `{"SESSION_ID":"S","TOOL_NAME":"BASH"}` {
		t.Errorf("maskWithin = %s, %t", masked, completed)
	}
}

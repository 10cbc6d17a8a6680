package clienttest_test

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"testing"

	"github.com/hookwake/hookwake/cmd/internal/clienttest"
	"github.com/hookwake/hookwake/events/message"
	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/events/source/claudecode"
	"github.com/hookwake/hookwake/events/transcript/replay"
)

// TestReplay_MatchesEveryAPIRequest compares what the API received with what the masked transcript gives.
func TestReplay_MatchesEveryAPIRequest(t *testing.T) {
	for _, scenario := range clienttest.NewScenarios() {
		t.Run(scenario.Name, func(t *testing.T) {
			result := clienttest.RunScenario(t, clienttest.Options{}, scenario)
			if len(result.Requests[clienttest.MainThread])+len(result.Requests[clienttest.AuxiliaryThread]) < len(scenario.Turns) {
				t.Fatalf("fewer requests than scripted turns: %+v", result.Runs)
			}
			delete(result.Requests, clienttest.AuxiliaryThread)
			for name, requests := range result.Requests {
				requestCounts := map[string]int{} // by session: a fork restarts at 1
				for _, request := range requests {
					requestCounts[request.SessionID]++
					requestNumber := requestCounts[request.SessionID]
					lines, err := os.ReadFile(result.FindTranscript(t, request))
					if err != nil {
						t.Fatal(err)
					}
					thread := claudecode.Source{}.ReadThread(redact.JSON(lines), request.AgentID)
					actual, err := thread.ContextAt(requestNumber)
					if err != nil {
						t.Fatal(err)
					}
					var sent []message.Message
					if err := json.Unmarshal(redact.JSON(request.Messages), &sent); err != nil {
						t.Fatal(err)
					}
					if !reflect.DeepEqual(normalizeMessages(t, actual.Messages), normalizeMessages(t, sent)) {
						t.Errorf("%s, request %d differs from the request that the API received", name, requestNumber)
					}
					expected := replay.Exact
					if bytes.Contains(request.Messages, []byte(clienttest.FakeSecret)) {
						expected = replay.Masked
					}
					if check := thread.VerifyRequests()[requestNumber-1]; check.Status != expected {
						t.Errorf("%s: %+v, expected %s", name, check, expected)
					}
				}
			}
		})
	}
}

// normalizeMessages returns messages as generic JSON, without the cache_control fields that the client adds to a
// request.
func normalizeMessages(t *testing.T, messages []message.Message) (value any) {
	for _, m := range messages {
		for _, block := range m.Content {
			delete(block.Extra, "cache_control")
		}
	}
	data, err := json.Marshal(messages)
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	if err != nil {
		t.Fatal(err)
	}
	return value
}

package runner

import (
	"encoding/json"
	"testing"
)

// A renamed JSON field would make a new version ignore part of the state that an earlier version stored.
func TestPendingRun_KeepsStoredFieldNames(t *testing.T) {
	const storedLedger = `{"version":1,"results":{},"top":"/shop","run_name":"n","run_id":"r","run":"runs/r",` +
		`"task":"T-1","completed":["T-1"],"skills":{"pdf":1},"learned":["l"],"worked":true,` +
		`"files":{"a":{"since":["1"],"after":"2","blob":"b","from":"f","with":"w","branch":"main","doubt":"d"}},` +
		`"touched":{"a":{"after":"2","breaks":1}}}`
	const stored = `{"job":"j","session":"s","project":"/shop","top":"/shop","locks":[".queue.lock"],` +
		`"ledger":` + storedLedger + `,"leftovers":` + storedLedger + `,` +
		`"landing":{"head":{"ref":"refs/heads/main","commit":"1"},"commit":"2","subject":"s",` +
		`"old":{"a":{}},"new":{"a":{"mode":"100644","id":"b"}},"token":"t"}}`
	var pending pendingRun
	if err := json.Unmarshal([]byte(stored), &pending); err != nil {
		t.Fatal(err)
	}
	encoded, err := json.Marshal(pending)
	if err != nil || string(encoded) != stored {
		t.Fatalf("got %s, %v; expected %s", encoded, err, stored)
	}
}

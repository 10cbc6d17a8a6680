package codex

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/events/source/codex/codextest"
)

// Codex nests JSON and JavaScript in JSON strings, and writes each command, output and patch more than once.
func TestMasking_CoversEveryCopyInRollout(t *testing.T) {
	const value = "Zq8vN3kLp0Xw7Rt2"
	for _, text := range []string{
		"PORT=80\nDB_PASSWORD=" + value + "\nDEBUG=1\n",
		"export API_KEY=\"" + value + "\"\n",
		"==> .env <==\nSALT=" + value + "\n",
		"api/.env:3:SALT=" + value + "\n",
		"{\n\t\"client_secret\": \"" + value + "\"\n}\n",
		"db:\n  password: " + value + "\n",
		"postgres://app:" + value + "@db/shop\n",
		"curl -H 'Authorization: Bearer " + value + value + "' localhost\n",
		"mysql -p" + value + " shop\n",
		"ghp_" + value + "Q7mK2xW9vB4nT8cL1zR6\n",
		"-----BEGIN RSA PRIVATE KEY-----\n" + strings.Repeat(value, 4) + "\n-----END RSA PRIVATE KEY-----\n",
	} {
		added := "+" + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n+") + "\n"
		r := codextest.NewRollout(parentID, "/shop", startTime, "")
		r.AddPrompt(text)
		r.AddCommand("exec-1", text, text, 0)
		addDirectCall(r, "2", "exec_command", `{"cmd":`+codextest.Quote(text)+`}`, "Chunk ID: a\nOutput:\n"+text)
		if !strings.Contains(text, ".env") { // only output attributes a line to a file in this way
			patch := "*** Begin Patch\n*** Add File: a\n" + added + "*** End Patch"
			r.AddPatch("exec-3", patch, `{"/shop/a":{"type":"update","unified_diff":`+codextest.Quote("@@ -0,0 +1 @@\n"+added)+`}}`)
			r.Lines = append(r.Lines, newPayload("PreToolUse", patchTool, patch)+"\n"...)
		}
		masked := redact.JSON(r.Lines)
		for line := range bytes.Lines(masked) {
			if bytes.Contains(line, []byte(value)) || !json.Valid(line) {
				t.Errorf("the line has the secret, or is not JSON: %s", line)
			}
		}
		if got, expected := parseLines(t, masked), parseLines(t, r.Lines); got.tokens != expected.tokens || len(got.entries) != len(expected.entries) {
			t.Errorf("masking %q changed the entries to %q", text, got.entries)
		}
	}
}

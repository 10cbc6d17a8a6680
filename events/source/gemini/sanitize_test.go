package gemini

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/events/redact"
)

func TestSanitizeHook_LeavesNoPartOfSecretAfterMasking(t *testing.T) {
	start, end := "ghp_"+"R8dK2mQx7Lw", "Zt4Vb9Nc3Hy6Jf1Gs5Pa0Ue2Xo"
	token := start + end
	grid := `[[{"text":"] ` + start + `","bold":false}],[],[{"text":"` + end + `   ","bold":false}]]`
	for name, fields := range map[string]string{
		"wrapped grid":  `"tool_response":{"llmContent":"Output: ` + token + `","returnDisplay":` + grid + `}`,
		"two grids":     `"toolCalls":[{"resultDisplay":` + grid + `},{"resultDisplay":` + grid + `}]`,
		"divided reply": `"prompt_response":"It is ` + start + " " + end + `."`,
		"three parts":   `"prompt_response":"It is ` + start + " " + end[:9] + " " + end[9:] + ` now."`,
		"cat":           `"llmContent":"<untrusted_context>\nOutput: DB_PASSWORD=` + end + `\nProcess Group PGID: 7\n</untrusted_context>"`,
		"diff": `"returnDisplay":{"fileDiff":"@@ -1,1 +1,1 @@\n-DB_PASSWORD=` + end + `\n+API_KEY=` + end + `\n",` +
			`"originalContent":"DB_PASSWORD=` + end + `\n","newContent":"API_KEY=` + end + `\n"}`,
		"search": `"llmContent":"Found 2 matches:\n---\nFile: api/.env\nL1: A=` + end + `\nL2- \nL3- B=` + end + `\n---",` +
			`"returnDisplay":{"matches":[{"filePath":"api/.env","line":"A=` + end + `"}]}`,
		"several files":           `"llmContent":["--- /app/.env ---\n\nA=` + end + `\n\n"]`,
		"reference":               `"prompt":"See @.env\n--- Content from referenced files ---\nContent from @.env:\nA=` + end + `\n"`,
		"reference in transcript": `"content":[{"text":"\nContent from @.env:\n"},{"text":"A=` + end + `\n"}]`,
	} {
		payload := "{" + fields + `,"cwd":"/app"}`
		masked := string(redact.JSON(Source{}.SanitizeHook([]byte(payload))))
		if strings.Contains(masked, end[12:]) || strings.Contains(masked, start) || !json.Valid([]byte(masked)) || !strings.HasSuffix(masked, `"cwd":"/app"}`) {
			t.Errorf("%s: masked payload = %s", name, masked)
		}
	}
	truncated := `{"resultDisplay":` + grid[:len(grid)-20] + "\n" + `{"next":1}` + "\n"
	if actual := string(Source{}.SanitizeLines([]byte(truncated))); actual != `{"resultDisplay":[]`+"\n"+`{"next":1}`+"\n" {
		t.Errorf("truncated line = %q", actual)
	}
}

func TestSanitizeHook_KeepsOrdinaryPayload(t *testing.T) {
	payload := `{"prompt":"Explain \"resultDisplay\":[[1]]","prompt_response":"The key is to pass the token to the parser, which has a secret: none."}`
	if actual := string(Source{}.SanitizeHook([]byte(payload))); actual != payload {
		t.Errorf("payload = %s, expected it unchanged", actual)
	}
}

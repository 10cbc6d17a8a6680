package clienttest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// GeminiModel is the model that Gemini CLI is told to use.
const GeminiModel = "gemini-3.1-pro-preview"

// NewGemini returns Gemini CLI. Each response reports 100 input, 1000 cached and 50 output tokens, 20 of them thoughts.
func NewGemini() HeadlessClient {
	return HeadlessClient{Variable: "HOOKWAKE_TEST_GEMINI", Configure: configureGemini, Respond: respondToGemini}
}

// configureGemini adds to the user's settings, which may have what `hookwake install` wrote.
func configureGemini(options Options, url string) (args, env []string, err error) {
	settingsPath := filepath.Join(options.Home, ".gemini", "settings.json")
	settings := object{
		"security": object{"auth": object{"selectedType": "gemini-api-key"}},
		"general":  object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
		"privacy":  object{"usageStatisticsEnabled": false},
	}
	if existing, err := os.ReadFile(settingsPath); err == nil {
		if err := json.Unmarshal(existing, &settings); err != nil {
			return nil, nil, err
		}
	}
	env = []string{"GEMINI_API_KEY=" + dummyKey, "GOOGLE_GEMINI_BASE_URL=" + url, "GEMINI_CLI_TRUST_WORKSPACE=true"}
	err = errors.Join(os.MkdirAll(filepath.Dir(settingsPath), 0o700), os.WriteFile(settingsPath, encodeJSON(settings), 0o600))
	return []string{"--model", GeminiModel, "--yolo"}, env, err
}

// respondToGemini is the generateContent API. Only the conversation's requests are streamed.
func respondToGemini(w http.ResponseWriter, r *http.Request, nextTurn func() (string, Turn)) {
	if !strings.HasSuffix(r.URL.Path, ":streamGenerateContent") {
		http.NotFound(w, r)
		return
	}
	id, turn := nextTurn()
	if turn.ErrorStatus != 0 {
		w.WriteHeader(turn.ErrorStatus)
		_, _ = w.Write(encodeJSON(object{"error": object{"code": turn.ErrorStatus, "message": "Scripted failure"}}))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	sendParts := func(candidate object, parts ...object) {
		candidate["content"] = object{"role": "model", "parts": parts}
		usage := object{"promptTokenCount": 1100, "cachedContentTokenCount": 1000, "candidatesTokenCount": 30, "thoughtsTokenCount": 20, "totalTokenCount": 1150}
		_, _ = fmt.Fprintf(w, "data: %s\n\n", encodeJSON(object{"responseId": id, "modelVersion": GeminiModel, "candidates": []object{candidate}, "usageMetadata": usage}))
	}
	// The real API divides text anywhere, and the AfterAgent payload shows where.
	text := []rune(turn.Text)
	if len(text) > 1 {
		sendParts(object{}, object{"text": string(text[:len(text)/2])})
	}
	var parts []object
	if len(text) > 0 {
		parts = append(parts, object{"text": string(text[len(text)/2:])})
	}
	for _, tool := range turn.Tools {
		parts = append(parts, object{"functionCall": object{"name": tool.Name, "args": json.RawMessage(tool.Input)}, "thoughtSignature": "b3BhcXVl"})
	}
	sendParts(object{"finishReason": "STOP"}, parts...)
}

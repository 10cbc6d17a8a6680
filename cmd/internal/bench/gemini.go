package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
)

// generateGeminiHistory writes 200 transcripts of about 1 MB each.
func (b *benchmarkRunner) generateGeminiHistory(env *testenv.Environment) {
	for i := range 200 {
		project := fmt.Sprint("project", i%10)
		dir := filepath.Join(env.UserHome, ".gemini", "tmp", project)
		env.RequireNoError(os.MkdirAll(filepath.Join(dir, "chats"), 0o700))
		env.RequireNoError(os.WriteFile(filepath.Join(dir, ".project_root"), []byte("/home/dev/"+project), 0o600))
		env.RequireNoError(newTextGenerator(b.seed<<20+uint64(i)).writeGeminiTranscript(filepath.Join(dir, "chats"), 985_000))
	}
}

// writeGeminiTranscript writes about size bytes in Gemini CLI's format: a response with a call three times, and each
// result twice.
func (g textGenerator) writeGeminiTranscript(chatsDir string, size int) error {
	session := testenv.NewID()
	now := time.Now().Add(-time.Duration(24+g.IntN(600)) * time.Hour).UTC()
	file, err := os.Create(filepath.Join(chatsDir, "session-"+now.Format("2006-01-02T15-04")+"-"+session[:8]+".jsonl"))
	if err != nil {
		return err
	}
	defer file.Close()
	out := bufio.NewWriter(file)
	written := 0
	writeLine := func(format string, values ...any) {
		count, _ := fmt.Fprintf(out, format+"\n", values...)
		written += count
	}
	advanceTime := func() string {
		now = now.Add(2 * time.Second)
		return now.Format("2006-01-02T15:04:05.000Z")
	}
	generateJSONString := func(wordCount int) string {
		text, _ := json.Marshal(g.generateText(wordCount))
		return string(text)
	}
	// writeMessage returns the line without its closing brace.
	writeMessage := func(messageType, fields string) string {
		timestamp := advanceTime()
		message := fmt.Sprintf(`{"id":%q,"timestamp":%q,"type":%q,%s`, testenv.NewID(), timestamp, messageType, fields)
		writeLine("%s}\n"+`{"$set":{"lastUpdated":%q}}`, message, timestamp)
		return message
	}
	writeResponse := func(wordCount int) string {
		cached, input, output := g.IntN(120_000), 1+g.IntN(3000), 20+g.IntN(900)
		return writeMessage("gemini", fmt.Sprintf(`"content":%s,"thoughts":[],"tokens":{"input":%d,"output":%d,"cached":%d,"thoughts":50,"tool":0,"total":%d},`+
			`"model":"gemini-3.1-pro-preview"`, generateJSONString(wordCount), cached+input, output, cached, cached+input+output+50))
	}
	writeLine(`{"sessionId":%q,"projectHash":"%064x","startTime":%q,"lastUpdated":%[3]q,"kind":"main"}`, session, g.Uint64(), advanceTime())
	toolDescription := strings.Repeat("What the tool does and returns. ", 40)
	for written < size {
		writeMessage("user", `"content":[{"text":`+generateJSONString(30)+`}]`)
		for _, tool := range []string{"read_file", "run_shell_command", "read_file", "replace", "run_shell_command", "replace"} {
			output := generateJSONString([]int{20, 60, 150, 400, 1200}[g.IntN(5)])
			arguments, display := fmt.Sprintf(`"file_path":"f%d.txt"`, g.IntN(8)), `""`
			switch tool {
			case "run_shell_command":
				arguments, display = `"command":"go test ./..."`, output
			case "replace":
				arguments += `,"old_string":` + generateJSONString(20) + `,"new_string":` + generateJSONString(30)
				display = `{"fileDiff":"Index: f.txt\n@@ -1,4 +1,5 @@\n` + generateJSONString(80)[1:] + `,"originalContent":` + output + `,"newContent":` + output + "}"
				output = `"Successfully modified file. Here is the updated code:\n` + generateJSONString(80)[1:]
			}
			identity := fmt.Sprintf(`"id":"%s_%d_0","name":%[1]q`, tool, now.UnixMilli())
			call := writeResponse(40) + `,"toolCalls":[{` + identity + `,"args":{` + arguments + "}"
			result := `[{"functionResponse":{` + identity + `,"response":{"output":` + output + "}}}]"
			writeLine(`%s,"status":"scheduled","timestamp":%q,"description":%q}]}`, call, advanceTime(), toolDescription)
			writeLine(`%s,"status":"success","timestamp":%q,"result":%s,"resultDisplay":%s}]}`, call, advanceTime(), result, display)
			writeMessage("user", `"content":`+result)
		}
		writeResponse(70)
	}
	return out.Flush()
}

package claudecode

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/valyala/fastjson"

	"github.com/hookwake/hookwake/events/source"
)

// Claude Code moves a long tool output to projects/PROJECT/SESSION/tool-results/NAME, and leaves a notice as the result.
const outputsDirName = "tool-results"

var _ source.OutputSaver = Source{}

var outputNotice = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:<persisted-output>\n|Error: result \().*? saved to:? .*?/` + outputsDirName + `/(\w[\w.-]*\w)`)
})

// savedOutputPrefix begins the lines that hookwake adds to a transcript's in the log.
const savedOutputPrefix = `{"type":"hookwake-saved-output",`

type savedOutputLine struct {
	CallID string `json:"call"`
	Name   string `json:"name"` // of the file
	Text   string `json:"text"`
}

// FindSavedOutputs implements source.OutputSaver. A tool can print a notice too, so only the file's name is taken from
// it, and the directory is always the session's own.
func (Source) FindSavedOutputs(session, transcriptPath string, lines []byte) (outputs []source.SavedOutput) {
	projectDir, _, isSubagent := strings.Cut(transcriptPath, "/"+session+"/"+subagentsDirName+"/")
	if !isSubagent {
		projectDir = filepath.Dir(transcriptPath)
	}
	if !source.IsFileName(session) {
		return nil
	}
	for offset := 0; offset < len(lines); {
		index := bytes.Index(lines[offset:], []byte("-results/")) // a rare first byte makes the search fast
		if index < 0 {
			break
		}
		start := bytes.LastIndexByte(lines[:offset+index], '\n') + 1
		line, _, _ := bytes.Cut(lines[start:], []byte("\n"))
		offset = start + len(line)
		decodeValue(line, func(record *fastjson.Value) {
			for _, block := range record.GetArray("message", "content") {
				if match := outputNotice().FindStringSubmatch(joinContentText(block.Get("content"))); match != nil && hasString(block, "type", "tool_result") {
					path := filepath.Join(projectDir, session, outputsDirName, match[1])
					outputs = append(outputs, source.SavedOutput{LineOffset: start, CallID: copyString(block, "tool_use_id"), Path: path})
				}
			}
		})
	}
	return outputs
}

// EncodeSavedOutput implements source.OutputSaver.
func (Source) EncodeSavedOutput(output source.SavedOutput, text string) []byte {
	var object bytes.Buffer
	encoder := json.NewEncoder(&object)
	encoder.SetEscapeHTML(false) // masking expects a transcript's escapes
	_ = encoder.Encode(savedOutputLine{CallID: output.CallID, Name: filepath.Base(output.Path), Text: text})
	return append([]byte(savedOutputPrefix), object.Bytes()[1:]...)
}

func decodeSavedOutput(line []byte) (output savedOutputLine, isOutput bool) {
	if !bytes.HasPrefix(line, []byte(savedOutputPrefix)) {
		return output, false
	}
	fields := source.ParseJSON(line).Map()
	return savedOutputLine{CallID: fields["call"].Str, Name: fields["name"].Str, Text: fields["text"].Str}, true
}

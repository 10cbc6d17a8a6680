package gemini

import (
	"bytes"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/source"
)

var _ source.DocumentConverter = Source{}

// IsDocument implements source.DocumentConverter. Early releases rewrite one JSON document for each session.
func (Source) IsDocument(path string) bool {
	isSubagent := filepath.Base(filepath.Dir(filepath.Dir(path))) == chatsDirName
	return strings.HasSuffix(path, documentSuffix) && (isSubagent || strings.HasPrefix(filepath.Base(path), transcriptPrefix))
}

// ConvertDocument implements source.DocumentConverter. It writes what Gemini CLI does when it resumes a document: a
// header, and a line for each message. The resume key is the id of the last response, whose calls can still change.
func (Source) ConvertDocument(content []byte, resumeKey string) (lines []byte, nextKey string, err error) {
	var compacted bytes.Buffer
	if err := json.Compact(&compacted, bytes.TrimPrefix(content, []byte("\ufeff"))); err != nil {
		return nil, "", err
	}
	var header object
	var list gjson.Result
	for name, value := range source.ParseJSON(compacted.Bytes()).ForEach {
		if name.Str == "messages" {
			list = value
		} else {
			header.addRaw(name.Str, value.Raw)
		}
	}
	if !list.IsArray() {
		return nil, "", errors.New(`expected a Gemini CLI session with a "messages" array`)
	}
	messages := list.Array()
	start := max(0, slices.IndexFunc(messages, func(message gjson.Result) bool { return resumeKey != "" && message.Get("id").Str == resumeKey }))
	lines = append(lines, header.String()+"\n"...)
	for _, message := range messages[start:] {
		lines = append(append(lines, message.Raw...), '\n')
		if message.Get("type").Str == "gemini" {
			nextKey = strings.Clone(message.Get("id").Str)
		}
	}
	return lines, nextKey, nil
}

package score

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/events/transcript"
)

// FindInFile scores a transcript as the end of a turn would: its recent messages, and the activity of all of it.
// Secrets are masked. Lines that are not records are skipped, but a file without any record is an error.
func FindInFile(path string, settings events.TriageSettings) ([]events.Finding, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	adapter, err := registry.DetectTranscript(path)
	if err != nil {
		adapter = registry.Default() // a pipe cannot be read twice
	}
	lines, err := openLines(adapter, file)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	entries, isUnattended, err := readEntries(adapter.NewParser(nil), lines)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	messages := SelectRecent(ExtractMessages(entries), settings)
	for i := range messages {
		messages[i].Text = redact.Text(messages[i].Text)
		messages[i].Unattended = isUnattended[messages[i].EntryIndex]
	}
	findings := append([]events.Finding{}, Find(messages, settings)...)
	if summary, ok := SummarizeEntries(entries, settings); ok {
		findings = append(findings, summary)
	}
	return findings, nil
}

// openLines converts a transcript that is one document.
func openLines(adapter source.Source, file *os.File) (io.Reader, error) {
	converter, converts := adapter.(source.DocumentConverter)
	if !converts || !converter.IsDocument(file.Name()) {
		return file, nil
	}
	content, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	lines, _, err := converter.ConvertDocument(content, "")
	return bytes.NewReader(lines), err
}

// readEntries keeps only what triage needs, so that memory does not grow with tool output.
// isUnattended has an element for each entry.
func readEntries(parser source.Parser, file io.Reader) (entries []transcript.Entry, isUnattended []bool, err error) {
	const maxLineSize = 256 << 20
	lines := bufio.NewScanner(stripBOM(file))
	lines.Buffer(make([]byte, 64<<10), maxLineSize)
	seen := map[string]bool{} // a resumed session can repeat its records, and an update adds to one
	isBlank := true
	hasRecords := false
	for lines.Scan() {
		line := bytes.Clone(bytes.TrimSpace(lines.Bytes())) // a parser may keep parts of it
		isBlank = isBlank && len(line) == 0
		hasRecords = hasRecords || bytes.HasPrefix(line, []byte("{")) && bytes.Contains(line, []byte(`"type"`))
		record := parser.ParseLine(line)
		for i, e := range record.Entries {
			key := record.UUID + " " + cmp.Or(e.CallID, strconv.Itoa(i)) + string(e.Kind)
			if seen[key] && record.UUID != "" {
				continue
			}
			seen[key] = true
			if e.Kind == transcript.ToolResult || e.Kind == transcript.Injected {
				e.Text = ""
			}
			isUnattended = append(isUnattended, record.Attendance == events.Unattended)
			entries = append(entries, transcript.Entry{
				Kind: e.Kind, ToolClass: e.ToolClass, Failed: e.Failed, Agent: strings.Clone(e.Agent),
				Text: strings.Clone(e.Text), Tool: strings.Clone(e.Tool), CallID: strings.Clone(e.CallID),
			})
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, nil, errors.New("a line is longer than 256 MiB")
	case err != nil:
		return nil, nil, err
	case !isBlank && !hasRecords:
		return nil, nil, errors.New("not a transcript: no line is a JSON record")
	}
	return entries, isUnattended, nil
}

func stripBOM(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

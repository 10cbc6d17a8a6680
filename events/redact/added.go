package redact

import "bytes"

// AddsSecret reports whether masking changes a line of content that old lacks. The whole file is masked, because the
// lines around a value can be what makes it a secret.
func AddsSecret(old, content []byte) bool {
	oldLines := map[string]bool{}
	for line := range bytes.Lines(old) {
		oldLines[string(bytes.TrimSpace(line))] = true
	}
	masked := bytes.Split([]byte(Text(string(content))), []byte("\n"))
	for i, line := range bytes.Split(content, []byte("\n")) {
		if (i >= len(masked) || !bytes.Equal(line, masked[i])) && !oldLines[string(bytes.TrimSpace(line))] {
			return true
		}
	}
	return false
}

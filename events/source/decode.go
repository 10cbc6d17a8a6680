package source

import (
	"bytes"
	"os"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/plain"
)

// A value over these limits is corrupt, and would spoil every total.
const (
	maxTokenCount  = 1e11
	maxModelLength = 100
)

// ViewAsString does not copy data, which must not change while the result is in use.
func ViewAsString(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// ParseJSON does not copy data, which must not change while the result is in use.
func ParseJSON(data []byte) gjson.Result { return gjson.Parse(ViewAsString(data)) }

// TrimJSON returns JSON text without surrounding space and a byte order mark.
func TrimJSON(line []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))) }

// PathExists reports whether there is a file at path, following symbolic links.
func PathExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// ValidateTokenCount returns 0 for a number that is no valid count.
func ValidateTokenCount(number float64) int64 {
	if number >= 0 && number <= maxTokenCount {
		return int64(number)
	}
	return 0
}

// CopyModelName returns a name of bounded length that does not share memory with the line.
func CopyModelName(model string) string {
	return strings.Clone(plain.Truncate(model, maxModelLength, "…"))
}

// IsFileName reports whether name is one element of a path, and no option in a command.
func IsFileName(name string) bool {
	return name != "" && !strings.ContainsAny(name[:1], ".-") && !strings.ContainsAny(name, "/\x00")
}

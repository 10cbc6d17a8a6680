package transcript

import (
	"strconv"
	"strings"
)

// A call that writes several files has a call entry and a result entry for each file, so that each has its own path and
// diff. The entries of the first file have the call's id, and those of the others a part id.
const partSeparator = "#file"

// FormatPartID returns the CallID for the file of a call at index, which starts at 0.
func FormatPartID(callID string, index int) string {
	if index == 0 {
		return callID
	}
	return callID + partSeparator + strconv.Itoa(index)
}

// IsPart reports whether the entry is for a file after a call's first. It does not count as a call or a result.
func (e Entry) IsPart() bool { return strings.Contains(e.CallID, partSeparator) }

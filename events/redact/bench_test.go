package redact_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/events/redact"
)

// BenchmarkHistory masks the transcripts under the directory that HOOKWAKE_HISTORY names.
func BenchmarkHistory(b *testing.B) {
	root := os.Getenv("HOOKWAKE_HISTORY")
	if root == "" {
		b.Skip("HOOKWAKE_HISTORY is not set")
	}
	files, size := readJSON(b, root), 0
	for _, data := range files {
		size += len(data)
	}
	b.SetBytes(int64(size))
	for b.Loop() {
		for _, data := range files {
			redact.JSON(data)
		}
	}
}

// BenchmarkWorstCase repeats what makes a matcher read ahead. The rate should not depend on the size.
func BenchmarkWorstCase(b *testing.B) {
	for i, unit := range []string{
		"key", "token=", "password=(", `password="`, "password='a ", "sk-", "eyJ-", "://a:", " -p", "curl -u a", `\`, "Bearer ", "cookie:a=", "12345:", "DB_PASSWORD=a1b2 ",
		formatPEMBoundary("BEGIN", ""), formatPEMBoundary("END", ""), "Private-Lines:", "@tcp(", "mysql -p'", "secret=\n`",
		"echo a | ", "echo 'a ", "  data:\n", "  a: data:\n", `"data":{`, ".env:", "# ==> .env <==\n", ".env\n1:a=", "set password to ", "--value ", "8Q~", "<token> ",
	} {
		for _, size := range []int{1 << 17, 1 << 20} {
			prefix := "password="
			if unit == "sk-" || unit == "eyJ-" {
				prefix = "" // as a password, it would be masked in one step
			}
			data := []byte(prefix + strings.Repeat(unit, size/len(unit)))
			b.Run(fmt.Sprintf("%d/%dKB", i, size>>10), func(b *testing.B) {
				b.SetBytes(int64(len(data)))
				for b.Loop() {
					redact.JSON(data)
				}
			})
		}
	}
}

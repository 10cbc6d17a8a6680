package redact_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/events/redact"
)

func maskedLines(lines []string) []string {
	masked := slices.Clone(lines)
	for i := 1; i < len(masked)-1; i++ {
		masked[i] = mark("private-key")
	}
	return masked
}

func decorated(format string) func([]string) string {
	return func(lines []string) string {
		var text strings.Builder
		for i, line := range lines {
			text.WriteString(strings.NewReplacer("N", fmt.Sprint(i+8), "L", line).Replace(format))
		}
		return text.String()
	}
}

func TestPrivateKeys(t *testing.T) {
	layouts := []func([]string) string{
		decorated("L\n"), decorated("L\r\n"), decorated("     N→L\n"), decorated("     N\tL\n"), decorated("+L\n"), decorated("-L\n"),
		decorated("    L\n"), decorated("# L\n"), decorated("L "), decorated(`L\n`), decorated("\t\"L\\n\" +\n"), decorated("certs/server.pem:N:L\n"),
	}
	parts := map[string][2]int{"whole": {0, 8}, "no end": {0, 4}, "no footer": {0, 7}, "no start": {3, 8}}
	for round := range 30 {
		m := newGenerator(fmt.Sprint(round))
		lines := m.keyLines([]string{"", "RSA ", "EC ", "OPENSSH "}[round%4], []int{64, 70, 76}[round%3], 4+4*m.IntN(15))
		for i, layout := range layouts {
			for name, part := range parts {
				if named := i == len(layouts)-1; named && name != "whole" && name != "no end" {
					continue
				}
				check(t, layout(lines[part[0]:part[1]]), layout(maskedLines(lines)[part[0]:part[1]]))
			}
		}
		if t.Failed() {
			return
		}
	}
}

func TestPrivateKeyInAPatch(t *testing.T) {
	lines := newGenerator("patch").keyLines("", 64, 8)
	patch := func(lines []string) string {
		array, _ := json.Marshal(strings.Fields(strings.ReplaceAll(decorated("+L\n")(lines), " ", "_")))
		return `{"lines":` + strings.ReplaceAll(string(array), "_", " ") + `,"signature":"` + newGenerator("").of(base62, 64) + `"}`
	}
	for _, n := range []int{1, 4, len(lines)} {
		if got, expected := string(redact.JSON([]byte(patch(lines[:n])))), patch(maskedLines(lines)[:n]); got != expected {
			t.Errorf("\n got %s\nwant %s", got, expected)
		}
	}
}

func TestUnusualPrivateKeys(t *testing.T) {
	m := newGenerator("unusual")
	line, begin, end := m.of(base62, 64), formatPEMBoundary("BEGIN", "RSA "), formatPEMBoundary("END", "RSA ")
	for _, pattern := range []string{
		begin + "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A1B2C3D4E5F60718293A4B5C6D7E8F9\n\n«" + line + "»\n" + end,
		begin + "«" + m.of(base62, 1600) + "»" + end,
		begin + "\n«" + line + "»\n«" + line[:21] + "»... [12 lines truncated]",
		begin + "\n«" + line + "»\n«Zq8»",
		begin + "\n«" + line + "»\nThat is the start of it.",
		`PRIVATE_KEY="` + begin + `\n«` + line + `»\n` + end + `\n"`,
		strings.Replace(formatPEMBoundary("BEGIN", "PGP "), "KEY", "KEY BLOCK", 1) + "\nVersion: 2\n\n«" + line + "»\n«=Ab3d»\n-----END PGP",
		"Private-Lines: 1\n«" + line + "»\nComment: mine",
	} {
		text, expected := m.fill(pattern, "private-key")
		check(t, text, expected)
	}
}

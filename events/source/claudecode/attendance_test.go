package claudecode

import (
	"testing"

	"github.com/hookwake/hookwake/events"
)

func TestReadEnvironment_Attendance(t *testing.T) {
	for _, test := range []struct {
		attended, entrypoint string
		expected             events.Attendance
	}{
		{"1", "cli", events.Attended},
		{"0", "sdk-cli", events.Unattended},
		{"0", "cli", events.Unattended},
		{"", "claude-vscode", events.Attended},
		{"", "sdk-py", events.Unattended},
		{"", "new-program", events.AttendanceUnknown},
		{"", "", events.AttendanceUnknown},
	} {
		env := map[string]string{"CLAUDE_CODE_SESSION_ATTENDED": test.attended, "CLAUDE_CODE_ENTRYPOINT": test.entrypoint}
		actual := Source{}.ReadEnvironment(func(name string) string { return env[name] }).Attendance
		if actual != test.expected {
			t.Errorf("attendance for %v = %q, expected %q", env, actual, test.expected)
		}
	}
}

func TestParseLine_Attendance(t *testing.T) {
	for line, expected := range map[string]events.Attendance{
		`{"type":"user","entrypoint":"cli"}`:     events.Attended,
		`{"type":"user","entrypoint":"sdk-cli"}`: events.Unattended,
		`{"type":"user"}`:                        events.AttendanceUnknown,
	} {
		actual := parseLine([]byte(line)).Attendance
		if actual != expected {
			t.Errorf("attendance for %s = %q, expected %q", line, actual, expected)
		}
	}
}

package config

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

func writeConfig(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "config.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

const sampleConfig = "[telegram]\ntoken = \"1:abc\" # mine\nchat_id = -100\n\n[guard]\noff = [\"env-file\"]\n\n[cleanup]\nretention = \"90d\"\n\n" +
	"[projects.\"/home/dev/shop/\"]\nactions = [\"commit\"]\n"

func TestLoad_IgnoresBOMLineEndingsAndWhitespace(t *testing.T) {
	expected, err := Load(writeConfig(t, sampleConfig), Env{})
	if err != nil || len(expected.Warnings) > 0 || expected.Cleanup.Retention.Duration != 90*24*time.Hour || expected.LookupProject("/home/dev/shop").Actions[0] != "commit" ||
		expected.Guard.Off[0] != "env-file" || expected.Alerts.MinDuration.Duration != time.Minute {
		t.Fatalf("got %+v, %v", expected, err)
	}
	for _, text := range []string{"\ufeff" + sampleConfig, strings.ReplaceAll(sampleConfig, "\n", "\r\n"), strings.ReplaceAll(sampleConfig, "\n", " \t\n\t"), strings.TrimSpace(sampleConfig)} {
		if got, err := Load(writeConfig(t, text), Env{}); err != nil || !reflect.DeepEqual(got, expected) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestLoad_DescribesInvalidSettings(t *testing.T) {
	for text, expected := range map[string]string{
		"[alerts]\nmin_duration = \"soon\"":           `"soon" is not a duration`,
		"[alerts]\nmin_duration = 60":                 `line 2: alerts.min_duration: "60" is not a duration`,
		"\n[telegram]\nchat_id = \"me\"":              "line 3: telegram.chat_id: cannot decode TOML string as int64",
		"[telegram]\ntoken = 7000000001:AAnot-quoted": "line 2",
		"[projects.shop]":                             "absolute path",
		"[projects.'/a']\nactions = [\"push\"]":       "push",
		"[daemon]\nworkers = [\"tirage\"]":            "tirage",
		"[nats]\nreplicas = 3":                        "cluster",
		"\xff\xfe[\x00a\x00]\x00":                     "line 1",
	} {
		if _, err := Load(writeConfig(t, text), Env{}); err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "not-quoted") {
			t.Errorf("%q: got %v, expected %q", text, err, expected)
		}
	}
}

func TestSet_PreservesRestOfFile(t *testing.T) {
	for before, expected := range map[string]string{
		"":                                    "[nats]\nurl = 'u'\n",
		"\ufeff[alerts]\r\nneeds_you = false": "\ufeff[alerts]\r\nneeds_you = false\r\n\r\n[nats]\r\nurl = 'u'\r\n",
		"[webhook]\nurl = \"w\"\n[ nats ]":    "[webhook]\nurl = \"w\"\n[ nats ]\nurl = 'u'",
		"[nats]\n  url = \"\"\"\nold\"\"\" # c\n": "[nats]\n  url = 'u' # c\n",
	} {
		path := writeConfig(t, before)
		err := WriteSettings(path, "nats", Setting{"url", "u"})
		if got, _ := os.ReadFile(path); err != nil || string(got) != expected {
			t.Errorf("%q became %q, %v", before, got, err)
		}
	}
}

func TestSet_MakesSymlinkTargetPrivate(t *testing.T) {
	dotfile := writeConfig(t, "# mine\n")
	link := filepath.Join(t.TempDir(), "config.toml")
	if err := errors.Join(os.Chmod(dotfile, 0o644), os.Symlink(dotfile, link), WriteSettings(link, "telegram", Setting{"token", "t"})); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(dotfile); err != nil || info.Mode().Perm() != 0o600 || info.Size() <= int64(len("# mine\n")) {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestLoad_WarnsOfInvalidWebhookURLWithoutQuotingIt(t *testing.T) {
	for address, usable := range map[string]bool{
		"https://chat.example/key-word": true, " HTTPS://chat.example/key-word ": true,
		"chat.example/key-word": false, "https:///key-word": false, "https://chat.example:port/key-word": false,
	} {
		c, err := Load(writeConfig(t, "[webhook]\nurl = '"+address+"'"), Env{})
		warnings := strings.Join(c.Warnings, "\n")
		if err != nil || strings.Contains(warnings, "[webhook] url") == usable || strings.Contains(warnings, "key-word") {
			t.Errorf("%q: got %q, %v", address, warnings, err)
		}
	}
}

package guard_test

import (
	"testing"

	"github.com/hookwake/hookwake/hooks/guard"
)

func TestIsSecretFile(t *testing.T) {
	project := t.TempDir()
	for name, expected := range map[string]bool{
		".env":                       true,
		project + "/api/.env.local":  true,
		"keys/id_ed25519":            true,
		"/home/dev/.aws/credentials": true,
		".env.example":               false,
		"keys/id_ed25519.pub":        false,
		"main.go":                    false,
	} {
		if got := guard.IsSecretFile(name, project, "/home/dev"); got != expected {
			t.Errorf("IsSecretFile(%q) = %v, expected %v", name, got, expected)
		}
	}
}

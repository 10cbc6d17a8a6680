package compose

import (
	"bytes"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hookwake/hookwake/cmd/internal/home"
)

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func readFile(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

func TestUnpackDirectory_ChangesNothingUnlessArchiveIsIntact(t *testing.T) {
	for directory, keepsOld := range map[Directory]bool{LogDirectory: false, ArchiveDirectory: true} {
		source, target := home.Dir(t.TempDir()), home.Dir(t.TempDir())
		content := rand.Text()
		name := string(directory)
		writeFile(t, source.Path(name, "deep", "new"), content)
		writeFile(t, target.Path(name, "old"), "old")
		var packed bytes.Buffer
		if err := PackDirectory(source, directory, &packed); err != nil {
			t.Fatal(err)
		}
		intact := packed.Bytes()
		flipped := slices.Clone(intact)
		flipped[len(flipped)-6] ^= 1
		for _, corrupt := range [][]byte{nil, intact[:len(intact)/2], intact[:len(intact)-1], flipped} {
			err := UnpackDirectory(target, directory, bytes.NewReader(corrupt))
			if err == nil || readFile(target.Path(name, "old")) != "old" || pathExists(target.Path(name, "deep")) || pathExists(target.Path(name+incomingSuffix)) {
				t.Errorf("%s: %d corrupt bytes of %d: error = %v, expected an error and an unchanged home", directory, len(corrupt), len(intact), err)
			}
		}
		if err := UnpackDirectory(target, directory, &packed); err != nil || readFile(target.Path(name, "deep", "new")) != content || pathExists(target.Path(name, "old")) != keepsOld {
			t.Errorf("%s was not extracted correctly: %v", directory, err)
		}
	}
}

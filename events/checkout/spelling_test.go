package checkout

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestResolveSpelling_UsesListedNames(t *testing.T) {
	root := ResolvePath(t.TempDir())
	shop := filepath.Join(root, "Shop")
	if err := errors.Join(os.Mkdir(filepath.Join(root, "Other"), 0o700), os.Mkdir(shop, 0o700), os.Symlink("Shop", filepath.Join(root, "link"))); err != nil {
		t.Fatal(err)
	}
	if actual := ResolveSpelling(filepath.Join(root, "link", "missing")); actual != filepath.Join(shop, "missing") {
		t.Errorf("ResolveSpelling = %s", actual)
	}
	// A file system that ignores letter case returns this for "shop".
	info, _ := os.Lstat(shop)
	if actual := findListedName(root, "shop", info); actual != "Shop" {
		t.Errorf("findListedName = %s", actual)
	}
	if !IsSameDir(shop, filepath.Join(root, "link")) || IsSameDir(shop, filepath.Join(root, "Other")) || !IsSameDir("/missing/", "/missing") {
		t.Error("IsSameDir does not compare as the file system does")
	}
}

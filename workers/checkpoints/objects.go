package checkpoints

import (
	"context"
	"os"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/workers/internal/git"
)

// writeObject stores content under its hash. It does not sync, because loadContents verifies what it reads.
func (t treeStore) writeObject(hash string, content []byte) error {
	path := t.path("objects", hash)
	if info, err := os.Stat(path); err == nil && info.Size() == int64(len(content)) {
		return nil
	}
	if err := os.MkdirAll(t.path("objects"), 0o700); err != nil {
		return err
	}
	return replaceUnsynced(path, content)
}

// contentSet holds file contents by their hash.
type contentSet map[string][]byte

// loadContents reads the versions of changes from the store or, failing that, from the repository at top.
func (t treeStore) loadContents(ctx context.Context, top string, changes []change) contentSet {
	contents := contentSet{}
	var blobIDs []string
	for _, c := range changes {
		for _, v := range []version{c.Before, c.After} {
			if _, loaded := contents[v.Hash]; loaded || v.Hash == "" {
				continue
			}
			if content, err := os.ReadFile(t.path("objects", v.Hash)); err == nil && events.ContentHash(content) == v.Hash {
				contents[v.Hash] = content
			} else {
				blobIDs = append(blobIDs, v.Blob)
			}
		}
	}
	// If the repository is gone, its versions are reported as missing one by one.
	_ = git.OpenReadOnly(top).ReadBlobs(ctx, blobIDs, func(_ string, content []byte) { contents[events.ContentHash(content)] = content })
	return contents
}

// getContent returns the content of v, or the reason why it is not available.
func (s contentSet) getContent(v version) (content []byte, missingReason string) {
	content, isLoaded := s[v.Hash]
	switch {
	case isLoaded, !v.isFile() && v.Omitted == "":
		return content, ""
	case v.Omitted != "":
		return nil, v.Omitted
	}
	return nil, omittedPruned
}

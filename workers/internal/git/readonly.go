package git

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// blobsPerCommand bounds the memory that ReadBlobs uses.
const blobsPerCommand = 500

// OpenReadOnly returns the repository whose work tree is at top, for queries only. It starts no process, and its
// commands do not fetch the objects that a partial clone lacks.
func OpenReadOnly(top string) *Repo { return &Repo{top: top, isReadOnly: true} }

// ReadHeadCommit returns the id of HEAD's commit, or "" on a branch without commits.
func (r *Repo) ReadHeadCommit(ctx context.Context) (string, error) {
	return r.readOptionalOutput(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
}

// ListIgnored returns the untracked paths that an ignore rule matches. A directory stands for everything in it. Unlike
// `git status`, this reads no file content, and so runs no filter.
func (r *Repo) ListIgnored(ctx context.Context) (map[string]bool, error) {
	output, err := r.runGit(ctx, invocation{args: []string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"}})
	ignored := map[string]bool{}
	for _, name := range splitNUL(output) {
		name = strings.TrimSuffix(name, "/")
		ignored[name] = true
		// Git also lists a directory that no rule matches if all its files are ignored, and then lists those files.
		delete(ignored, path.Dir(name))
	}
	return ignored, err
}

// ListModified returns the paths that differ from HEAD or are untracked. It runs the repository's filters.
func (r *Repo) ListModified(ctx context.Context) (paths []string, err error) {
	output, err := r.runGit(ctx, invocation{args: []string{"status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules"}})
	for _, record := range splitNUL(output) {
		paths = append(paths, record[len("XY "):])
	}
	return paths, err
}

// ReadBlobs passes the content of each blob that the repository has to handleBlob. It skips empty and repeated ids.
func (r *Repo) ReadBlobs(ctx context.Context, ids []string, handleBlob func(id string, content []byte)) error {
	ids = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(ids))), func(id string) bool { return id == "" })
	for batch := range slices.Chunk(ids, blobsPerCommand) {
		output, err := r.runGit(ctx, invocation{args: []string{"cat-file", "--batch"}, stdin: strings.Join(batch, "\n") + "\n"})
		if err != nil {
			return err
		}
		for _, id := range batch {
			var header []byte
			header, output, _ = bytes.Cut(output, []byte("\n"))
			size, err := strconv.Atoi(string(header[bytes.LastIndexByte(header, ' ')+1:]))
			if err == nil && size < len(output) {
				handleBlob(id, output[:size])
				output = output[size+1:]
			}
		}
	}
	return nil
}

// ComputeBlobID returns the id of content, without any conversion, in the object format of otherID.
func ComputeBlobID(content []byte, otherID string) string {
	hash := sha1.New()
	if len(otherID) == hex.EncodedLen(sha256.Size) {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "blob %d\x00", len(content))
	hash.Write(content)
	return hex.EncodeToString(hash.Sum(nil))
}

package git

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/events"
)

// Entry is a file in a commit or in the index. The zero value means that it is not there.
type Entry struct {
	Mode string `json:"mode,omitempty"`
	ID   string `json:"id,omitempty"`
}

// Entries maps paths to files.
type Entries map[string]Entry

// ReadTree lists the files of the commit or tree id. An empty id has none.
func (r *Repo) ReadTree(ctx context.Context, id string) (Entries, error) {
	entries := Entries{}
	if id == "" {
		return entries, nil
	}
	output, err := r.runGit(ctx, invocation{args: []string{"ls-tree", "-r", "-z", id}})
	if err != nil {
		return nil, err
	}
	for _, record := range splitNUL(output) {
		metadata, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(metadata)
		entries[path] = Entry{fields[0], fields[2]}
	}
	return entries, nil
}

// Index is what the user has staged.
type Index struct {
	Entries      Entries
	Hidden       map[string]bool // marked assume-unchanged or skip-worktree
	HasConflicts bool
}

// ReadIndex reads the user's index, and never writes it.
func (r *Repo) ReadIndex(ctx context.Context) (Index, error) {
	output, err := r.runGit(ctx, invocation{args: []string{"ls-files", "--stage", "-v", "-z"}})
	if err != nil {
		return Index{}, err
	}
	index := Index{Entries: Entries{}, Hidden: map[string]bool{}}
	for _, record := range splitNUL(output) {
		metadata, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(metadata)
		index.Entries[path] = Entry{fields[1], fields[2]}
		index.HasConflicts = index.HasConflicts || fields[3] != "0"
		if fields[0] != "H" {
			index.Hidden[path] = true
		}
	}
	return index, nil
}

// FindIgnored returns the paths that an ignore rule matches.
func (r *Repo) FindIgnored(ctx context.Context, paths []string) (map[string]bool, error) {
	var literalPaths []string
	for _, path := range paths {
		literalPaths = append(literalPaths, "./"+path) // a leading colon would be pathspec magic
	}
	output, err := r.runGit(ctx, invocation{args: []string{"check-ignore", "--no-index", "--stdin", "-z"}, stdin: joinNUL(literalPaths)})
	if err != nil && getExitCode(err) != 1 {
		return nil, err
	}
	ignored := map[string]bool{}
	for _, path := range splitNUL(output) {
		ignored[strings.TrimPrefix(path, "./")] = true
	}
	return ignored, nil
}

// BlobCache compares stored blobs with their work tree form, after line-ending conversion and filters.
type BlobCache struct {
	repo         *Repo
	content      map[string][]byte
	convertsCRLF map[string]bool // by path: git converts CRLF to LF when it stores the file
	hasFilter    map[string]bool // by path: git converts it in some other way
}

// LoadBlobs reads the attributes of paths, and their blobs in each of trees.
func (r *Repo) LoadBlobs(ctx context.Context, paths []string, trees ...Entries) (*BlobCache, error) {
	b := &BlobCache{repo: r, content: map[string][]byte{}, convertsCRLF: map[string]bool{}, hasFilter: map[string]bool{}}
	autocrlf, err := r.readOptionalOutput(ctx, "config", "--type=bool-or-str", "core.autocrlf")
	if err != nil {
		return nil, err
	}
	output, err := r.runGit(ctx, invocation{
		args: []string{"check-attr", "--stdin", "-z", "eol", "text", "filter", "ident", "working-tree-encoding"}, stdin: joinNUL(paths),
	})
	if err != nil {
		return nil, err
	}
	for row := range slices.Chunk(strings.Split(string(output), "\x00"), 3) {
		if len(row) < 3 {
			break
		}
		path := row[0]
		isSet := row[2] != "unspecified" && row[2] != "unset"
		switch row[1] {
		case "eol":
			b.convertsCRLF[path] = isSet || autocrlf == "true" || autocrlf == "input"
		case "text":
			b.convertsCRLF[path] = isSet || b.convertsCRLF[path] && row[2] != "unset"
		default:
			b.hasFilter[path] = b.hasFilter[path] || isSet
		}
	}
	var ids []string
	for _, tree := range trees {
		for _, path := range paths {
			ids = append(ids, tree[path].ID)
		}
	}
	return b, b.loadBlobs(ctx, ids...)
}

func (b *BlobCache) loadBlobs(ctx context.Context, ids ...string) error {
	isLoaded := func(id string) bool { return id == "" || b.content[id] != nil }
	ids = slices.DeleteFunc(ids, isLoaded)
	if err := b.repo.ReadBlobs(ctx, ids, func(id string, content []byte) { b.content[id] = content }); err != nil {
		return err
	}
	if missing := slices.DeleteFunc(ids, isLoaded); len(missing) > 0 {
		return fmt.Errorf("git cannot read the object %s", missing[0])
	}
	return nil
}

// StoredContent returns an entry's content as the repository has it.
func (b *BlobCache) StoredContent(entry Entry) []byte { return b.content[entry.ID] }

// ComputeHashes returns the events.ContentHash of each form that an unmodified entry can have in the work tree.
func (b *BlobCache) ComputeHashes(ctx context.Context, path string, entry Entry) ([]string, error) {
	if entry.ID == "" {
		return []string{events.AbsentHash}, nil
	}
	if err := b.loadBlobs(ctx, entry.ID); err != nil {
		return nil, err
	}
	stored := b.content[entry.ID]
	hashes := []string{events.ContentHash(stored)}
	if b.convertsCRLF[path] {
		hashes = append(hashes, events.ContentHash(bytes.ReplaceAll(stored, []byte("\n"), []byte("\r\n"))))
	}
	if b.hasFilter[path] {
		output, err := b.repo.runGit(ctx, invocation{args: []string{"cat-file", "--filters", "--path=" + path, entry.ID}})
		if err != nil {
			return nil, err
		}
		hashes = append(hashes, events.ContentHash(output))
	}
	return hashes, nil
}

package conversation

import "slices"

// buildPath returns the records that make up the conversation at leaf, in the order in which they are sent.
// It takes none from the index before on. If replies is not 0, it goes back only about that many replies.
func (t *Thread) buildPath(leaf *record, before, replies int) []*record {
	var path []*record
	kept, walked := map[*record]bool{}, map[string]bool{}
	keep := func(records ...*record) {
		for _, r := range records {
			if r != nil && r.index < before && !kept[r] {
				kept[r] = true
				path = append(path, r)
			}
		}
	}
	var root *record
	for r := leaf; r != nil && (replies == 0 || len(walked) <= replies); r = r.parent {
		keep(r)
		root = r
		if r.kind == assistant && !r.isSynthetic() {
			walked[r.replyID] = true
		}
	}

	// Parallel calls branch, so the walk misses some calls, results and their attachments.
	expanded := map[string]bool{}
	for i, onChain := 0, len(path); i < len(path); i++ {
		r := path[i]
		if r.kind == assistant && !expanded[r.replyID] {
			expanded[r.replyID] = true
			keep(t.replies[r.replyID]...)
		}
		for _, call := range r.callIDs {
			keep(t.results[call])
			keep(t.mentions[call]...)
		}
		for _, child := range r.children {
			if child.kind == attachment && (len(r.resultIDs) > 0 || i >= onChain) {
				keep(child)
			}
		}
	}
	slices.SortFunc(path, compareIndexes)

	if root != nil && root.kind == boundary {
		anchor, preserved := t.listPreserved(root)
		preserved = slices.DeleteFunc(preserved, func(r *record) bool { return kept[r] })
		path = slices.Insert(path, slices.Index(path, anchor)+1, preserved...)
	}
	return path
}

// listPreserved returns the earlier records that a compaction kept, and the record that they follow.
func (t *Thread) listPreserved(boundary *record) (anchor *record, records []*record) {
	list := boundary.members["compactMetadata"].Get("preservedMessages")
	for _, uuid := range list.Get("uuids").Array() {
		if r := t.byUUID[uuid.Str]; r != nil {
			records = append(records, r)
		}
	}
	return t.byUUID[list.Get("anchorUuid").Str], records
}

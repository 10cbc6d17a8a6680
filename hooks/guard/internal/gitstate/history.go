package gitstate

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

type commit struct {
	id, tree string
	parents  []string
	author   string // with the author date, which a rebase or an amend keeps
	unixTime int64  // the commit date
}

// readCommit follows annotated tags, and returns nil if id is not a readable commit.
func (r *Repository) readCommit(id string) *commit {
	if cached, found := r.commits[id]; found {
		return cached
	}
	r.commits[id] = nil
	stored, ok := r.objects.readObject(id)
	if !ok || stored.kind != "commit" && stored.kind != "tag" {
		return nil
	}
	parsed := &commit{id: id}
	headers, _, _ := strings.Cut(string(stored.data), "\n\n")
	for line := range strings.SplitSeq(headers, "\n") {
		switch name, value, _ := strings.Cut(line, " "); name {
		case "object":
			r.commits[id] = r.readCommit(value)
			return r.commits[id]
		case "tree":
			parsed.tree = value
		case "parent":
			parsed.parents = append(parsed.parents, value)
		case "author":
			parsed.author = value
		case "committer":
			date, _, _ := strings.Cut(strings.TrimSpace(value[strings.LastIndexByte(value, '>')+1:]), " ")
			parsed.unixTime, _ = strconv.ParseInt(date, 10, 64) // an invalid date only ends a search early
		}
	}
	r.commits[id] = parsed
	return parsed
}

// ResolveCommit returns the id of the commit that revision names, or "". It knows refs and object ids, followed by
// any ~N and ^.
func (r *Repository) ResolveCommit(revision string) string {
	name, suffix := revision, ""
	if i := strings.IndexAny(revision, "~^"); i >= 0 {
		name, suffix = revision[:i], revision[i:]
	}
	current := r.readCommit(cmp.Or(r.resolveRef(name), r.objects.expandID(name)))
	for current != nil && suffix != "" {
		rest := strings.TrimLeft(suffix[1:], "0123456789")
		digits := suffix[1 : len(suffix)-len(rest)]
		count, err := strconv.Atoi(cmp.Or(digits, "1"))
		if err != nil || suffix[0] != '~' && (suffix[0] != '^' || digits != "") {
			return ""
		}
		for ; current != nil && count > 0; count-- {
			if len(current.parents) == 0 {
				return ""
			}
			current = r.readCommit(current.parents[0])
		}
		suffix = rest
	}
	if current == nil {
		return ""
	}
	return current.id
}

// isReachable reports whether the commit called id is one of tips or an ancestor of one. The first tips are searched first.
func (r *Repository) isReachable(id string, tips []string) bool {
	target := r.readCommit(id)
	if target == nil || slices.Contains(tips, id) {
		return target != nil
	}
	visited := map[string]bool{}
	pending := slices.Clone(tips)
	slices.Reverse(pending)
	for len(pending) > 0 {
		current := r.readCommit(pending[len(pending)-1])
		pending = pending[:len(pending)-1]
		if current == nil || visited[current.id] || current.unixTime < target.unixTime {
			continue
		}
		if current == target || slices.Contains(current.parents, id) {
			return true
		}
		visited[current.id] = true
		pending = append(pending, current.parents...)
	}
	return false
}

// listDivergence returns the commits that only the history of left has, and those that only the history of right has.
func (r *Repository) listDivergence(left, right string) (leftOnly, rightOnly []*commit, ok bool) {
	const leftSide, rightSide, bothSides = 1, 2, 3
	sides := map[*commit]int{}
	var pending []*commit
	mark := func(id string, side int) bool {
		current := r.readCommit(id)
		if current != nil && sides[current]|side != sides[current] {
			sides[current] |= side
			pending = append(pending, current)
		}
		return current != nil
	}
	ok = mark(left, leftSide) && mark(right, rightSide)
	// A common commit can still be a descendant of one that was visited from one side, unless it is older.
	oldestVisited := int64(math.MaxInt64)
	for ok && slices.ContainsFunc(pending, func(c *commit) bool { return sides[c] != bothSides || c.unixTime >= oldestVisited }) {
		newest := slices.MaxFunc(pending, func(a, b *commit) int { return cmp.Compare(a.unixTime, b.unixTime) })
		pending = slices.DeleteFunc(pending, func(c *commit) bool { return c == newest })
		if sides[newest] != bothSides {
			oldestVisited = min(oldestVisited, newest.unixTime)
		}
		for _, parent := range newest.parents {
			ok = ok && mark(parent, sides[newest])
		}
	}
	for current, side := range sides {
		switch side {
		case leftSide:
			leftOnly = append(leftOnly, current)
		case rightSide:
			rightOnly = append(rightOnly, current)
		}
	}
	return leftOnly, rightOnly, ok
}

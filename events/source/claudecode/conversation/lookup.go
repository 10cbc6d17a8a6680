package conversation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/message"
	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/events/transcript/replay"
)

// slot is one position in a request's list of hashes. Requests share the slots that they have in common.
type slot struct {
	previous *slot
	hash     string
	source   *messageSource // nil if nothing could stand for it
	// These count this slot and all before it.
	length, masked, unverified int
}

// messageSource is the message that stands for a hash: whole, or as the records whose contents make it.
type messageSource struct {
	status  replay.Status
	role    message.Role
	whole   string
	records []*record
	// lacksMedia is set if whole has a digest in place of an image's or a document's data.
	lacksMedia bool
}

func (s *messageSource) buildMessage() (m message.Message, err error) {
	if s.whole != "" {
		err = m.UnmarshalJSON([]byte(s.whole))
		return m, err
	}
	m.Role = s.role
	for _, r := range s.records {
		m.Content = append(m.Content, replay.ParseBlocks(r.content)...)
	}
	return m, nil
}

// compareWithHash compares a whole message with the hash that it stands for.
func (t *Thread) compareWithHash(whole, hash string) *messageSource {
	s := &messageSource{status: replay.Reconstructed, role: message.Role(gjson.Get(whole, "role").Str), whole: whole}
	matches := hashMessage(whole) == hash
	if lacksMedia(gjson.Get(whole, "content")) {
		s.whole = t.restoreMedia(whole)
		s.lacksMedia = lacksMedia(gjson.Get(s.whole, "content"))
		matches = matches || hashMessage(s.whole) == hash
	}
	switch {
	case s.lacksMedia:
	case matches:
		s.status = replay.Exact
	case strings.Contains(whole, redact.Mark):
		s.status = replay.Masked
	}
	return s
}

func (t *Thread) lookUpByHash(r *request) (replay.Context, bool) {
	t.resolve()
	if r.last == nil {
		return replay.Context{}, false
	}
	c := replay.Context{Messages: make([]message.Message, r.last.length)}
	for s := r.last; s != nil; s = s.previous {
		if s.source == nil {
			return replay.Context{}, false
		}
		decoded, err := s.source.buildMessage()
		if err != nil {
			return replay.Context{}, false
		}
		c.Messages[s.length-1] = decoded
		if s.source.lacksMedia {
			c.Notes = append(c.Notes, fmt.Sprintf("Message %d has a sha256 digest in place of data that the transcript lacks.", s.length))
		}
	}
	check := r.buildCheck()
	c.Method = fmt.Sprintf("Looked up by the hashes that the client recorded for request %d: %d of %s exact",
		r.Number, check.Messages-check.Masked-check.Reconstructed, formatCount(check.Messages, "message"))
	if check.Masked > 0 {
		c.Method += fmt.Sprintf(", %d %s", check.Masked, replay.Masked)
	}
	if check.Reconstructed > 0 {
		c.Method += fmt.Sprintf(", %d %s", check.Reconstructed, replay.Reconstructed)
	}
	c.Method += "."
	return c, true
}

func (t *Thread) resolveHashes() {
	var slots []*slot
	ends := map[string]*slot{}
	tails := map[*request][]*slot{}
	for _, r := range t.requests {
		keep := int(r.members["keep"].Int())
		end := ends[r.members["base"].Str]
		for end != nil && end.length > keep {
			end = end.previous
		}
		if keep > 0 && (end == nil || end.length < keep) {
			continue // its base is lost
		}
		for i, hash := range r.members["tail"].Array() {
			end = &slot{previous: end, hash: hash.Str, length: max(keep, 0) + i + 1}
			slots = append(slots, end)
			tails[r] = append(tails[r], end)
		}
		r.last = end
		ends[r.members["id"].Str] = end
	}
	if len(slots) == 0 {
		return
	}
	table := t.buildHashTable()
	for _, replied := range []bool{true, false} { // first those whose position is certain
		for _, r := range t.requests {
			if r.replied == replied {
				t.fillGaps(r, tails[r], table)
			}
		}
	}
	for _, s := range slots {
		if s.previous != nil {
			s.masked = s.previous.masked
			s.unverified = s.previous.unverified
		}
		s.source = table[s.hash]
		switch {
		case s.source == nil || s.source.status == replay.Reconstructed:
			s.unverified++
		case s.source.status == replay.Masked:
			s.masked++
		}
	}
}

// buildHashTable holds every message that the client can have sent unaltered, and the blobs of those that it altered.
func (t *Thread) buildHashTable() map[string]*messageSource {
	table := map[string]*messageSource{}
	for hash, whole := range t.blobs {
		if whole != "" {
			table[hash] = t.compareWithHash(whole, hash)
		}
	}
	type group struct {
		runningHash
		records []*record
	}
	grow := func(g *group, role message.Role, r *record) {
		g.addContent(r.content)
		g.records = append(g.records, r)
		table[g.computeHash(role)] = &messageSource{status: replay.Exact, role: role, records: g.records}
	}
	groups := map[string]*group{} // by message id; the current run of user records has none
	for _, r := range t.records {
		role := message.RoleUser
		if r.kind == assistant {
			role = message.RoleAssistant
			delete(groups, "")
		} else if r.kind != user || lacksMedia(r.content) {
			continue
		}
		if groups[r.replyID] == nil {
			groups[r.replyID] = &group{}
		} else {
			grow(&group{}, role, r)
		}
		grow(groups[r.replyID], role, r)
	}
	return table
}

// fillGaps finds messages for the hashes of a request's tail that nothing matches, as happens once a record
// is masked. It reconstructs just the end of the conversation, and lines the two lists up from the back.
func (t *Thread) fillGaps(r *request, tail []*slot, table map[string]*messageSource) {
	first := slices.IndexFunc(tail, func(s *slot) bool { return table[s.hash] == nil })
	if first < 0 {
		return
	}
	tail = tail[first:]
	const spare = 3 // replies, for those that are not sent
	rebuilt, _ := repairMessages(assembleMessages(t.buildPath(r.leaf, r.before, len(tail)/2+spare), r.target, ""))
	next := len(rebuilt) - 1
	for _, s := range slices.Backward(tail) {
		known := table[s.hash]
		for known != nil && next >= 0 && rankRole(rebuilt[next].Role) < rankRole(known.role) {
			next-- // the client sent no such message
		}
		if next < 0 {
			return
		}
		if known == nil {
			whole, err := rebuilt[next].MarshalJSON()
			if err != nil {
				return
			}
			table[s.hash] = t.compareWithHash(string(whole), s.hash)
		}
		if known == nil || known.role == rebuilt[next].Role {
			next--
		}
	}
}

// rankRole is the order in which the roles of one turn are met from the back.
func rankRole(role message.Role) int {
	return slices.Index([]message.Role{message.RoleSystem, message.RoleUser, message.RoleAssistant}, role)
}

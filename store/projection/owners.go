package projection

import (
	"bytes"
	"maps"
	"slices"
	"sort"
)

// ownerIndex maps each API message to the session that it is counted in.
//
// Message ids are random, so as keys of a bucket they would have each commit of an import rewrite most of its pages.
// They are kept as a few sorted runs instead, each over twice as long as the next, and a later run wins.
type ownerIndex struct {
	runs  [][]byte          // of records: a message's key, then its session's
	added map[string]string // by this batch
}

const ownerRecordSize = 2 * keySize

// runKey is the only key of a run's own bucket. In a shared one, bbolt would rewrite a long run with each short one.
const runKey = "run"

func (v view) loadOwnerIndex() *ownerIndex {
	index := &ownerIndex{added: map[string]string{}}
	for level := range v.scanPrefix(ownersBucket, "") {
		index.runs = append(index.runs, v.getBucket(ownersBucket).Bucket(level).Get([]byte(runKey)))
	}
	return index
}

func (x *ownerIndex) findOwner(messageKey string) (sessionKey string, found bool) {
	if sessionKey, found := x.added[messageKey]; found {
		return sessionKey, true
	}
	messageHash := decodeUint(messageKey, 0)
	for _, run := range slices.Backward(x.runs) {
		index := sort.Search(len(run)/ownerRecordSize, func(i int) bool { return decodeUint(run, i*ownerRecordSize) >= messageHash })
		offset := index * ownerRecordSize
		if offset < len(run) && decodeUint(run, offset) == messageHash {
			return string(run[offset+keySize : offset+ownerRecordSize]), true
		}
	}
	return "", false
}

func (x *ownerIndex) saveRuns(v view) error {
	if len(x.added) == 0 {
		return nil
	}
	run := make([]byte, 0, len(x.added)*ownerRecordSize)
	for _, messageKey := range slices.Sorted(maps.Keys(x.added)) {
		run = append(append(run, messageKey...), x.added[messageKey]...)
	}
	level := len(x.runs)
	for ; level > 0 && len(x.runs[level-1]) <= 2*len(run); level-- {
		run = mergeRuns(x.runs[level-1], run)
		if err := v.getBucket(ownersBucket).DeleteBucket([]byte{byte(level - 1)}); err != nil {
			return err
		}
	}
	runBucket, err := v.getBucket(ownersBucket).CreateBucket([]byte{byte(level)})
	if err != nil {
		return err
	}
	return runBucket.Put([]byte(runKey), run)
}

func mergeRuns(older, newer []byte) []byte {
	merged := make([]byte, 0, len(older)+len(newer))
	for len(older) > 0 && len(newer) > 0 {
		switch order := bytes.Compare(older[:keySize], newer[:keySize]); {
		case order < 0:
			merged = append(merged, older[:ownerRecordSize]...)
			older = older[ownerRecordSize:]
		case order > 0:
			merged = append(merged, newer[:ownerRecordSize]...)
			newer = newer[ownerRecordSize:]
		default:
			older = older[ownerRecordSize:]
		}
	}
	return append(append(merged, older...), newer...)
}

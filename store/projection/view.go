package projection

import (
	"bytes"
	"iter"
	"runtime/debug"

	bolt "go.etcd.io/bbolt"

	"github.com/hookwake/hookwake/store"
)

// view reads within one transaction. The bytes that it returns last only as long.
type view struct {
	tx *bolt.Tx
	// buckets spares a search of the root bucket for each read, which bbolt does in a read-only transaction.
	buckets map[bucketName]*bolt.Bucket
}

func newView(tx *bolt.Tx) view { return view{tx, map[bucketName]*bolt.Bucket{}} }

func (db *DB) withView(read func(view) error) (err error) {
	defer recoverAsCorruption(&err, debug.SetPanicOnFault(true))
	return db.bolt.View(func(tx *bolt.Tx) error { return read(newView(tx)) })
}

func (v view) getBucket(name bucketName) *bolt.Bucket {
	bucket := v.buckets[name]
	if bucket == nil {
		bucket = v.tx.Bucket([]byte(name))
		v.buckets[name] = bucket
	}
	return bucket
}

func (v view) getValue(name bucketName, key string) []byte { return v.getBucket(name).Get([]byte(key)) }

// scanPrefix yields the values whose keys have a prefix, with the rest of each key.
func (v view) scanPrefix(name bucketName, prefix string) iter.Seq2[[]byte, []byte] {
	return func(yield func(rest, value []byte) bool) {
		start := []byte(prefix)
		cursor := v.getBucket(name).Cursor()
		for key, value := cursor.Seek(start); key != nil && bytes.HasPrefix(key, start); key, value = cursor.Next() {
			if !yield(key[len(start):], value) {
				return
			}
		}
	}
}

// scanBackward yields a whole bucket, the last key first.
func (v view) scanBackward(name bucketName) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		cursor := v.getBucket(name).Cursor()
		for key, value := cursor.Last(); key != nil; key, value = cursor.Prev() {
			if !yield(key, value) {
				return
			}
		}
	}
}

func (v view) loadProgress() store.Progress {
	return decodeJSON[store.Progress](v.getValue(metaBucket, string(metaBucket)))
}

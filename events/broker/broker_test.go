package broker

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/disk/disktest"
	"github.com/hookwake/hookwake/events/stream"
)

type fixture struct {
	t      *testing.T
	dir    string
	broker *Broker
	log    *stream.Log
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startFixture(t *testing.T, dir string, beforeFileChange func() error) *fixture {
	t.Helper()
	logger := slog.New(slog.DiscardHandler)
	socket := filepath.Join(t.TempDir(), "socket")
	broker, err := Start(Options{Dir: dir, Socket: socket, Logger: logger, beforeFileChange: beforeFileChange})
	check(t, err)
	t.Cleanup(broker.Stop)
	conn, err := stream.Connect("", logger, nats.InProcessServer(stream.Socket(socket)), nats.Timeout(time.Minute))
	check(t, err)
	t.Cleanup(conn.Close)
	log, err := stream.Open(t.Context(), conn, "laptop", 1)
	check(t, err)
	return &fixture{t: t, dir: dir, broker: broker, log: log}
}

// copyFiles returns the state that a kill at this moment would leave.
func (f *fixture) copyFiles() string {
	dir := filepath.Join(f.t.TempDir(), "copy")
	if err := os.CopyFS(dir, os.DirFS(f.dir)); err != nil {
		f.t.Error(err)
	}
	return dir
}

func formatText(seq uint64) string { return fmt.Sprintf("text-%d-end", seq) }

// appendEvents appends events whose text names their sequence, with paddingSize incompressible bytes each.
func (f *fixture) appendEvents(count, paddingSize int) {
	f.t.Helper()
	state, err := f.log.GetState(f.t.Context())
	check(f.t, err)
	var batch []events.Event
	for i := range uint64(count) {
		event := events.New(events.Probe, rand.Text(), "session", events.Marker{Reason: formatText(state.LastSeq + i + 1)})
		event.Lines = make([]byte, paddingSize)
		_, _ = rand.Read(event.Lines)
		batch = append(batch, event)
	}
	_, err = f.log.Append(f.t.Context(), batch...)
	check(f.t, err)
}

// listSeqs returns the stream's sequences, each of which must still have its own text.
func (f *fixture) listSeqs() events.Ranges {
	f.t.Helper()
	var seqs []uint64
	check(f.t, f.log.ScanEvents(f.t.Context(), stream.ScanOptions{OnCorrupt: func(err error) { f.t.Error(err) }}, func(event events.Event) error {
		if !bytes.Contains(event.Data, []byte(formatText(event.Seq))) {
			f.t.Errorf("sequence %d holds %s", event.Seq, event.Data)
		}
		seqs = append(seqs, event.Seq)
		return nil
	}))
	return events.NewRanges(seqs...)
}

func (f *fixture) assertSeqs(expected events.Ranges) {
	f.t.Helper()
	if actual := f.listSeqs(); !slices.Equal(actual, expected) {
		f.t.Fatalf("the stream has sequences %v, expected %v", actual, expected)
	}
}

func (f *fixture) assertErased(seqs ...uint64) {
	f.t.Helper()
	for _, seq := range seqs {
		if paths := disktest.FindText(f.dir, formatText(seq)); len(paths) > 0 {
			f.t.Errorf("the text of sequence %d is in %v", seq, paths)
		}
	}
}

func span(first, last uint64) events.Range { return events.Range{First: first, Last: last} }

func TestErase_RemovesBytesAndKeepsSequences(t *testing.T) {
	t.Parallel()
	for name, erased := range map[string]events.Ranges{
		"interior": {span(3, 4), span(9, 9)}, "first": {span(1, 2)}, "last": {span(19, 20)}, "all": {span(1, 20)},
	} {
		t.Run(name, func(t *testing.T) {
			f := startFixture(t, t.TempDir(), nil)
			f.appendEvents(20, 5000)
			if len(disktest.FindText(f.dir, formatText(erased[0].First))) != 1 {
				t.Fatal("the search does not find a compressed event")
			}
			check(t, f.log.Erase(t.Context(), erased, nil))
			f.assertErased(erased[0].First, erased[len(erased)-1].Last)
			f.appendEvents(1, 0)
			expected := events.Ranges{span(1, 21)}.Subtract(erased)
			f.assertSeqs(expected)
			startFixture(t, f.copyFiles(), nil).assertSeqs(expected)
		})
	}
}

func TestErase_RewritesOnlyAffectedBlocks(t *testing.T) {
	t.Parallel()
	f := startFixture(t, t.TempDir(), nil)
	f.appendEvents(20, 900<<10) // 9 in a block
	blocks, err := f.broker.storage.listBlocks(stream.EventsName)
	check(t, err)
	untouched, err := os.Stat(blocks[0].path)
	check(t, err)
	sizeBefore := disktest.MeasureSize(f.dir)
	check(t, f.log.Erase(t.Context(), nil, events.Ranges{span(10, 19)}))
	f.assertSeqs(events.Ranges{span(1, 9), span(20, 20)})
	if after, err := os.Stat(blocks[0].path); err != nil || !os.SameFile(untouched, after) {
		t.Errorf("the first block was rewritten: %v", err)
	}
	if size := disktest.MeasureSize(f.dir); size > sizeBefore*55/100 {
		t.Errorf("the size went from %d to %d", sizeBefore, size)
	}
}

func TestErase_RemovesWhatTheServerOnlyMarkedAsDeleted(t *testing.T) {
	t.Parallel()
	f := startFixture(t, t.TempDir(), nil)
	f.appendEvents(10, 0)
	handle, err := f.log.JetStream.Stream(t.Context(), stream.EventsName)
	check(t, err)
	check(t, errors.Join(handle.DeleteMsg(t.Context(), 4), handle.SecureDeleteMsg(t.Context(), 6), handle.DeleteMsg(t.Context(), 10)))
	leftover := filepath.Join(f.broker.storage.blocksDir(stream.EventsName), "1.blk.tmp")
	check(t, os.WriteFile(leftover, []byte(formatText(6)), 0o600))
	f = startFixture(t, f.copyFiles(), nil)
	check(t, f.log.Erase(t.Context(), nil, nil))
	f.assertErased(4, 6, 10)
	f.appendEvents(1, 0)
	f.assertSeqs(events.Ranges{span(1, 3), span(5, 5), span(7, 9), span(11, 11)})
}

func TestErase_SurvivesKillAtEveryStep(t *testing.T) {
	t.Parallel()
	var f *fixture
	killedDirs := make(chan string, 100)
	f = startFixture(t, t.TempDir(), func() error {
		killedDirs <- f.copyFiles()
		return nil
	})
	f.appendEvents(11, 900<<10)
	erased := events.Ranges{span(2, 8), span(10, 11)}
	check(t, f.log.Erase(t.Context(), erased, nil))
	if len(killedDirs) < 5 {
		t.Fatalf("the erasure had only %d steps", len(killedDirs))
	}
	for range len(killedDirs) {
		restarted := startFixture(t, <-killedDirs, nil)
		check(t, restarted.log.Erase(t.Context(), erased, nil))
		restarted.appendEvents(1, 0)
		restarted.assertSeqs(events.Ranges{span(1, 1), span(9, 9), span(12, 12)})
		restarted.assertErased(2, 11)
		restarted.broker.Stop()
	}
}

func TestErase_ReportsFailureAtEveryStepAndSucceedsLater(t *testing.T) {
	t.Parallel()
	var stepsUntilFailure atomic.Int64
	f := startFixture(t, t.TempDir(), func() error {
		if stepsUntilFailure.Add(-1) == 0 {
			return errors.New("injected failure")
		}
		return nil
	})
	f.appendEvents(5, 0)
	for step := range int64(3) {
		stepsUntilFailure.Store(step + 1)
		if err := f.log.Erase(t.Context(), events.NewRanges(2), nil); err == nil || !strings.Contains(err.Error(), "injected failure") {
			t.Fatalf("a failure at step %d gave %v", step+1, err)
		}
		f.assertSeqs(events.Ranges{span(1, 5)})
	}
	check(t, f.log.Erase(t.Context(), events.NewRanges(2), nil))
	f.assertErased(2)
}

func TestErase_RejectsSequencesOfAnotherStream(t *testing.T) {
	t.Parallel()
	f := startFixture(t, t.TempDir(), nil)
	f.appendEvents(3, 0)
	err := f.broker.compactStreams(t.Context(), stream.CompactRequest{Stream: "another", Ranges: events.NewRanges(1)})
	if !errors.Is(err, stream.ErrReplaced) {
		t.Errorf("error = %v", err)
	}
	f.assertSeqs(events.Ranges{span(1, 3)})
}

func TestErase_DoesNotFailConcurrentClients(t *testing.T) {
	t.Parallel()
	f := startFixture(t, t.TempDir(), nil)
	f.appendEvents(10, 0)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var clients errgroup.Group
	appendedIDs := map[string]bool{}
	clients.Go(func() error {
		for batchSize := 1; ctx.Err() == nil; batchSize = 21 - batchSize {
			var batch []events.Event
			for range batchSize {
				batch = append(batch, events.New(events.Probe, rand.Text(), "other", events.Marker{}))
				appendedIDs[batch[len(batch)-1].ID] = true
			}
			if _, err := f.log.Append(t.Context(), batch...); err != nil {
				return err
			}
		}
		return nil
	})
	clients.Go(func() (err error) {
		for ctx.Err() == nil && err == nil {
			_, err = f.log.GetEvent(t.Context(), 10)
		}
		return err
	})
	for seq := range uint64(5) {
		check(t, f.log.Erase(t.Context(), events.NewRanges(seq+1), nil))
	}
	cancel()
	check(t, clients.Wait())
	check(t, f.log.ScanEvents(t.Context(), stream.ScanOptions{}, func(event events.Event) error {
		delete(appendedIDs, event.ID)
		return nil
	}))
	if len(appendedIDs) > 0 {
		t.Errorf("%d acknowledged events are missing", len(appendedIDs))
	}
}

// corruptByte flips a byte of the record with a sequence. A negative offset counts from the record's end.
func corruptByte(t *testing.T, dir string, seq uint64, offset int) (path string) {
	t.Helper()
	blocks, err := storage{dir: dir}.listBlocks(stream.EventsName)
	check(t, err)
	content, err := blocks[0].read(&bytes.Buffer{})
	check(t, err)
	for next := range content.records() {
		if next.seq == seq {
			next.bytes[(offset+len(next.bytes))%len(next.bytes)] ^= 0x20
			break
		}
	}
	check(t, os.WriteFile(blocks[0].path, content.data, 0o600))
	return blocks[0].path
}

func TestStart_KeepsValidRecordsAroundCorruptOne(t *testing.T) {
	t.Parallel()
	original := startFixture(t, t.TempDir(), nil)
	original.appendEvents(10, 0)
	killedDir := original.copyFiles()
	original.broker.Stop()
	for stop, dir := range map[string]string{"kill": killedDir, "clean stop": original.dir} {
		for field, offset := range map[string]int{"length": 1, "sequence": 4, "subject length": 20, "data": -10, "checksum": -1} {
			t.Run(stop+"/"+field, func(t *testing.T) {
				copied := (&fixture{t: t, dir: dir}).copyFiles()
				corruptByte(t, copied, 3, offset)
				f := startFixture(t, copied, nil)
				f.assertSeqs(events.Ranges{span(1, 2), span(4, 10)})
				if len(disktest.FindText(filepath.Join(copied, quarantineDir), formatText(3))) != 1 {
					t.Error("the corrupt record was not kept")
				}
				check(t, f.log.Erase(t.Context(), events.NewRanges(1), nil))
				f.assertErased(3)
			})
		}
	}
	t.Run("last record", func(t *testing.T) {
		corruptByte(t, killedDir, 10, -10)
		f := startFixture(t, killedDir, nil)
		f.appendEvents(1, 0)
		f.assertSeqs(events.Ranges{span(1, 9), span(11, 11)})
	})
}

func TestVerify_FindsCorruptionWithUnchangedModificationTime(t *testing.T) {
	t.Parallel()
	for name, paddingSize := range map[string]int{"last block": 0, "earlier block": 900 << 10} {
		t.Run(name, func(t *testing.T) {
			f := startFixture(t, t.TempDir(), nil)
			f.appendEvents(10, paddingSize)
			f.broker.Stop()
			time.Sleep(stream.DuplicateWindow) // or the server would load the first block as it starts
			check(t, os.Chtimes(corruptByte(t, f.dir, 3, 1), time.Time{}, time.Now().Add(-time.Hour)))
			startFixture(t, f.dir, nil).assertSeqs(events.Ranges{span(1, 2), span(4, 10)})
		})
	}
}

func TestFindStorageError_IgnoresReadinessTimeout(t *testing.T) {
	notReady := &server.HealthStatus{Errors: []server.HealthzError{{Type: server.HealthzErrorConn, Error: "failed to be ready for connections after 1ms"}}}
	writeFailed := &server.HealthStatus{Errors: []server.HealthzError{{Type: server.HealthzErrorStream, Error: "write error"}}}
	if findStorageError(notReady) != nil || findStorageError(writeFailed) == nil {
		t.Errorf("not ready: %v; failed write: %v", findStorageError(notReady), findStorageError(writeFailed))
	}
}

package relay

import (
	"errors"
	"runtime"

	"github.com/fsnotify/fsnotify"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/events/spool"
	"github.com/hookwake/hookwake/events/transcript"
)

// spoolWatcher reports changes of the spool directory. The zero value reports none.
type spoolWatcher struct {
	watcher          *fsnotify.Watcher
	created, removed chan struct{}
	// createdReadOnly replaces created for the event of a call that only reads.
	createdReadOnly chan struct{}
}

func startSpoolWatcher(dir spool.Dir) (*spoolWatcher, error) {
	// With kqueue, fsnotify opens every file of the directory, so a large spool would exhaust the descriptors.
	if runtime.GOOS != "linux" {
		return nil, errors.ErrUnsupported
	}
	watcher, err := fsnotify.NewBufferedWatcher(1024)
	if err != nil {
		return nil, err
	}
	if err := watcher.Add(string(dir)); err != nil {
		return nil, errors.Join(err, watcher.Close())
	}
	w := &spoolWatcher{watcher: watcher, created: make(chan struct{}, 1), createdReadOnly: make(chan struct{}, 1), removed: make(chan struct{}, 1)}
	go w.forwardChanges(dir)
	return w, nil
}

func (w *spoolWatcher) forwardChanges(dir spool.Dir) {
	for {
		select {
		case _, open := <-w.watcher.Errors:
			if !open {
				return
			}
			signal(w.created) // notifications may have been lost
		case change, open := <-w.watcher.Events:
			switch {
			case !open:
				return
			case change.Name == string(dir) && change.Has(fsnotify.Remove|fsnotify.Rename):
				signal(w.removed)
			case change.Has(fsnotify.Create):
				w.reportCreation(dir, change.Name)
			}
		}
	}
}

func (w *spoolWatcher) reportCreation(dir spool.Dir, path string) {
	id, isEvent := spool.ParseEventPath(path)
	if !isEvent {
		return
	}
	if event, err := dir.Read(id); err == nil && isReadOnlyCall(event) {
		signal(w.createdReadOnly)
	} else {
		signal(w.created)
	}
}

// isReadOnlyCall reports whether an event belongs to a call that needs no checkpoint and no answer.
func isReadOnlyCall(event events.Event) bool {
	if event.Kind != events.PreToolUse && event.Kind != events.PostToolUse {
		return false
	}
	return registry.ForEvent(event).DecodeHook(event.Data).Call.ToolClass == transcript.ToolFileRead
}

func signal(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

func (w *spoolWatcher) isActive() bool { return w.watcher != nil }

func (w *spoolWatcher) close() {
	if w.watcher != nil {
		_ = w.watcher.Close()
	}
}

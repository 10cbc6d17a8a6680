package relay

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/hookwake/hookwake/events"
)

const (
	maxDrainEvents = 1000
	maxDrainBytes  = 16 << 20
)

// drainSpool appends the events that the spool holds now, in order.
func (r *relay) drainSpool(ctx context.Context) error {
	ids, err := r.Spool.List()
	if err != nil {
		return err
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return r.retainedIDs[id] })
	// Deleting files costs about as much as the rest, so it runs beside the next batch.
	var removals errgroup.Group
	removals.SetLimit(2)
	for len(ids) > 0 && err == nil {
		var ackedIDs []string
		ids, ackedIDs, err = r.appendSpoolBatch(ctx, ids)
		removals.Go(func() error { return r.removeSpoolFiles(ackedIDs) })
	}
	return errors.Join(err, removals.Wait())
}

// appendRequestedTombstones appends the tombstones that `forget` could not, as on a full disk.
func (r *relay) appendRequestedTombstones(ctx context.Context) error {
	sessions, err := r.Spool.ListForgetRequests()
	if err != nil {
		return err
	}
	for _, session := range sessions {
		if err := r.Log.AppendTombstone(ctx, session); err != nil {
			return err
		}
		if err := r.Spool.RemoveForgetRequest(session); err != nil {
			return err
		}
	}
	return nil
}

// appendSpoolBatch appends one batch. It returns the ids that remain, and those whose files are no longer needed.
func (r *relay) appendSpoolBatch(ctx context.Context, ids []string) (remainingIDs, ackedIDs []string, err error) {
	if err := r.CheckDiskSpace(); err != nil {
		return nil, nil, err
	}
	if err := r.Log.RefreshTombstones(ctx); err != nil {
		return nil, nil, err
	}
	var batch []events.Event
	for size := 0; len(ids) > 0 && len(batch) < maxDrainEvents && size < maxDrainBytes; ids = ids[1:] {
		event, readable, err := r.readSpoolFile(ids[0])
		switch {
		case err != nil:
			return nil, nil, err
		case !readable:
		case r.Log.IsForgotten(event.Session):
			ackedIDs = append(ackedIDs, event.ID)
		default:
			batch = append(batch, event)
			size += len(event.Data)
		}
	}
	if _, err := r.Log.Append(ctx, batch...); err != nil {
		return nil, nil, err
	}
	for _, event := range batch {
		if r.trackHookEvent(event) {
			r.retainedIDs[event.ID] = true
		} else {
			ackedIDs = append(ackedIDs, event.ID)
		}
	}
	return ids, ackedIDs, nil
}

// readSpoolFile quarantines a file that can never be read, so that it does not block the others.
func (r *relay) readSpoolFile(id string) (event events.Event, readable bool, err error) {
	event, err = r.Spool.Read(id)
	_, isSystemError := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil && event.ID == id:
		return event, true, nil
	case errors.Is(err, fs.ErrNotExist):
		return event, false, nil
	case errors.Is(err, events.ErrNewerFormat):
		r.blockedBy = err
		return event, false, nil
	case isSystemError && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EIO):
		return event, false, err
	case r.Log.IsForgotten(event.Session):
		return event, false, r.Spool.Remove(id)
	}
	r.Logger.Warn("quarantining an unreadable spool file", "id", id, "cause", err)
	return event, false, r.Spool.QuarantineEvent(id)
}

func (r *relay) removeSpoolFiles(ids []string) error {
	for _, id := range ids {
		if err := r.Spool.Remove(id); err != nil {
			return err
		}
	}
	return nil
}

package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/hookwake/hookwake/events/stream"
)

const (
	// verifyInterval is how often every block is checked for corruption that left its modification time unchanged.
	verifyInterval = 24 * time.Hour
	// verifyDelay keeps that check away from the command that started the daemon.
	verifyDelay = 5 * time.Second
	// minVerifyInterval keeps a series of requests from reading the files again and again.
	minVerifyInterval = time.Minute
)

// runMaintenance serves compaction requests and verifies the blocks, one at a time.
func (b *Broker) runMaintenance(ctx context.Context) {
	var lastRequestID string
	var lastErr error
	verify := time.NewTimer(max(verifyDelay, verifyInterval-time.Since(b.storage.readMarker(verifiedMarker)).Abs()))
	defer verify.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-verify.C:
			b.verifyStreams(ctx)
			verify.Reset(verifyInterval)
		case message := <-b.compactRequests:
			var request stream.CompactRequest
			err := json.Unmarshal(message.Data, &request)
			switch {
			case err != nil:
			case request.ID == lastRequestID && lastErr != nil:
				err = lastErr // its first reply was lost in the restart, and another attempt would restart again
			case request.VerifyOnly:
				b.verifyStreams(ctx)
			default:
				err = b.compactStreams(ctx, request)
			}
			lastRequestID, lastErr = request.ID, err
			var reply []byte
			if err != nil {
				reply = []byte(err.Error())
			}
			_ = message.Respond(reply)
		}
	}
}

func (b *Broker) verifyStreams(ctx context.Context) {
	if time.Since(b.lastVerifiedAt) < minVerifyInterval {
		return
	}
	err := b.rewriteStreams(ctx, func(string) rewriteOptions { return rewriteOptions{} })
	b.lastVerifiedAt = time.Now()
	if err == nil {
		b.storage.touchMarker(verifiedMarker)
	} else if ctx.Err() == nil {
		b.options.Logger.Error("verifying the stream's files", "cause", err)
	}
}

func (b *Broker) compactStreams(ctx context.Context, request stream.CompactRequest) error {
	if err := b.checkStreamID(request.Stream); err != nil {
		return err
	}
	err := b.rewriteStreams(ctx, func(name string) rewriteOptions {
		switch name {
		case stream.EventsName:
			return rewriteOptions{removeDeleted: true, ranges: request.Ranges}
		case stream.DeadLettersName:
			return rewriteOptions{removeDeleted: true}
		}
		return rewriteOptions{} // jobs hold only sequences
	})
	if err != nil {
		return err
	}
	b.lastVerifiedAt = time.Now()
	if request.PurgeQuarantine {
		return b.storage.purgeQuarantine()
	}
	return nil
}

// checkStreamID keeps the sequences of one stream from being applied to its replacement.
func (b *Broker) checkStreamID(expected string) error {
	data, err := os.ReadFile(filepath.Join(b.storage.streamsDir(), stream.EventsName, server.JetStreamMetaFile))
	if err != nil {
		return err
	}
	var config server.StreamConfig
	if err := json.Unmarshal(data, &config); err != nil {
		return fmt.Errorf("reading the configuration of stream %s: %w", stream.EventsName, err)
	}
	if config.Metadata[stream.IDKey] != expected {
		return stream.ErrReplaced
	}
	return nil
}

// rewriteStreams stages the new blocks while the server runs, and stops it only to put them in place.
func (b *Broker) rewriteStreams(ctx context.Context, optionsFor func(stream string) rewriteOptions) error {
	streams, err := b.storage.listStreams()
	if err != nil {
		return err
	}
	var plans []*rewritePlan
	for _, name := range streams {
		blocks, err := b.storage.listBlocks(name)
		if err != nil {
			return err
		}
		options := optionsFor(name)
		options.serverRunning = true
		plan, err := b.storage.planRewrite(ctx, name, blocks, options)
		if err != nil {
			return err
		}
		if len(plan.blocks) > 0 {
			plans = append(plans, plan)
			defer plan.discardStaged(plan.blocks...)
		}
	}
	if len(plans) == 0 {
		return nil
	}
	if err := stageBlocks(ctx, plans); err != nil {
		return err
	}
	return b.whileStopped(func() error {
		for _, plan := range plans {
			if err := plan.commit(plan.blocks); err != nil {
				return err
			}
		}
		return nil
	})
}

// stageBlocks stages as many blocks as the disk has space for. Committing those frees the space for the others.
func stageBlocks(ctx context.Context, plans []*rewritePlan) error {
	stagedCount := 0
	for _, plan := range plans {
		for _, next := range plan.blocks {
			err := errors.Join(ctx.Err(), plan.stageBlock(next))
			if errors.Is(err, syscall.ENOSPC) && stagedCount > 0 {
				return nil
			}
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			stagedCount++
		}
	}
	return nil
}

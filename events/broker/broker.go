// Package broker runs the embedded NATS server, and maintains its files.
//
// The server cannot remove the bytes of many messages cheaply, and it truncates a block at its first corrupt record.
// So this package rewrites block files itself, always while the server is stopped: at start to remove corrupt
// records, and on request to remove erased ones. The broker owns the listeners, so a client that connects during
// such a restart waits for it.
package broker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/hookwake/hookwake/events/stream"
)

const startTimeout = time.Minute

// Options say where the embedded broker keeps its data and listens.
type Options struct {
	Dir    string // has no lock of its own: the caller ensures that only one broker uses it
	Socket string
	// Listen is a TCP address, for a broker that other machines or containers share. It requires User and Password.
	Listen, User, Password string
	Logger                 *slog.Logger

	// beforeFileChange lets a test fail or stop before each step of a rewrite.
	beforeFileChange func() error
}

// Broker is a NATS server inside this process.
type Broker struct {
	options     Options
	storage     storage
	serverName  string
	listeners   []net.Listener
	clientCount atomic.Int64

	compactRequests chan *nats.Msg
	stopMaintenance context.CancelFunc
	maintenance     sync.WaitGroup
	lastVerifiedAt  time.Time // used only by the maintenance goroutine
	stopOnce        sync.Once

	mu          sync.RWMutex   // held for writing during a restart
	server      *server.Server // nil once stopped, or after a failed restart
	serviceConn *nats.Conn     // receives the compaction requests
	restartErr  error
}

// Start returns once the broker accepts connections.
func Start(options Options) (*Broker, error) {
	if options.Listen != "" && (options.User == "" || options.Password == "") {
		return nil, errors.New("a broker that listens on a port needs user and password under [nats]")
	}
	b := &Broker{
		options:         options,
		storage:         storage{dir: options.Dir, logger: options.Logger, beforeFileChange: options.beforeFileChange},
		serverName:      stream.EmbeddedNamePrefix + rand.Text(),
		compactRequests: make(chan *nats.Msg, 64),
	}
	ctx, cancel := context.WithCancel(context.Background())
	b.stopMaintenance = cancel
	verifiedAll, err := b.storage.prepareForStart(ctx)
	if err != nil {
		return nil, fmt.Errorf("checking the stream's files: %w", err)
	}
	if verifiedAll {
		b.lastVerifiedAt = time.Now()
	}
	if err := b.startServer(); err != nil {
		return nil, err
	}
	if err := b.listen(); err != nil {
		b.Stop()
		return nil, err
	}
	b.maintenance.Go(func() { b.runMaintenance(ctx) })
	return b, nil
}

func (b *Broker) startServer() error {
	natsServer, err := server.NewServer(&server.Options{
		ServerName: b.serverName,
		JetStream:  true,
		StoreDir:   b.options.Dir,
		SyncAlways: true,
		// The default is a share of the space that is free at start, which an old store can exceed.
		JetStreamMaxStore:  1 << 50,
		JetStreamMaxMemory: 256 << 20,
		DontListen:         true,
		NoSigs:             true,
		Username:           b.options.User,
		Password:           b.options.Password,
	})
	if err != nil {
		return err
	}
	logger := &serverLogger{Logger: b.options.Logger}
	natsServer.SetLogger(logger, false, false)
	natsServer.Start()
	if cause := logger.fatalMessage.Load(); cause != nil {
		natsServer.Shutdown()
		return fmt.Errorf("the broker did not start: %s", *cause)
	}
	if !natsServer.ReadyForConnections(startTimeout) {
		natsServer.Shutdown()
		return fmt.Errorf("the broker did not start within %s", startTimeout)
	}
	b.server = natsServer
	if err := b.subscribe(); err != nil {
		b.stopServer()
		return fmt.Errorf("subscribing to %s: %w", stream.CompactSubject, err)
	}
	// Before 2.15.4, the server can lose the reply to a request that is concurrent with its first JetStream request. So
	// the first is made before any client connects. CheckHealth reports a server that cannot answer it.
	_, _ = b.serviceConn.Request(server.JSApiAccountInfo, nil, time.Second)
	return nil
}

func (b *Broker) subscribe() (err error) {
	b.serviceConn, err = nats.Connect("", nats.InProcessServer(b.server), nats.NoReconnect(), nats.Timeout(startTimeout),
		nats.UserInfo(b.options.User, b.options.Password))
	if err != nil {
		return err
	}
	if _, err := b.serviceConn.ChanSubscribe(stream.CompactSubject, b.compactRequests); err != nil {
		return err
	}
	return b.serviceConn.FlushTimeout(startTimeout)
}

func (b *Broker) stopServer() {
	if b.serviceConn != nil {
		b.serviceConn.Close()
	}
	if b.server != nil {
		b.server.Shutdown()
		b.server.WaitForShutdown()
	}
	b.server = nil
}

// whileStopped stops the server, changes its files and starts it again.
func (b *Broker) whileStopped(changeFiles func() error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stopServer()
	err := changeFiles()
	b.restartErr = b.startServer()
	return errors.Join(err, b.restartErr)
}

// InProcessConn implements nats.InProcessConnProvider. It blocks during a restart.
func (b *Broker) InProcessConn() (net.Conn, error) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if b.server == nil {
		return nil, net.ErrClosed
	}
	return b.server.InProcessConn()
}

// HasClients reports whether another process is connected.
func (b *Broker) HasClients() bool { return b.clientCount.Load() > 0 }

// CheckHealth returns an error once the broker has stopped storing, as it does after a failed write. Only a new
// Broker stores again.
func (b *Broker) CheckHealth() error {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if b.server == nil {
		return errors.Join(errors.New("the broker has stopped"), b.restartErr)
	}
	if !b.server.JetStreamEnabled() {
		return errors.New("the broker has stopped storing events; its disk may be full")
	}
	return findStorageError(b.server.Healthz(&server.HealthzOptions{Details: true}))
}

// findStorageError ignores the server's readiness check, whose 1 ms timeout expires on a healthy server under CPU load.
func findStorageError(health *server.HealthStatus) error {
	index := slices.IndexFunc(health.Errors, func(failure server.HealthzError) bool { return failure.Type != server.HealthzErrorConn })
	if index < 0 {
		return nil
	}
	return fmt.Errorf("the broker is unhealthy: %s", health.Errors[index].Error)
}

// Stop returns once the broker has released its directory. Further calls do nothing.
func (b *Broker) Stop() { b.stopOnce.Do(b.stop) }

func (b *Broker) stop() {
	for _, listener := range b.listeners {
		_ = listener.Close()
	}
	_ = os.Remove(b.options.Socket)
	b.stopMaintenance()
	b.maintenance.Wait()
	wasHealthy := b.CheckHealth() == nil
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stopServer()
	if wasHealthy {
		b.storage.touchMarker(cleanStopMarker)
	}
}

// Package client is what commands and the web page call to reach the daemon: it connects, waits for workers, and
// queries or changes sessions and memories.
package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	neturl "net/url"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events/disk"
	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/workers"
)

// Client is a connection to a home's broker, embedded or shared.
type Client struct {
	Home     home.Dir
	Settings func() config.Config
	Log      *stream.Log
}

const dialTimeout = 3 * time.Second

// LoadHostID returns the host ID of dir, and generates it on first use.
func LoadHostID(dir home.Dir) (string, error) {
	path := dir.Path("host-id")
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := createHostID(path); err != nil {
			return "", err
		}
		content, err = os.ReadFile(path)
	}
	if err != nil {
		return "", err
	}
	id := strings.TrimSpace(string(content))
	if id == "" {
		return "", fmt.Errorf("%s is empty; delete it to get a new id", path)
	}
	return id, nil
}

// createHostID hard-links a complete temporary file to path, so the first of two concurrent processes wins and
// neither reads a partial ID.
func createHostID(path string) error {
	tempPath := path + "." + rand.Text()
	defer os.Remove(tempPath)
	id := strings.ToLower(rand.Text()[:12])
	if err := disk.WriteSynced(tempPath, strings.NewReader(id+"\n"), 0o600); err != nil {
		return err
	}
	if err := os.Link(tempPath, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// DialOptions are the connection settings that differ between the daemon and a command.
type DialOptions struct {
	Embedded nats.InProcessConnProvider // the broker in this process, or nil
	Logger   *slog.Logger
	OnClose  func() // called when the connection is closed or lost
}

// DialWithOptions makes one attempt to connect to the broker.
func DialWithOptions(ctx context.Context, dir home.Dir, settings func() config.Config, dialOptions DialOptions) (*Client, error) {
	host, err := LoadHostID(dir)
	if err != nil {
		return nil, err
	}
	natsSettings := settings().NATS
	options := []nats.Option{
		nats.Name("hookwake " + host), nats.Timeout(dialTimeout), nats.SyncQueueLen(4096), nats.PingInterval(10 * time.Second),
		nats.UserInfo(natsSettings.User, natsSettings.Password), nats.Token(natsSettings.Token),
		// The daemon restarts every worker on a new connection, so no worker needs its own reconnect logic.
		nats.ClosedHandler(func(*nats.Conn) { dialOptions.OnClose() }),
	}
	url := ""
	switch {
	case dialOptions.Embedded != nil:
		options = append(options, nats.InProcessServer(dialOptions.Embedded))
	case natsSettings.URL == "":
		options = append(options, nats.InProcessServer(stream.Socket(dir.Socket())))
	default:
		url = natsSettings.URL
		options = append(options, nats.SkipHostLookup(), nats.SetCustomDialer(contextDialer{ctx}))
		if natsSettings.Creds != "" {
			options = append(options, nats.UserCredentials(home.ExpandTilde(natsSettings.Creds)))
		}
		if natsSettings.CA != "" {
			options = append(options, nats.RootCAs(home.ExpandTilde(natsSettings.CA)))
		}
		if natsSettings.Cert != "" {
			options = append(options, nats.ClientCert(home.ExpandTilde(natsSettings.Cert), home.ExpandTilde(natsSettings.Key)))
		}
	}
	conn, err := stream.Connect(url, dialOptions.Logger, options...)
	if err != nil {
		return nil, fmt.Errorf("connecting to the broker: %s", describeConnectionError(err))
	}
	log, err := stream.Open(ctx, conn, host, natsSettings.Replicas)
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &Client{Home: dir, Settings: settings, Log: log}, nil
}

// contextDialer aborts when its context is cancelled, so that a slow DNS lookup cannot delay a shutdown.
type contextDialer struct{ ctx context.Context }

func (d contextDialer) Dial(network, address string) (net.Conn, error) {
	return (&net.Dialer{Timeout: dialTimeout}).DialContext(d.ctx, network, address)
}

func describeConnectionError(err error) string {
	if errors.Is(err, nats.ErrAuthorization) {
		return "it refused the credentials; check user and password, token or creds under [nats]"
	}
	// A parse error quotes fragments of the URL, in which redaction cannot recognize a password.
	if urlErr, ok := errors.AsType[*neturl.Error](err); ok && urlErr.Op == "parse" {
		return "the url under [nats] is not of the form tls://host:4222 or nats://host:4222"
	}
	return redact.Text(err.Error())
}

// Dial connects to a broker that is already running.
func Dial(ctx context.Context, dir home.Dir, settings func() config.Config) (*Client, error) {
	return DialWithOptions(ctx, dir, settings, DialOptions{Logger: NewLogger(os.Stderr), OnClose: func() {}})
}

// Close closes the connection.
func (c *Client) Close() { c.Log.Conn.Close() }

// OpenQueues opens the job queues and the dead-letter queue, with logging disabled.
func (c *Client) OpenQueues(ctx context.Context) (*workers.Queues, error) {
	return workers.OpenQueues(ctx, c.Log, slog.New(slog.DiscardHandler))
}

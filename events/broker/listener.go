package broker

import (
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/hookwake/hookwake/events/stream"
)

const acceptRetryDelay = 100 * time.Millisecond

func (b *Broker) listen() error {
	socket, err := stream.Socket(b.options.Socket).Listen()
	if err != nil {
		return fmt.Errorf("listening on %s: %w", b.options.Socket, err)
	}
	b.listeners = append(b.listeners, socket)
	if b.options.Listen != "" {
		port, err := net.Listen("tcp", b.options.Listen)
		if err != nil {
			return fmt.Errorf("listening on %q: %w", b.options.Listen, err)
		}
		b.listeners = append(b.listeners, port)
	}
	for _, listener := range b.listeners {
		go b.acceptClients(listener)
	}
	return nil
}

func (b *Broker) acceptClients(listener net.Listener) {
	for {
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(acceptRetryDelay)
			continue
		}
		go b.proxyClient(client)
	}
}

// proxyClient copies between a client and an in-process connection until either closes.
func (b *Broker) proxyClient(client net.Conn) {
	b.clientCount.Add(1)
	defer b.clientCount.Add(-1)
	defer client.Close()
	serverConn, err := b.InProcessConn()
	if err != nil {
		return
	}
	go func() {
		defer serverConn.Close()
		_, _ = io.Copy(serverConn, client)
	}()
	_, _ = io.Copy(client, serverConn)
}

package stream

import (
	"net"
	"os"
	"path/filepath"

	"github.com/hookwake/hookwake/events/disk"
)

// maxSocketPathLength is the longest path that a socket address holds on both Linux and macOS.
const maxSocketPathLength = 100

// Socket is the path of an embedded broker's unix socket.
type Socket string

// InProcessConn implements nats.InProcessConnProvider, which is how the client takes a connection that is not TCP.
func (s Socket) InProcessConn() (conn net.Conn, err error) {
	err = s.withShortPath(func(path string) error {
		conn, err = net.Dial("unix", path)
		return err
	})
	return conn, err
}

// Listen replaces the socket file with a new one that only its owner can connect to.
func (s Socket) Listen() (listener *net.UnixListener, err error) {
	if err := disk.RemoveIfExists(string(s)); err != nil {
		return nil, err
	}
	err = s.withShortPath(func(path string) error {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
		if err != nil {
			return err
		}
		listener.SetUnlinkOnClose(false)
		return os.Chmod(path, 0o600)
	})
	return listener, err
}

// withShortPath reaches a socket whose path is too long through a temporary symbolic link.
func (s Socket) withShortPath(use func(path string) error) error {
	path := string(s)
	if len(path) <= maxSocketPathLength {
		return use(path)
	}
	tempDir, err := os.MkdirTemp("/tmp", "hookwake")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tempDir)
	link := filepath.Join(tempDir, "home")
	if err := os.Symlink(filepath.Dir(path), link); err != nil {
		return err
	}
	return use(filepath.Join(link, filepath.Base(path)))
}

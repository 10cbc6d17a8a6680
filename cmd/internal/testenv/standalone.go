package testenv

import (
	"fmt"
	"os"
)

// Standalone implements T for a program that is not a test. The caller must call Close.
type Standalone struct{ cleanups []func() }

// Helper implements T.
func (*Standalone) Helper() {}

// Cleanup implements T.
func (s *Standalone) Cleanup(cleanup func()) { s.cleanups = append(s.cleanups, cleanup) }

// Fatalf prints the message, runs the cleanups and exits with status 1.
func (s *Standalone) Fatalf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
	s.Close()
	os.Exit(1)
}

// TempDir returns a new directory that Close removes.
func (s *Standalone) TempDir() string {
	dir, err := os.MkdirTemp("", "hookwake")
	if err != nil {
		s.Fatalf("%v", err)
	}
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Close runs the cleanups in reverse order of registration.
func (s *Standalone) Close() {
	for len(s.cleanups) > 0 {
		cleanup := s.cleanups[len(s.cleanups)-1]
		s.cleanups = s.cleanups[:len(s.cleanups)-1]
		cleanup()
	}
}

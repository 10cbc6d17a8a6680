// Package stackgrowth grows the main goroutine's stack to 32 KiB when it is imported.
//
// The runtime otherwise doubles the stack four times while it initializes packages and parses a command. Each copy
// reads the stack map of every frame, which costs a hook about 30 page faults. The package has no imports, so it is
// initialized early, while the stack has few frames.
package stackgrowth

const frameSize = 24 << 10

func init() { reserveFrame(false) }

// reserveFrame grows the stack in its prologue. With isUsed false it touches none of the frame's pages.
//
//go:noinline
func reserveFrame(isUsed bool) byte {
	if !isUsed {
		return 0
	}
	var frame [frameSize]byte
	return readFirstByte(frame[:])
}

//go:noinline
func readFirstByte(frame []byte) byte { return frame[0] }

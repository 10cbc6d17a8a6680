package main

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxInputSize  = 64 << 20
	maxInputDepth = 1000
	// readTimeout is how long the hook waits for more input, within the 1.5 s that the coding agent gives SessionEnd.
	readTimeout = time.Second
)

var byteOrderMark = []byte("\ufeff")

// input is what arrived on a descriptor, up to the end of the first JSON value.
type input struct {
	text []byte // cut at sizeLimit
	size int64  // of the whole value
	rest []byte // what had already arrived after it

	depth             int
	inString, escaped bool
}

// readInput returns as soon as one value is complete, since the sender may keep its end open.
func readInput(fd int) (input, error) {
	in := input{text: make([]byte, 0, 8<<10)}
	var overflow []byte
	for {
		buffer := overflow
		if buffer == nil {
			if len(in.text) == cap(in.text) {
				in.text = slices.Grow(in.text, min(max(512<<10, 3*len(in.text)), maxInputSize+len(byteOrderMark)+1-len(in.text)))
			}
			buffer = in.text[len(in.text):cap(in.text)]
		}
		n, err := readWithin(fd, buffer, readTimeout)
		if n == 0 {
			in.trimInput()
			return in, errors.Join(err, errors.New("the input ended before one JSON object was complete"))
		}
		used, complete := in.scanBytes(buffer[:n])
		in.size += int64(used)
		if overflow == nil {
			in.text = in.text[:len(in.text)+used]
			if len(in.text) > maxInputSize+len(byteOrderMark) {
				overflow = make([]byte, 1<<20)
			}
		}
		if complete {
			in.rest = bytes.TrimSpace(buffer[used:n])
			in.trimInput()
			if in.depth > maxInputDepth {
				return in, fmt.Errorf("the input is nested more than %d deep", maxInputDepth)
			}
			return in, nil
		}
	}
}

func (in *input) trimInput() {
	trimmed := bytes.TrimSpace(bytes.TrimPrefix(in.text, byteOrderMark))
	in.size -= int64(len(in.text) - len(trimmed))
	in.text = trimmed
}

// scanBytes follows brackets and strings, and stops after the bracket that closes the value or goes too deep.
func (in *input) scanBytes(data []byte) (used int, stop bool) {
	for i := 0; i < len(data); i++ {
		if in.inString {
			i += in.skipString(data[i:])
			continue
		}
		switch data[i] {
		case '"':
			in.inString = true
		case '{', '[':
			in.depth++
			if in.depth > maxInputDepth {
				return i + 1, true
			}
		case '}', ']':
			in.depth--
			if in.depth <= 0 {
				return i + 1, true
			}
		}
	}
	return len(data), false
}

// skipString returns the index of the next quote in data, or its length, and notes whether that ends the string.
func (in *input) skipString(data []byte) int {
	end := bytes.IndexByte(data, '"')
	found := end >= 0
	if !found {
		end = len(data)
	}
	slashes := end - len(bytes.TrimRight(data[:end], `\`))
	if slashes == end && in.escaped {
		slashes++
	}
	in.escaped = slashes%2 == 1 && !found
	in.inString = slashes%2 == 1 || !found
	return end
}

func readWithin(fd int, buffer []byte, wait time.Duration) (int, error) {
	for {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(wait.Milliseconds()))
		if err == nil && ready == 0 {
			return 0, fmt.Errorf("nothing arrived for %s", wait)
		}
		n := 0
		if err == nil {
			n, err = unix.Read(fd, buffer)
		}
		if !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.EAGAIN) {
			return max(n, 0), err
		}
	}
}

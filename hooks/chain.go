package hooks

import (
	"errors"
	"fmt"
)

// Hook is a named function from one context to the next. It keeps no state between calls.
type Hook struct {
	Name  string
	Stage Stage // if set, contexts at any other stage pass by untouched
	Func  func(Context) (Context, error)
}

// Run applies the hook and notes it as the previous one. If it fails or panics, Run returns c and the cause.
func (h Hook) Run(c Context) (next Context, err error) {
	if h.Stage != "" && h.Stage != c.Stage() {
		return c, nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			next, err = c, fmt.Errorf("hook %s panicked: %v", h.Name, cause)
		}
	}()
	next, err = h.Func(c)
	if err != nil {
		return c, fmt.Errorf("hook %s: %w", h.Name, err)
	}
	next.previous = h.Name
	return next, nil
}

// Chain is hooks that run in order, each on the context that the one before returned.
type Chain []Hook

// Run runs every hook, whether or not some fail. The context holds the work of all that succeeded, so it is
// good to use beside an error.
func (chain Chain) Run(c Context) (Context, error) {
	var failures error
	for _, hook := range chain {
		var err error
		c, err = hook.Run(c)
		failures = errors.Join(failures, err)
	}
	return c, failures
}

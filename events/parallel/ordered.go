// Package parallel runs functions concurrently and delivers their results in order.
package parallel

import "context"

// Ordered is a pipeline with one producer, which calls Go, Add and Close, and one consumer, which reads Results.
type Ordered[T any] struct {
	results   chan chan T
	semaphore chan struct{}
}

// NewOrdered returns a pipeline that runs at most workerCount functions at once, and holds at most bufferSize results.
func NewOrdered[T any](workerCount, bufferSize int) *Ordered[T] {
	return &Ordered[T]{results: make(chan chan T, bufferSize), semaphore: make(chan struct{}, workerCount)}
}

// Go computes the next result in a goroutine. It blocks while the buffer is full.
func (o *Ordered[T]) Go(ctx context.Context, compute func() T) error {
	result, err := o.reserve(ctx)
	if err != nil {
		return err
	}
	o.semaphore <- struct{}{}
	go func() {
		result <- compute()
		<-o.semaphore
	}()
	return nil
}

// Add delivers a result that is already computed.
func (o *Ordered[T]) Add(ctx context.Context, value T) error {
	result, err := o.reserve(ctx)
	if err == nil {
		result <- value
	}
	return err
}

func (o *Ordered[T]) reserve(ctx context.Context) (chan T, error) {
	result := make(chan T, 1)
	select {
	case o.results <- result:
		return result, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Close ends Results after the last one.
func (o *Ordered[T]) Close() { close(o.results) }

// Results delivers, in order, a channel for each result.
func (o *Ordered[T]) Results() <-chan chan T { return o.results }

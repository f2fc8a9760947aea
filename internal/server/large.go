package server

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// usualReview is all that is set aside on a header's word.
	usualReview = 8 << 10
	// smallReview is far above an ordinary review, so that those never queue.
	smallReview = 256 << 10
)

// largeReviews counts the bytes of those under way. A call needs no credential, and a few of the
// largest at once would take a replica past its memory limit.
var largeReviews = semaphore.NewWeighted(maxReview)

// awaitRoom returns the call's body once there is room for it. Call done when it has been answered.
func awaitRoom(w http.ResponseWriter, r *http.Request) (body []byte, done func(), err error) {
	deadline := time.Now().Add(callTimeout)
	if err := http.NewResponseController(w).SetReadDeadline(deadline); err != nil {
		return nil, nil, err
	}
	limited := http.MaxBytesReader(w, r.Body, maxReview)
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), usualReview)+bytes.MinRead))
	if _, err = buffer.ReadFrom(io.LimitReader(limited, smallReview)); err != nil || buffer.Len() < smallReview {
		return buffer.Bytes(), func() {}, err
	}
	size := r.ContentLength
	if size < 0 || size > maxReview {
		size = maxReview
	}
	ctx, cancel := context.WithDeadline(r.Context(), deadline)
	defer cancel()
	if err := largeReviews.Acquire(ctx, size); err != nil {
		return nil, nil, err
	}
	buffer.Grow(int(size))
	if _, err = buffer.ReadFrom(limited); err != nil {
		largeReviews.Release(size)
		return nil, nil, err
	}
	return buffer.Bytes(), func() { largeReviews.Release(size) }, nil
}

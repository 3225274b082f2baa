package client

import (
	"net/http"
	"sync/atomic"
)

// Renewal stands a fresh Authorization value in for one that has expired, on
// every connection that was configured with the old one. A nil Renewal does nothing.
type Renewal struct {
	original string
	current  atomic.Pointer[string]
}

// NewRenewal returns a Renewal for connections with this Authorization value.
func NewRenewal(original string) *Renewal { return &Renewal{original: original} }

// Set gives the value to send from now on.
func (r *Renewal) Set(authorization string) { r.current.Store(&authorization) }

// Apply updates the headers of a request.
func (r *Renewal) Apply(h http.Header) {
	if r == nil || h.Get("Authorization") != r.original {
		return
	}
	if current := r.current.Load(); current != nil {
		h.Set("Authorization", *current)
	}
}

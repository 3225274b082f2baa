// Package private lets an exported struct carry a value that other packages of
// this module can reach and an embedder cannot. What a public package exports
// must work for ever, and such a value need not.
package private

// Field is embedded under an unexported alias, which adds no exported name:
//
//	type withCache = private.Field[*cache.Cache]
//	type Client struct{ withCache }
type Field[T any] struct{ value T } //nolint:unused // read through the holders that embed it

func (f *Field[T]) address() *T { return &f.value } //nolint:unused // Get and Set call it through an interface

// Get returns the value of the Field that holder embeds.
func Get[T any](holder interface{ address() *T }) T { return *holder.address() }

// Set stores a value in the Field that holder embeds.
func Set[T any](holder interface{ address() *T }, value T) { *holder.address() = value }

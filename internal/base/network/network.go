// Package network reads the address ranges that a config names.
package network

import (
	"net/netip"
	"slices"
)

// Parse reads a range in CIDR notation, or a single address.
func Parse(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.Unmap().Prefix(address.Unmap().BitLen())
	}
	return netip.ParsePrefix(text)
}

// Contains reports whether an address is in one of the ranges. One that does not parse holds none.
func Contains(ranges []string, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(text string) bool {
		prefix, err := Parse(text)
		return err == nil && prefix.Contains(address.Unmap().WithZone(""))
	})
}

package prose

import "math/bits"

// byteSet holds 1 for each member.
type byteSet [256]uint8

func newByteSet(members string) *byteSet {
	set := new(byteSet)
	for i := range len(members) {
		set[members[i]] = 1
	}
	return set
}

// next returns the place of the first member from at on, or len(text).
func (s *byteSet) next(text string, at int) int {
	rest := text[at:]
	for ; len(rest) >= 8; rest = rest[8:] {
		low := s[rest[0]] + 2*s[rest[1]] + 4*(s[rest[2]]+2*s[rest[3]])
		high := s[rest[4]] + 2*s[rest[5]] + 4*(s[rest[6]]+2*s[rest[7]])
		if low|high != 0 {
			return len(text) - len(rest) + bits.TrailingZeros8(low|high<<4)
		}
	}
	for rest != "" && s[rest[0]] == 0 {
		rest = rest[1:]
	}
	return len(text) - len(rest)
}

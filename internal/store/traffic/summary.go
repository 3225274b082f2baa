package traffic

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"sort"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/internal/store/boltfile"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
)

const (
	// fanOut summaries of one level are merged into one of the next.
	fanOut = 16
	// A set with more than maxTerms matches anything, and leaves it to the level below.
	maxTerms = 8192
	anyTerm  = "*"
)

// summary says what a range of exchanges holds.
type summary struct {
	first, last      uint64 // ids
	earliest, latest int64  // of the exchanges' times
	longest          int64
	stored           int64 // when it was last written
	size             int64 // of the compressed block
	terms            [termSets]termSet
	// Only a block has these: its encoded shares, and a bit for each id from first that was evicted.
	shares, absent []byte
}

const (
	summaryFirst = iota + 1
	summaryLast
	summaryEarliest
	summaryLatest
	summaryLongest
	summaryStored
	summarySize
	summaryCallTerms
	summaryConversationTerms
	summaryShares
	summaryAbsent
	summaryCallerTerms
	summaryTraceTerms
)

var summaryTerms = [termSets]int{summaryCallTerms, summaryConversationTerms, summaryCallerTerms, summaryTraceTerms}

// count is how many exchanges a block holds.
func (s *summary) count() uint64 {
	count := s.last - s.first + 1
	for _, eight := range s.absent {
		count -= uint64(bits.OnesCount8(eight))
	}
	return count
}

func (s *summary) isAbsent(id uint64) bool {
	at := id - s.first
	return at/8 < uint64(len(s.absent)) && s.absent[at/8]>>(at%8)&1 == 1
}

// termSet is sorted four-byte hashes, or anyTerm.
type termSet []byte

func newTermSet(terms []uint32) termSet {
	slices.Sort(terms)
	terms = slices.Compact(terms)
	if len(terms) > maxTerms {
		return termSet(anyTerm)
	}
	set := make(termSet, 0, 4*len(terms))
	for _, term := range terms {
		set = binary.BigEndian.AppendUint32(set, term)
	}
	return set
}

func (s termSet) at(position int) uint32 { return binary.BigEndian.Uint32(s[4*position:]) }

func (s termSet) has(term uint32) bool {
	count := len(s) / 4
	at := sort.Search(count, func(i int) bool { return s.at(i) >= term })
	return string(s) == anyTerm || (at < count && s.at(at) == term)
}

func union(parts []*summary, set int) termSet {
	var terms []uint32
	for _, part := range parts {
		if string(part.terms[set]) == anyTerm {
			return termSet(anyTerm)
		}
		for i := range len(part.terms[set]) / 4 {
			terms = append(terms, part.terms[set].at(i))
		}
	}
	return newTermSet(terms)
}

// merge summarises consecutive summaries.
func merge(parts []*summary) *summary {
	whole := &summary{first: parts[0].first, last: parts[len(parts)-1].last, earliest: math.MaxInt64, latest: math.MinInt64}
	for _, part := range parts {
		whole.earliest, whole.latest = min(whole.earliest, part.earliest), max(whole.latest, part.latest)
		whole.longest, whole.stored = max(whole.longest, part.longest), max(whole.stored, part.stored)
	}
	for set := range whole.terms {
		whole.terms[set] = union(parts, set)
	}
	return whole
}

func (s *summary) put(tx *bolt.Tx, level int) error {
	out := codec.AppendInt(nil, summaryFirst, int64(s.first))
	out = codec.AppendInt(out, summaryLast, int64(s.last))
	out = codec.AppendInt(out, summaryEarliest, s.earliest)
	out = codec.AppendInt(out, summaryLatest, s.latest)
	out = codec.AppendInt(out, summaryLongest, s.longest)
	out = codec.AppendInt(out, summaryStored, s.stored)
	out = codec.AppendInt(out, summarySize, s.size)
	for set, terms := range s.terms {
		out = codec.AppendBytes(out, summaryTerms[set], terms)
	}
	out = codec.AppendBytes(codec.AppendBytes(out, summaryShares, s.shares), summaryAbsent, s.absent)
	return appendOnly(tx, levelBuckets[level]).Put(boltfile.Key(s.last), codec.Seal(out))
}

// decodeSummary reads what a cursor returned: nil at its end. Its slices are
// valid only during the transaction.
func decodeSummary(key, sealed []byte) (*summary, error) {
	if key == nil {
		return nil, nil
	}
	data, err := codec.Unseal(sealed)
	if err != nil {
		return nil, err
	}
	var r codec.Reader
	s := new(summary)
	for field := range r.Fields(data) {
		switch field.Number {
		case summaryFirst:
			s.first = uint64(field.Int)
		case summaryLast:
			s.last = uint64(field.Int)
		case summaryEarliest:
			s.earliest = field.Int
		case summaryLatest:
			s.latest = field.Int
		case summaryLongest:
			s.longest = field.Int
		case summaryStored:
			s.stored = field.Int
		case summarySize:
			s.size = field.Int
		case summaryCallTerms, summaryConversationTerms, summaryCallerTerms, summaryTraceTerms:
			s.terms[slices.Index(summaryTerms[:], field.Number)] = field.Bytes
		case summaryShares:
			s.shares = field.Bytes
		case summaryAbsent:
			s.absent = field.Bytes
		}
	}
	if r.Err != nil || s.last != boltfile.Number(key) {
		return nil, codec.ErrDamaged
	}
	if len(s.terms[callerTerms]) == 0 { // every exchange has a caller, but format 1 does not list them
		s.terms[callerTerms], s.terms[traceTerms] = termSet(anyTerm), termSet(anyTerm)
	}
	return s, nil
}

// rollUp merges the summaries that have no parent yet, once there are enough.
func rollUp(tx *bolt.Tx) error {
	for level := 1; level < len(levelBuckets); level++ {
		// The bucket's sequence is the last id that it covers.
		parents := tx.Bucket(levelBuckets[level])
		var orphans []*summary
		cursor := tx.Bucket(levelBuckets[level-1]).Cursor()
		for key, value := cursor.Seek(boltfile.Key(parents.Sequence() + 1)); key != nil; key, value = cursor.Next() {
			orphan, err := decodeSummary(key, value)
			if err != nil {
				return err
			}
			orphans = append(orphans, orphan)
		}
		if len(orphans) < fanOut {
			return nil
		}
		parent := merge(orphans)
		if err := parent.put(tx, level); err != nil {
			return err
		}
		if err := parents.SetSequence(parent.last); err != nil {
			return err
		}
	}
	return nil
}

// appendOnly returns a bucket whose pages are filled to the brim.
func appendOnly(tx *bolt.Tx, name []byte) *bolt.Bucket {
	bucket := tx.Bucket(name)
	bucket.FillPercent = 1
	return bucket
}

package traffic

import (
	"bytes"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/internal/store/boltfile"
	"github.com/mcpvigil/mcpvigil/record"
)

const (
	// maxPageBytes ends a page of large messages before its limit.
	maxPageBytes = 32 << 20
	// stepsPerRead keeps transactions short even where summaries help little.
	stepsPerRead = 1024
)

// Page is storage.Page, where its fields are described.
type Page struct {
	Exchanges []*record.Exchange
	More      bool
	Next      uint64
	Latest    uint64
}

// search walks the ids from low to high, or back. Blocks may be merged or
// deleted between its transactions, so it holds on to nothing but ids.
type search struct {
	*filter
	low, high uint64 // what is left to look at
}

// Search returns one page of matches. It needs a positive limit.
func (f *File) Search(q Query) (Page, error) {
	var page Page
	if err := f.view(func(tx *bolt.Tx) error {
		page.Latest = tx.Bucket(blocksBucket).Sequence()
		return nil
	}); err != nil {
		return Page{}, err
	}
	s := search{filter: newFilter(q), low: min(q.After, page.Latest) + 1, high: page.Latest}
	if q.Before > 0 {
		s.high = min(s.high, q.Before-1)
	}
	end, size := s.high, 0
	for s.low <= s.high {
		exchanges, err := f.nextBlock(&s)
		if err != nil {
			return Page{}, err
		}
		for _, ex := range exchanges {
			if !s.matches(ex) {
				continue
			}
			if len(page.Exchanges) == q.Limit || size > maxPageBytes {
				page.More, page.Next = true, page.Exchanges[len(page.Exchanges)-1].ID
				return page, nil
			}
			size += messageBytes(ex)
			page.Exchanges = append(page.Exchanges, detach(ex))
		}
	}
	if q.OldestFirst {
		page.Next = end
	}
	return page, nil
}

// nextBlock returns the next exchanges that may match, in the order of the search.
func (f *File) nextBlock(s *search) ([]*record.Exchange, error) {
	var data []byte
	var found summary
	opened := false
	err := f.view(func(tx *bolt.Tx) error {
		opened = true
		for step := 0; step < stepsPerRead && s.low <= s.high; step++ {
			block, err := s.step(tx)
			if err != nil {
				return err
			}
			if block != nil {
				found = summary{first: block.first, last: block.last, absent: bytes.Clone(block.absent)}
				data, err = block.load(tx)
				return err
			}
		}
		return nil
	})
	if !opened {
		s.high = 0
	}
	if err != nil || data == nil {
		return nil, err
	}
	exchanges, err := found.unpack(data)
	exchanges = slices.DeleteFunc(exchanges, func(ex *record.Exchange) bool { return ex.ID < s.low || ex.ID > s.high })
	if !s.OldestFirst {
		slices.Reverse(exchanges)
	}
	s.pass(found.first, found.last)
	return exchanges, err
}

// step returns the block at the search's position if that may match. If not,
// it moves past the widest summary that rules the position out.
func (s *search) step(tx *bolt.Tx) (*summary, error) {
	position := s.high
	if s.OldestFirst {
		position = s.low
	}
	for level := len(levelBuckets) - 1; ; level-- {
		cursor := tx.Bucket(levelBuckets[level]).Cursor()
		covering, err := decodeSummary(cursor.Seek(boltfile.Key(position)))
		if err != nil {
			return nil, err
		}
		covers := covering != nil && covering.first <= position
		switch {
		case covers && !s.mayMatch(covering):
			s.pass(covering.first, covering.last)
		case level > 0:
			continue
		case covers:
			return covering, nil
		case covering != nil && s.OldestFirst:
			s.low = covering.first // retention took what came before
		default:
			older, _ := cursor.Last()
			if covering != nil {
				cursor.Seek(boltfile.Key(position))
				older, _ = cursor.Prev()
			}
			if s.high = 0; older != nil && !s.OldestFirst {
				s.high = boltfile.Number(older)
			}
		}
		return nil, nil
	}
}

func (s *search) pass(first, last uint64) {
	if s.OldestFirst {
		s.low = last + 1
	} else {
		s.high = first - 1
	}
}

// detach keeps one exchange from pinning its whole block in memory.
func detach(ex *record.Exchange) *record.Exchange {
	for _, m := range [...]*record.Message{ex.Request, ex.Response} {
		if m != nil {
			m.Raw = bytes.Clone(m.Raw)
		}
	}
	return ex
}

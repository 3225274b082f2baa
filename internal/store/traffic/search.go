package traffic

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/internal/store/boltfile"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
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

// Found is a Page of a Filter's matches. One that ran out of time has More set.
type Found struct {
	Page
	// Searched is the share of the recording that lies behind Next.
	Searched float64
}

// search walks the ids from low to high, or back. Blocks may be merged or
// deleted between its transactions, so it holds on to nothing but ids.
type search struct {
	*filter
	low, high uint64 // what is left to look at
	// entered are the ranges above the blocks that were last found to be worth a look.
	entered [len(levelBuckets)]extent
	load    func(*summary, *bolt.Tx) ([]byte, error)
}

// Search returns one page of matches. It needs a positive limit.
func (f *File) Search(q Query) (Page, error) {
	found, err := f.Find(context.Background(), Filter{Query: q})
	return found.Page, err
}

// extent is a range of ids.
type extent struct{ first, last uint64 }

func (f *File) begin(q Filter) (*search, extent, error) {
	var all extent
	err := f.view(func(tx *bolt.Tx) error {
		oldest, err := decodeSummary(tx.Bucket(levelBuckets[0]).Cursor().First())
		if all.last = tx.Bucket(blocksBucket).Sequence(); oldest != nil {
			all.first = oldest.first
		}
		return err
	})
	s := &search{filter: newFilter(f, q), low: min(q.After, all.last) + 1, high: all.last, load: (*summary).load}
	if q.Before > 0 {
		s.high = min(s.high, q.Before-1)
	}
	return s, all, err
}

// Find is Search for a Filter. It ends with an error when ctx does.
func (f *File) Find(ctx context.Context, q Filter) (Found, error) {
	s, all, err := f.begin(q)
	if err != nil {
		return Found{}, err
	}
	page := Page{Latest: all.last}
	stopAt := func(next uint64) (Found, error) {
		page.More, page.Next = true, next
		below := float64(max(next, all.first)-all.first) / float64(all.last-all.first+1)
		if !q.OldestFirst {
			below = 1 - below
		}
		return Found{page, below}, nil
	}
	end, size, began := s.high, 0, time.Now()
	for s.low <= s.high {
		matches, err := f.nextMatches(s)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return Found{}, err
		}
		for _, ex := range matches {
			if len(page.Exchanges) == q.Limit || size > maxPageBytes {
				return stopAt(page.Exchanges[len(page.Exchanges)-1].ID)
			}
			if size += messageBytes(ex); q.Describe {
				s.describe(ex)
			}
			page.Exchanges = append(page.Exchanges, detach(ex))
		}
		if q.Budget > 0 && s.low <= s.high && time.Since(began) > q.Budget {
			if q.OldestFirst {
				return stopAt(s.low - 1)
			}
			return stopAt(s.high + 1)
		}
	}
	if q.OldestFirst {
		page.Next = end
	}
	return Found{page, 1}, nil
}

// nextMatches returns those of the next block, in the order of the search.
func (f *File) nextMatches(s *search) ([]*record.Exchange, error) {
	low, high := s.low, s.high
	found, data, err := f.nextBlock(s)
	if err != nil || found == nil {
		return nil, err
	}
	var plain []byte
	holes := false
	if s.Thorough {
		plain, err = codec.Decompress(data)
	} else {
		plain, holes, err = decompressText(data)
	}
	if err != nil {
		return nil, err
	}
	matches, err := found.decode(plain, func(id uint64) bool { return low <= id && id <= high && s.wantsID(id, id) })
	matches = slices.DeleteFunc(matches, func(ex *record.Exchange) bool {
		for _, m := range [...]*record.Message{ex.Request, ex.Response} {
			if holes && m != nil {
				m.Raw = closeHoles(m.Raw)
			}
		}
		return !s.matches(ex)
	})
	if err == nil && holes && len(matches) > 0 && !s.WithoutMedia {
		var whole []*record.Exchange
		whole, err = found.unpack(data)
		matches = slices.DeleteFunc(whole, func(ex *record.Exchange) bool {
			return !slices.ContainsFunc(matches, func(match *record.Exchange) bool { return match.ID == ex.ID })
		})
	}
	if !s.OldestFirst {
		slices.Reverse(matches)
	}
	return matches, err
}

// nextBlock moves past the next block that may match, and returns it. It may
// return none before the search is over.
func (f *File) nextBlock(s *search) (found *summary, data []byte, err error) {
	opened := false
	err = f.view(func(tx *bolt.Tx) error {
		opened = true
		for step := 0; step < stepsPerRead && s.low <= s.high; step++ {
			block, err := s.step(tx)
			if err != nil {
				return err
			}
			if block != nil {
				found = &summary{first: block.first, last: block.last, absent: bytes.Clone(block.absent)}
				s.pass(block.first, block.last)
				data, err = s.load(block, tx)
				return err
			}
		}
		return nil
	})
	if !opened {
		s.high = 0
	}
	return found, data, err
}

// step returns the block at the search's position if that may match. If not,
// it moves past the widest summary that rules the position out.
func (s *search) step(tx *bolt.Tx) (*summary, error) {
	position := s.high
	if s.OldestFirst {
		position = s.low
	}
	for level := len(levelBuckets) - 1; ; level-- {
		if entered := s.entered[level]; entered.first <= position && position <= entered.last {
			continue
		}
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
			if covers {
				s.entered[level] = extent{covering.first, covering.last}
			}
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

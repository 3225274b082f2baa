package traffic

import (
	"errors"
	"maps"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/record"
)

// Evidence names the exchanges that are worth keeping longest, by their target
// and the times at which they ended.
type Evidence func(keep func(target string, ended time.Time))

// KeepEvidence says where to learn which exchanges are evidence.
func (f *File) KeepEvidence(evidence Evidence) {
	f.writing.Lock()
	defer f.writing.Unlock()
	f.evidence = evidence
}

// protection is what an eviction spares.
type protection int

const (
	protectNothing protection = iota
	protectShares
	protectEvidence // and shares
)

// eviction decides which exchanges go: the oldest of the targets that hold more
// than their share, except for evidence.
type eviction struct {
	protection protection
	ends       map[targetHash][]int64 // of the evidence, sorted
	// used is each target's footprint, and pinned the part that is kept only as evidence.
	used, pinned map[targetHash]int64
	allPinned    int64
	room, share  int64 // what is to be left, for all targets and for each
	freed        int64
}

// evict frees about size bytes from the file, or failing that from a commit
// that is on its way there. It reports whether anything went.
func (f *File) evict(size int64, c *commit) (bool, error) {
	ends := map[targetHash][]int64{}
	if f.evidence != nil {
		f.evidence(func(target string, ended time.Time) {
			hash := hashTarget(target)
			ends[hash] = append(ends[hash], codec.Nanos(ended))
		})
	}
	for target, times := range ends {
		slices.Sort(times)
		ends[target] = slices.Compact(times)
	}
	for level := protectEvidence; level >= protectNothing; level-- {
		e := &eviction{protection: level, ends: ends}
		attempt := func() (bool, error) {
			return f.remove(time.Now(), func(r *removal) error { return e.fromFile(r, size, c.blocks, f.budget()/32) })
		}
		removed, err := attempt()
		if errors.Is(err, bolterrors.ErrMaxSizeReached) {
			f.awaitReaders() // they pin freed pages
			removed, err = attempt()
		}
		// Rewriting a block takes room, which deleting it does not.
		if errors.Is(err, bolterrors.ErrMaxSizeReached) && level > protectNothing {
			continue
		}
		if err == nil && !removed {
			removed, err = e.fromCommit(c, size)
		}
		if err != nil || removed {
			c.leftHoles = true
			return removed, err
		}
	}
	return false, nil
}

// measure works out the shares, given that size bytes are to go.
func (e *eviction) measure(tx *bolt.Tx, incoming []block, size int64) error {
	e.used, e.pinned, e.allPinned, e.room, e.freed = map[targetHash]int64{}, map[targetHash]int64{}, 0, -size, 0
	count := func(s *summary) (bool, error) {
		parts, err := s.footprints()
		for _, part := range parts {
			e.used[part.target] += part.bytes
			e.room += part.bytes
			if e.allEvidence(s, part) {
				e.pinned[part.target] += part.bytes
				e.allPinned += part.bytes
			}
		}
		return true, err
	}
	err := eachBlock(tx, count)
	for _, b := range incoming {
		_, countErr := count(b.summary)
		err = errors.Join(err, countErr)
	}
	// A little less than an equal part, so that equally busy targets lose whole blocks together.
	e.share = e.room / 8 * 7 / int64(max(len(e.used), 1))
	return err
}

// evidenceIn counts a target's pieces of evidence that ended within a block's time.
func (e *eviction) evidenceIn(s *summary, target targetHash) (count int64) {
	if target == unknownTarget {
		for known := range maps.Keys(e.ends) {
			count += e.evidenceIn(s, known)
		}
		return count
	}
	from, _ := slices.BinarySearch(e.ends[target], s.earliest)
	to, _ := slices.BinarySearch(e.ends[target], s.latest+s.longest+1)
	return int64(max(to-from, 0))
}

// allEvidence saves opening, again and again, a block that was cut down to evidence.
func (e *eviction) allEvidence(s *summary, part share) bool {
	return (len(s.absent) > 0 || part.count == 1) && e.evidenceIn(s, part.target) >= part.count
}

func (e *eviction) withinShare(target targetHash) bool {
	return e.protection >= protectShares && target != unknownTarget && e.used[target] <= e.share
}

// keepsEvidence leaves half of the room for new traffic.
func (e *eviction) keepsEvidence(target targetHash) bool {
	return e.protection >= protectEvidence && (e.allPinned <= e.room/2 || e.pinned[target] <= e.share/2)
}

func (e *eviction) keeps(ex *record.Exchange, old *summary) bool {
	target := hashTarget(ex.Target)
	_, isEvidence := slices.BinarySearch(e.ends[target], codec.Nanos(ex.Time.Add(ex.Duration)))
	return len(old.shares) > 0 && e.withinShare(target) || isEvidence && e.keepsEvidence(target)
}

// thin returns what stays of a block, which may be nothing, and the targets that lost something.
func (e *eviction) thin(s *summary, load func() ([]byte, error)) (kept *block, losers []targetHash, err error) {
	parts, err := s.footprints()
	open := false
	for _, part := range parts {
		spared := e.withinShare(part.target) || e.keepsEvidence(part.target) && e.allEvidence(s, part)
		if !spared {
			losers = append(losers, part.target)
		}
		open = open || spared || e.keepsEvidence(part.target) && e.evidenceIn(s, part.target) > 0
	}
	if err != nil || len(losers) == 0 {
		return nil, nil, err
	}
	if open {
		var exchanges []*record.Exchange
		data, err := load()
		if err == nil {
			exchanges, err = s.unpack(data)
		}
		exchanges = slices.DeleteFunc(exchanges, func(ex *record.Exchange) bool { return !e.keeps(ex, s) })
		if err != nil || uint64(len(exchanges)) == s.count() {
			return nil, nil, err
		}
		kept = s.repack(exchanges)
	}
	for _, part := range parts {
		e.used[part.target] -= part.bytes
		e.freed += part.bytes
		if e.allEvidence(s, part) && slices.Contains(losers, part.target) {
			e.pinned[part.target] -= part.bytes
			e.allPinned -= part.bytes
		}
	}
	if kept != nil {
		parts, err = kept.footprints()
		for _, part := range parts {
			e.used[part.target] += part.bytes
			e.freed -= part.bytes
		}
	}
	return kept, losers, err
}

// fromFile plans one transaction, which writes about maxRewrite bytes at most.
func (e *eviction) fromFile(r *removal, size int64, incoming []block, maxRewrite int64) error {
	if err := e.measure(r.tx, incoming, size); err != nil {
		return err
	}
	return eachBlock(r.tx, func(s *summary) (bool, error) {
		kept, losers, err := e.thin(s, func() ([]byte, error) { return s.load(r.tx) })
		if len(losers) > 0 {
			r.replace(s, kept)
		}
		for _, target := range losers {
			r.trimmed[target] = s.earliest
		}
		if kept != nil {
			maxRewrite -= kept.footprint()
		}
		return e.freed < min(size, maxDrop) && maxRewrite > 0, err
	})
}

// fromCommit applies retention to a commit that is too large. Its newest block stays.
func (e *eviction) fromCommit(c *commit, size int64) (removed bool, err error) {
	var left []block
	for i, b := range c.blocks {
		var kept *block
		var losers []targetHash
		if e.freed < size && i < len(c.blocks)-1 {
			if kept, losers, err = e.thin(b.summary, func() ([]byte, error) { return codec.Unseal(b.data) }); err != nil {
				return false, err
			}
		}
		if removed = removed || len(losers) > 0; len(losers) == 0 {
			left = append(left, b)
		} else if kept != nil {
			kept.sealed, kept.replaces = b.sealed, b.replaces
			left = append(left, *kept)
		}
	}
	c.blocks = left
	return removed, nil
}

package replay

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

const (
	maxGroups      = 4000      // beyond which a tool's further shapes share one group
	maxSampleBytes = 256 << 20 // of the messages in the sample
	maxRepeats     = 4         // recorded answers to one call
	maxShape       = 400       // bytes
)

// recorded is one recorded call.
type recorded struct {
	position  int
	tool      *tool
	session   string
	arguments []byte
	response  []byte
	worked    bool
	at        time.Time
	took      time.Duration
}

func (r *recorded) size() int { return len(r.arguments) + len(r.response) }

// call is one distinct call of the sample.
type call struct {
	*recorded // the newest
	earlier   []*recorded
	uses      int
	rank      uint64
	group     *group
	needs     []dependency

	state
}

// group is the calls of a tool with one shape of arguments and one outcome.
type group struct {
	key   string
	uses  int
	calls []*call // in order of rank
	// cutoff is the lowest rank that was dropped, or zero.
	cutoff uint64
}

// sampler keeps, for each group, the distinct calls with the lowest seeded
// hashes. A call that is kept at the end was kept throughout, so its count is exact.
type sampler struct {
	seed        uint64
	limit       int
	groups      map[string]*group
	kept, bytes int
}

// add counts a call. It returns the sample's entry if r is now the newest of one.
// Calls with another epoch are distinct although their arguments are equal.
func (s *sampler) add(r *recorded, arguments wire.Value, epoch int) *call {
	outcome := " failed "
	if r.worked {
		outcome = " worked "
	}
	key := r.tool.name + outcome + shapeOf(arguments, 0)
	if s.groups[key] == nil && len(s.groups) >= maxGroups {
		key = r.tool.name + outcome
	}
	g := s.groups[key]
	if g == nil {
		g = &group{key: key}
		s.groups[key] = g
	}
	g.uses++
	hash := xxhash.NewWithSeed(s.seed + uint64(epoch))
	_, _ = hash.Write(r.arguments) // it cannot fail
	rank := hash.Sum64()
	if g.cutoff != 0 && rank >= g.cutoff {
		return nil
	}
	at, known := slices.BinarySearchFunc(g.calls, rank, func(c *call, rank uint64) int { return cmp.Compare(c.rank, rank) })
	if !known {
		g.calls, s.kept = slices.Insert(g.calls, at, &call{rank: rank, group: g}), s.kept+1
	}
	c := g.calls[at]
	if known {
		if c.earlier = append(c.earlier, c.recorded); len(c.earlier) == maxRepeats {
			s.bytes -= c.earlier[0].size()
			c.earlier = slices.Delete(c.earlier, 0, 1)
		}
	}
	c.recorded, c.uses, s.bytes = r, c.uses+1, s.bytes+r.size()
	for s.kept > 2*s.limit || s.bytes > maxSampleBytes {
		if !s.evict() {
			break
		}
	}
	return c
}

// evict drops a call from the largest group. It leaves each group one, unless memory is short.
func (s *sampler) evict() bool {
	var largest *group
	for _, g := range s.groups {
		if largest == nil || cmp.Or(len(g.calls)-len(largest.calls), largest.uses-g.uses, strings.Compare(g.key, largest.key)) > 0 {
			largest = g
		}
	}
	last := len(largest.calls) - 1
	if last < 0 || (last == 0 && s.bytes <= maxSampleBytes) {
		return false
	}
	dropped := largest.calls[last]
	largest.calls, largest.cutoff, s.kept = slices.Delete(largest.calls, last, last+1), dropped.rank, s.kept-1
	for _, r := range append(dropped.earlier, dropped.recorded) {
		s.bytes -= r.size()
	}
	return true
}

// chosen takes from each group in turn, the most used groups and calls first.
func (s *sampler) chosen() (calls []*call) {
	var groups []*group
	for _, g := range s.groups {
		slices.SortStableFunc(g.calls, func(a, b *call) int { return b.uses - a.uses })
		groups = append(groups, g)
	}
	slices.SortFunc(groups, func(a, b *group) int { return cmp.Or(b.uses-a.uses, strings.Compare(a.key, b.key)) })
	// Each tool gets its first call before any gets a second.
	seen := map[*tool]bool{}
	var first, rest []*group
	for _, g := range groups {
		if len(g.calls) > 0 && g.calls[0].worked && !seen[g.calls[0].tool] {
			seen[g.calls[0].tool], first = true, append(first, g)
		} else {
			rest = append(rest, g)
		}
	}
	groups = slices.Concat(first, rest)
	for round := 0; len(groups) > 0; round++ {
		groups = slices.DeleteFunc(groups, func(g *group) bool { return round >= len(g.calls) })
		for _, g := range groups {
			if len(calls) == s.limit {
				return calls
			}
			calls = append(calls, g.calls[round])
		}
	}
	return calls
}

// shapeOf describes arguments by their names and types, and the values of their flags.
func shapeOf(value wire.Value, depth int) string {
	const deepest = 3
	var parts []string
	switch kind := value.Kind(); {
	case kind == wire.Bool:
		return string(value.Raw())
	case kind == wire.Object && depth < deepest:
		for name, member := range value.Members() {
			parts = append(parts, name.Text()+":"+shapeOf(member, depth+1))
		}
	case kind == wire.Array && depth < deepest:
		for item := range value.Items() {
			parts = append(parts, shapeOf(item, depth+1))
		}
	default:
		return kind.String()
	}
	slices.Sort(parts)
	shape := "(" + strings.Join(slices.Compact(parts), ",") + ")"
	return shape[:min(len(shape), maxShape)]
}

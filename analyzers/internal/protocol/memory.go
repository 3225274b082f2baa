package protocol

import (
	"crypto/sha256"
	"hash/maphash"
	"time"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

const (
	maxRecent     = 64
	maxRemembered = 4096

	// raceWindow is how long messages may cross on the wire before their order counts.
	raceWindow = 5 * time.Second
)

var hashSeed = maphash.MakeSeed()

// recent remembers a value for each of the latest keys of one session.
type recent[V any] struct {
	keys   []uint64
	values []V
	oldest int
}

func (r *recent[V]) find(key uint64) (value V, found bool) {
	for i, known := range r.keys {
		if known == key {
			return r.values[i], true
		}
	}
	return value, false
}

func (r *recent[V]) put(key uint64, value V) {
	for i, known := range r.keys {
		if known == key {
			r.values[i] = value
			return
		}
	}
	if len(r.keys) < maxRecent {
		r.keys, r.values = append(r.keys, key), append(r.values, value)
		return
	}
	r.keys[r.oldest], r.values[r.oldest] = key, value
	r.oldest = (r.oldest + 1) % maxRecent
}

// hashID keeps an id's type and the side that chose it.
func hashID(side string, id wire.Value) uint64 {
	return maphash.Bytes(hashSeed, id.Raw()) + maphash.String(hashSeed, side)
}

// digest keys a rule's table, since what it stands for can be huge or secret.
type digest [sha256.Size]byte

func digestOf(parts ...string) digest {
	var text []byte
	for _, part := range parts {
		text = append(append(text, part...), 0)
	}
	return sha256.Sum256(text)
}

// lookUp returns the rule's V under key, adding a zero one if there is none.
func lookUp[V any](p *rule.Pass, key digest) (value *V, known bool) {
	table := rule.Table[digest, *V](p.RuleState, maxRemembered)
	if value, known = table.Get(key); !known {
		value = new(V)
		table.Add(key, value)
	}
	return value, known
}

// inSession returns the session's T, or nil outside a session.
func inSession[T any](ex *rule.Exchange) *T {
	if ex.Conversation == nil {
		return nil
	}
	return rule.Recall[T](&ex.Conversation.Memory)
}

func seenWhole(ex *rule.Exchange) bool { return ex.Conversation != nil && ex.Conversation.Whole }

func endOf(ex *rule.Exchange) time.Time { return ex.Time.Add(ex.Duration) }

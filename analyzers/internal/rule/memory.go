package rule

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Memory holds at most one value of each type for its owner: a rule, a
// session or a definition. Whoever stores a table in it must bound the table.
type Memory struct{ values []any }

// Recall returns the T in m, which starts as its zero value.
func Recall[T any](m *Memory) *T {
	for _, value := range m.values {
		if found, ok := value.(*T); ok {
			return found
		}
	}
	fresh := new(T)
	m.values = append(m.values, fresh)
	return fresh
}

// Once returns the T in m, which compute makes on the first call.
func Once[T any](m *Memory, compute func() T) T {
	kept := Recall[*T](m)
	if *kept == nil {
		*kept = new(compute())
	}
	return **kept
}

// Table returns m's table of V by K, which keeps the size entries last used.
func Table[K comparable, V any](m *Memory, size int) *simplelru.LRU[K, V] {
	return Once(m, func() *simplelru.LRU[K, V] {
		table, _ := simplelru.NewLRU[K, V](size, nil) // only a size below 1 fails
		return table
	})
}

// Peers is memory shared by the engines of several targets.
type Peers struct {
	mu     sync.Mutex
	memory Memory
}

// Share calls use with the T that all targets share, one caller at a time.
func Share[T any](peers *Peers, use func(*T)) {
	peers.mu.Lock()
	defer peers.mu.Unlock()
	use(Recall[T](&peers.memory))
}

package rule

import "sync"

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

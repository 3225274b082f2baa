package state

import (
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// Evidence names the exchanges behind the open findings: the first and the last
// that showed each finding, and each of its instances. A sighting bears the
// time at which its exchange ended.
func (f *File) Evidence(keep func(target string, ended time.Time)) {
	f.reading.RLock()
	defer f.reading.RUnlock()
	for _, e := range f.findings {
		if e.State != record.StateOpen {
			continue
		}
		for _, ended := range [...]time.Time{e.FirstSeen, e.described, e.LastSeen} {
			keep(e.Target, ended)
		}
		for _, in := range e.Instances.All() {
			if in.State == record.StateOpen {
				keep(e.Target, in.FirstSeen)
				keep(e.Target, in.LastSeen)
			}
		}
	}
}

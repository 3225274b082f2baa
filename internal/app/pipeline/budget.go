package pipeline

import (
	"sync/atomic"

	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/record"
)

// The reasons for a gap, which are also values of a metric's label.
const (
	reasonQueueFull  = "queue_full"
	reasonStoreError = "store_error"
	reasonSpoolFull  = "spool_full"
)

// overhead stands for an exchange's structs, headers and short strings.
const overhead = 768

// budget is the bytes that one stage may hold.
type budget struct {
	limit int64
	used  atomic.Int64
}

// admit charges ex to the budget, shedding its bodies if they do not fit. It
// returns 0 if there is no room at all. The last tenth is kept for listings,
// on which drift and poisoning depend.
func (b *budget) admit(ex *record.Exchange) (charged int64) {
	used, ceiling := b.used.Load(), b.limit/4*3
	if _, lists := baseline.SectionFor(ex.Method); lists {
		ceiling = b.limit
	}
	// An empty queue takes any one exchange, so that the analysis cap alone says what is too large.
	if used > 0 && used+weight(ex) > ceiling {
		if used+overhead > b.limit/10*9 {
			return 0
		}
		OmitBodies(ex, record.OmittedShed)
	}
	charged = weight(ex)
	b.used.Add(charged)
	return charged
}

func weight(ex *record.Exchange) int64 {
	size := overhead + len(ex.Method) + len(ex.Name)
	for _, message := range [...]*record.Message{ex.Request, ex.Response} {
		if message != nil {
			size += cap(message.Raw)
		}
	}
	return int64(size)
}

// OmitBodies drops the bytes of both messages, and notes why.
func OmitBodies(ex *record.Exchange, why record.Omission) {
	for _, message := range [...]*record.Message{ex.Request, ex.Response} {
		if message != nil && message.Omitted == "" {
			message.Raw, message.Omitted = nil, why
		}
	}
}

// Loss says why an exchange counts as dropped. It is empty for a whole one,
// and for one whose bodies the config chose not to keep.
func Loss(ex *record.Exchange) record.Omission {
	for _, message := range [...]*record.Message{ex.Request, ex.Response} {
		if message != nil && message.Omitted != "" && message.Omitted != record.OmittedByCapture {
			return message.Omitted
		}
	}
	return ""
}

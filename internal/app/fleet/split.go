package fleet

import "github.com/mcpvigil/mcpvigil/record"

// usualSize is how many bytes of messages compress into one message of the broker's, as a rule.
const usualSize = 2 << 20

// byTarget divides a batch, since each target has a subject of its own.
func byTarget(batch record.Batch) map[string]*record.Batch {
	parts := map[string]*record.Batch{}
	of := func(target string) *record.Batch {
		if parts[target] == nil {
			parts[target] = new(record.Batch)
		}
		return parts[target]
	}
	for _, ex := range batch.Exchanges {
		part := of(ex.Target)
		part.Exchanges = append(part.Exchanges, ex)
	}
	for _, finding := range batch.Findings {
		part := of(finding.Target)
		part.Findings = append(part.Findings, finding)
	}
	for _, recheck := range batch.Rechecks {
		part := of(recheck.Target)
		part.Rechecks = append(part.Rechecks, recheck)
	}
	for _, gap := range batch.Gaps {
		part := of(gap.Target)
		part.Gaps = append(part.Gaps, gap)
	}
	return parts
}

// bySize divides a batch's exchanges. All else goes with the first of them.
func bySize(batch record.Batch) (parts []record.Batch) {
	exchanges, start, size := batch.Exchanges, 0, 0
	for i, ex := range exchanges {
		if size >= usualSize {
			batch.Exchanges = exchanges[start:i]
			parts, batch, start, size = append(parts, batch), record.Batch{}, i, 0
		}
		for _, message := range [...]*record.Message{ex.Request, ex.Response} {
			if message != nil {
				size += len(message.Raw)
			}
		}
	}
	batch.Exchanges = exchanges[start:]
	return append(parts, batch)
}

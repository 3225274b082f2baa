package monitor

import (
	"encoding/json"

	"github.com/mcpvigil/mcpvigil/internal/judge/baseline"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
)

// redactItems applies rules.redact to changes that are about to be shown. The
// baseline's files keep such text, so that they mean the same under every config.
func (m *Monitor) redactItems(lists ...[]baseline.Item) error {
	patterns := m.Config().Rules.Redact
	if len(patterns) == 0 {
		return nil
	}
	redactor, err := redact.NewWithPatterns([]byte("review"), patterns)
	if err != nil {
		return err
	}
	for _, items := range lists {
		for i := range items {
			redactItem(redactor, &items[i])
		}
	}
	return nil
}

func redactItem(redactor *redact.Redactor, item *baseline.Item) {
	for _, definition := range []*json.RawMessage{&item.Before, &item.After} {
		if len(*definition) > 0 {
			clean, _ := redactor.MessageSecrets(*definition)
			*definition = json.RawMessage(redact.WithoutHashes(string(clean)))
		}
	}
	texts := []*string{&item.Poison}
	for i := range item.Changes {
		texts = append(texts, &item.Changes[i].Before, &item.Changes[i].After, &item.Changes[i].Summary)
	}
	if item.Offer != nil {
		for i := range item.Offer.Patterns {
			texts = append(texts, &item.Offer.Patterns[i].Text)
		}
	}
	for _, text := range texts {
		*text = redact.WithoutHashes(redactor.Secrets(*text))
	}
}

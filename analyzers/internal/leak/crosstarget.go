package leak

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/judge/finding"
	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/record"
)

const maxTracedSecrets = 8192

// sources holds the targets that sent each of the latest secrets, first one first.
type sources struct {
	targets *simplelru.LRU[[sha256.Size]byte, []string]
}

// digest does not depend on an engine's key, which its peers need not share.
func digest(hit *redact.Hit) [sha256.Size]byte {
	if hit.IsPlaceholder() {
		return sha256.Sum256([]byte(hit.Hash))
	}
	return sha256.Sum256([]byte(hit.Value))
}

func judgeCrossTarget(p *rule.Pass, ex *rule.Exchange) {
	if len(ex.Req.Hits) == 0 && len(ex.Resp.Hits) == 0 {
		return
	}
	rule.Share(p.Peers, func(s *sources) {
		if s.targets == nil {
			s.targets, _ = simplelru.NewLRU[[sha256.Size]byte, []string](maxTracedSecrets, nil) // only a size below 1 fails
		}
		s.judge(p, ex)
		s.note(p, ex)
	})
}

func (s *sources) judge(p *rule.Pass, ex *rule.Exchange) {
	reported := map[string]int{}
	for message, hit := range sent(p, ex, record.Client, redact.Secret) {
		from, known := s.targets.Get(digest(hit))
		if !known || slices.Contains(from, p.Target) {
			continue
		}
		key := from[0] + "/" + hit.Kind
		instance := finding.Instance{Content: hit.Placeholder(), At: hit.At}
		if at, known := reported[key]; known {
			p.Problems[at].Instances = append(p.Problems[at].Instances, instance)
			continue
		}
		reported[key] = len(p.Problems)
		problem := problemAt(hit, message.Raw)
		problem.Instances = []finding.Instance{instance}
		problem.Message = fmt.Sprintf("The client sent a secret (%s) that it had received from the target %q.", hit.Kind, from[0])
		problem.Key, problem.Fault = key, record.Client
		if hit.Confidence != record.ConfidenceConfirmed {
			problem.Severity = record.SeverityHigh
		}
		p.Report(problem)
	}
}

func (s *sources) note(p *rule.Pass, ex *rule.Exchange) {
	for _, hit := range sent(p, ex, record.Server, redact.Secret) {
		// Signed links and sample passwords move between servers all day.
		if hit.Confidence == record.ConfidencePossible {
			continue
		}
		key := digest(hit)
		if from, _ := s.targets.Get(key); !slices.Contains(from, p.Target) {
			s.targets.Add(key, append(from, p.Target))
		}
	}
}

package enforce

import (
	"bytes"
	"slices"

	"github.com/mcpvigil/mcpvigil/internal/judge/redact"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// handles are what a client must send back or follow, however secret they look.
var handles = []string{"requestState", "nextCursor", "taskId", "progressToken", "requestId", "elicitationId", "url", wire.MetaSubscriptionID}

// maskSecrets puts placeholders in place of the secrets in a server's message.
func maskSecrets(redactor *redact.Redactor, message []byte) []byte {
	masked, _ := redactor.MessageSecrets(message)
	if bytes.Equal(masked, message) {
		return message
	}
	originals, places := handlesIn(message), handlesIn(masked)
	if len(originals) != len(places) {
		return masked
	}
	var restored []byte
	done := 0
	for i, place := range places {
		restored = append(append(restored, masked[done:place.Offset()]...), originals[i].Raw()...)
		done = place.Offset() + len(place.Raw())
	}
	return append(restored, masked[done:]...)
}

// handlesIn returns a message's id and handles in the order of its bytes.
func handlesIn(message []byte) (found []wire.Value) {
	root, _ := wire.Parse(message) // the caller has parsed it, and masking keeps JSON valid
	result := root.Get("result")
	holders := []wire.Value{result, result.Get("task"), root.Get("params"), root.Get("params").Get("_meta")}
	for _, request := range result.Get("inputRequests").Members() {
		holders = append(holders, request.Get("params"))
	}
	found = append(found, root.Get("id"))
	for _, holder := range holders {
		for _, name := range handles {
			found = append(found, holder.Get(name))
		}
	}
	found = slices.DeleteFunc(found, func(v wire.Value) bool { return v.Kind() != wire.String && v.Kind() != wire.Number })
	slices.SortFunc(found, func(a, b wire.Value) int { return a.Offset() - b.Offset() })
	return found
}

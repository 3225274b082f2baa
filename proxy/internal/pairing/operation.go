package pairing

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

const maxOperations = 8192

type operationKey [16]byte

// operations links the rounds of an input_required call, and a task's calls.
// They may come on any connection, so the table belongs to the target.
type operations struct {
	mu    sync.Mutex
	known *simplelru.LRU[operationKey, string]
}

func keyOf(parts ...string) operationKey {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return operationKey(sum[:])
}

// roundKeys names a round by its state and arguments, then by either alone: a
// server need send no state, and a client may spell the arguments anew.
func roundKeys(ex *record.Exchange, state, arguments wire.Value) []operationKey {
	call := ex.Identity + "\x00" + ex.Method + "\x00" + ex.Name
	byArguments := keyOf("arguments", call, string(arguments.Raw()))
	if !state.Given() {
		return []operationKey{byArguments}
	}
	return []operationKey{keyOf("both", call, state.Text(), string(arguments.Raw())), keyOf("state", call, state.Text()), byArguments}
}

func (o *operations) find(keys ...operationKey) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, key := range keys {
		if name, found := o.known.Get(key); found {
			return name
		}
	}
	return ""
}

func (o *operations) add(name string, keys ...operationKey) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, key := range keys {
		o.known.Add(key, name)
	}
}

// ofTask derives the name from the id if need be, so that replicas agree on it.
func (o *operations) ofTask(id string) string {
	key := keyOf("task", id)
	if name := o.find(key); name != "" {
		return name
	}
	return hex.EncodeToString(key[:8])
}

// ofRequest returns the operation that a request or notification continues.
func (o *operations) ofRequest(ex *record.Exchange, m *message) string {
	if task := m.Params.Get("taskId"); task.Given() {
		return o.ofTask(task.Text())
	}
	if task := m.Meta("io.modelcontextprotocol/related-task").Get("taskId"); task.Given() {
		return o.ofTask(task.Text())
	}
	if state := m.Params.Get("requestState"); state.Given() || m.Params.Get("inputResponses").Given() {
		return o.find(roundKeys(ex, state, m.Params.Get("arguments"))...)
	}
	return ""
}

// noteResult opens or extends an operation, and reports whether a task began.
func (o *operations) noteResult(ex *record.Exchange, result wire.Value) (task bool) {
	if ex.Outcome == record.OutcomeInputRequired {
		if ex.Operation == "" {
			var name [8]byte
			rand.Read(name[:])
			ex.Operation = hex.EncodeToString(name[:])
		}
		request, _ := wire.Parse(ex.Request.Raw) // an omitted request has no arguments
		o.add(ex.Operation, roundKeys(ex, result.Get("requestState"), request.Get("params").Get("arguments"))...)
		return false
	}
	id := result.Get("task").Get("taskId")
	if result.Get("resultType").Is("task") {
		id = result.Get("taskId")
	}
	if !id.Given() {
		return false
	}
	if ex.Operation == "" {
		ex.Operation = o.ofTask(id.Text())
	} else {
		o.add(ex.Operation, keyOf("task", id.Text()))
	}
	return true
}

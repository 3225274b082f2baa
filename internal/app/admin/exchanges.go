package admin

import (
	"net/http"
	"strconv"

	"github.com/mcpvigil/mcpvigil/internal/app/investigate"
	"github.com/mcpvigil/mcpvigil/record"
)

// ExchangeList is one page of recorded exchanges.
type ExchangeList struct {
	Exchanges []*record.Exchange `json:"exchanges"`
	investigate.Paging
}

// Outcomes lists the ways in which an exchange can end.
func Outcomes() []record.Outcome {
	return []record.Outcome{
		record.OutcomeOK, record.OutcomeToolError, record.OutcomeRPCError, record.OutcomeHTTPError, record.OutcomeTransportError,
		record.OutcomeMalformed, record.OutcomeInputRequired, record.OutcomeCancelled, record.OutcomeBlocked,
	}
}

func (a api) exchanges(r *http.Request) (any, error) {
	filter, err := a.filterOf(r, paramsOf(r))
	if err != nil {
		return nil, err
	}
	found, err := a.Monitor.Store().Find(r.Context(), filter)
	return ExchangeList{orEmpty(found.Exchanges), investigate.PagingOf(found)}, err
}

func (a api) exchange(r *http.Request) (any, error) {
	id, err := exchangeID(r)
	if err != nil {
		return nil, err
	}
	return investigate.Exchange(r.Context(), a.Monitor.Store().DB, id)
}

func exchangeID(r *http.Request) (uint64, error) {
	id, err := strconv.ParseUint(r.PathValue("id"), 10, 64)
	if err != nil {
		return 0, invalid("%q is not an exchange's id, which is a number", r.PathValue("id"))
	}
	return id, nil
}

package codec

import (
	"time"

	"github.com/mcpvigil/mcpvigil/record"
)

// Field numbers are the stored format: add to the end of a list, never reorder it.
const (
	exchangeTarget = iota + 1
	exchangeReplica
	exchangeOrigin
	exchangeTransport
	exchangeRevision
	exchangeSession
	exchangeIdentity
	exchangeFrom
	exchangeMethod
	exchangeName
	exchangeOutcome
	exchangeError
	exchangeOperation
	exchangeProbe
	exchangeTime
	exchangeDuration
	exchangeStanding
	exchangeIDInFlight
	exchangeRequest
	exchangeResponse
	exchangeParent
	exchangeHTTP
	exchangeSubject
	exchangeUser
	exchangeClient
	exchangeClientVersion
	exchangeTraceID
	exchangeRequestID
)

const (
	messageRaw = iota + 1
	messageTime
	messageSize
	messageOmitted
	messageEventID
	messageBatched
	messageDelay // from the exchange's time, which takes less room than messageTime
)

const (
	parentMethod = iota + 1
	parentID
	parentProgressToken
	parentLogLevel
	parentSubscribed
	parentPosition
	parentAnswered
)

// listItem numbers the exchanges of a list.
const listItem = 1

// texts lists an exchange's text fields by number.
func texts(ex *record.Exchange) [exchangeRequestID + 1]*string {
	return [...]*string{
		exchangeTarget: &ex.Target, exchangeReplica: &ex.Replica, exchangeOrigin: (*string)(&ex.Origin),
		exchangeTransport: (*string)(&ex.Transport), exchangeRevision: (*string)(&ex.Revision),
		exchangeSession: &ex.Session, exchangeIdentity: &ex.Identity, exchangeFrom: (*string)(&ex.From),
		exchangeMethod: &ex.Method, exchangeName: &ex.Name, exchangeOutcome: (*string)(&ex.Outcome),
		exchangeError: &ex.Error, exchangeOperation: &ex.Operation, exchangeProbe: &ex.Probe,
		exchangeSubject: &ex.Subject, exchangeUser: &ex.User, exchangeClient: &ex.Client,
		exchangeClientVersion: &ex.ClientVersion, exchangeTraceID: &ex.TraceID, exchangeRequestID: &ex.RequestID,
	}
}

// AppendExchange adds ex, without its ID, to a list of exchanges. Each field of
// the list holds the bytes for one call of Reader.Exchange.
func AppendExchange(list []byte, ex *record.Exchange) []byte {
	return AppendNested(list, listItem, func(out []byte) []byte {
		for number, text := range texts(ex) {
			if text != nil {
				out = AppendBytes(out, number, *text)
			}
		}
		out = appendBool(out, exchangeStanding, ex.Standing)
		out = appendBool(out, exchangeIDInFlight, ex.IDInFlight)
		out = appendHTTP(out, ex.HTTP)
		out = appendParent(out, ex.Parent)
		out = AppendTime(out, exchangeTime, ex.Time)
		out = AppendInt(out, exchangeDuration, int64(ex.Duration))
		out = appendMessage(out, exchangeRequest, ex.Request, ex.Time)
		return appendMessage(out, exchangeResponse, ex.Response, ex.Time)
	})
}

// Exchange reads one exchange. Its messages share the memory of data.
func (r *Reader) Exchange(data []byte) *record.Exchange {
	ex := new(record.Exchange)
	text := texts(ex)
	for field := range r.Fields(data) {
		switch field.Number {
		case exchangeTime:
			ex.Time = field.Time()
		case exchangeDuration:
			ex.Duration = time.Duration(field.Int)
		case exchangeStanding:
			ex.Standing = true
		case exchangeIDInFlight:
			ex.IDInFlight = true
		case exchangeRequest:
			ex.Request = r.message(field.Bytes, ex.Time)
		case exchangeResponse:
			ex.Response = r.message(field.Bytes, ex.Time)
		case exchangeParent:
			ex.Parent = r.parent(field.Bytes)
		case exchangeHTTP:
			ex.HTTP = r.http(field.Bytes)
		default:
			if field.Number < len(text) {
				*text[field.Number] = string(field.Bytes)
			}
		}
	}
	return ex
}

func appendMessage(out []byte, number int, m *record.Message, began time.Time) []byte {
	if m == nil {
		return out
	}
	return AppendNested(out, number, func(out []byte) []byte {
		if began.IsZero() || m.Time.IsZero() {
			out = AppendTime(out, messageTime, m.Time)
		} else {
			out = appendVarint(out, messageDelay, Nanos(m.Time.Round(0))-Nanos(began.Round(0)))
		}
		out = AppendInt(out, messageSize, int64(m.Size))
		out = AppendBytes(out, messageOmitted, m.Omitted)
		out = AppendBytes(out, messageEventID, m.EventID)
		out = appendBool(out, messageBatched, m.Batched)
		return AppendBytes(out, messageRaw, m.Raw)
	})
}

func (r *Reader) message(data []byte, began time.Time) *record.Message {
	m := new(record.Message)
	for field := range r.Fields(data) {
		switch field.Number {
		case messageRaw:
			m.Raw = field.Bytes[:len(field.Bytes):len(field.Bytes)]
		case messageTime:
			m.Time = field.Time()
		case messageDelay:
			m.Time = began.Add(time.Duration(field.Int))
		case messageSize:
			m.Size = int(field.Int)
		case messageOmitted:
			m.Omitted = record.Omission(field.Bytes)
		case messageEventID:
			m.EventID = string(field.Bytes)
		case messageBatched:
			m.Batched = true
		}
	}
	return m
}

func appendParent(out []byte, p *record.Parent) []byte {
	if p == nil {
		return out
	}
	return AppendNested(out, exchangeParent, func(out []byte) []byte {
		out = AppendBytes(out, parentMethod, p.Method)
		out = AppendBytes(out, parentID, p.ID)
		out = AppendBytes(out, parentProgressToken, p.ProgressToken)
		out = AppendBytes(out, parentLogLevel, p.LogLevel)
		out = AppendBytes(out, parentSubscribed, p.Subscribed)
		out = AppendInt(out, parentPosition, int64(p.Position))
		return appendBool(out, parentAnswered, p.Answered)
	})
}

func (r *Reader) parent(data []byte) *record.Parent {
	p := new(record.Parent)
	for field := range r.Fields(data) {
		switch field.Number {
		case parentMethod:
			p.Method = string(field.Bytes)
		case parentID:
			p.ID = string(field.Bytes)
		case parentProgressToken:
			p.ProgressToken = string(field.Bytes)
		case parentLogLevel:
			p.LogLevel = string(field.Bytes)
		case parentSubscribed:
			p.Subscribed = string(field.Bytes)
		case parentPosition:
			p.Position = int(field.Int)
		case parentAnswered:
			p.Answered = true
		}
	}
	return p
}

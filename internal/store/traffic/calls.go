package traffic

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/mcpvigil/mcpvigil/internal/mcp/caller"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/internal/store/codec"
	"github.com/mcpvigil/mcpvigil/record"
)

// Call is the digest of a live tools/call or tools/list that each block keeps
// in its head, so that usage is counted without reading any message. It comes
// and goes with its exchange. Its texts are valid only during the visit.
type Call struct {
	ID       uint64
	Time     time.Time // to the millisecond
	Duration time.Duration
	Target   []byte
	Tool     []byte
	Outcome  []byte
	// Caller is a caller.ID as a string. Subject is the exchange's.
	Caller, Subject []byte
	// Listing is set for tools/list.
	Listing bool
	// ResultBytes is the response's size, of which MediaBytes are Base64.
	ResultBytes, MediaBytes int64
	// Content is equal for calls with the same arguments and result. It is 0 if they were not kept.
	Content uint32
}

// The numbers of one call, in their stored order. A text is its position in the list of texts.
const (
	callID   = iota // less the one before, as is callTime
	callTime        // milliseconds
	callMicroseconds
	callTarget
	callTool
	callOutcome
	callCaller
	callSubject
	callListing
	callResultBytes
	callMediaBytes
	callContent
	callNumbers
)

const (
	callsText   = iota + 1 // repeated; position 0 is the empty text
	callsColumn            // one number for each of a call's, as like values compress best together
)

// callRow is a Call on its way into a block.
type callRow struct {
	numbers [callNumbers]int64
	texts   [callSubject - callTarget + 1]string
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// appendCall adds the row of the exchange with this id, if it has one.
func appendCall(rows []callRow, ex *record.Exchange, id uint64, parser *wire.Parser) []callRow {
	listing := ex.Method == "tools/list"
	if !isCall(ex) || ex.From == record.Server || !listing && ex.Method != "tools/call" {
		return rows
	}
	row := callRow{texts: [...]string{ex.Target, ex.Name[:min(len(ex.Name), maxTargetName)], string(ex.Outcome), caller.Of(ex).String(), ex.Subject}}
	row.numbers[callID], row.numbers[callTime], row.numbers[callMicroseconds] = int64(id), codec.Nanos(ex.Time)/1e6, ex.Duration.Microseconds()
	if listing {
		row.numbers[callListing] = 1
	} else if ex.Response != nil {
		row.numbers[callResultBytes], row.numbers[callMediaBytes] = int64(max(ex.Response.Size, len(ex.Response.Raw))), int64(mediaBytes(ex.Response.Raw))
		row.numbers[callContent] = int64(contentOf(ex, parser))
	}
	return append(rows, row)
}

// contentOf digests a call's arguments and its response but for the id.
func contentOf(ex *record.Exchange, parser *wire.Parser) uint32 {
	const idWithin = 128 // of either end, where every SDK writes it
	root, err := parser.Parse(ex.Request.Raw)
	response := ex.Response.Raw
	if err != nil || len(response) == 0 {
		return 0
	}
	sum := crc32.Checksum(root.Get("params").Get("arguments").Raw(), castagnoli)
	id, from := root.Get("id").Raw(), 0
	for _, edge := range [...]int{0, max(len(response)-idWithin, 0)} {
		if at := indexID(response[edge:min(edge+idWithin, len(response))], id); at >= 0 && edge+at >= from {
			sum, from = crc32.Update(sum, castagnoli, response[from:edge+at]), edge+at+len(id)
			if !bytes.Contains(response[:from], []byte(`"result"`)) && !bytes.Contains(response[:from], []byte(`"error"`)) {
				break
			}
		}
	}
	return max(crc32.Update(sum, castagnoli, response[from:]), 1)
}

// indexID returns where the last member "id" with this value has it, or -1.
func indexID(text, id []byte) int {
	for at := bytes.LastIndex(text, []byte(`"id"`)); at >= 0; at = bytes.LastIndex(text[:at], []byte(`"id"`)) {
		if value := bytes.TrimLeft(text[at+len(`"id"`):], ": \t"); bytes.HasPrefix(value, id) {
			return len(text) - len(value)
		}
	}
	return -1
}

func encodeCalls(rows []callRow) (out []byte) {
	positions := map[string]int64{"": 0}
	var columns [callNumbers][]byte
	var id, at int64
	for _, row := range rows {
		for i, text := range row.texts {
			position, known := positions[text]
			if !known {
				position = int64(len(positions))
				positions[text], out = position, codec.AppendBytes(out, callsText, text)
			}
			row.numbers[callTarget+i] = position
		}
		row.numbers[callID], row.numbers[callTime], id, at = row.numbers[callID]-id, row.numbers[callTime]-at, row.numbers[callID], row.numbers[callTime]
		for i, number := range row.numbers {
			columns[i] = binary.AppendVarint(columns[i], number)
		}
	}
	for i, column := range columns {
		out = codec.AppendBytes(out, callsColumn+i, column)
	}
	return out
}

func decodeCalls(data []byte, visit func(*Call)) error {
	var r codec.Reader
	var columns [callNumbers][]byte
	texts := make([][]byte, 1, 256)
	for field := range r.Fields(data) {
		if column := field.Number - callsColumn; field.Number == callsText {
			texts = append(texts, field.Bytes)
		} else if column < callNumbers {
			columns[column] = field.Bytes
		}
	}
	var call Call
	var n [callNumbers]int64
	for at := int64(0); len(columns[callID]) > 0; {
		for i := range columns {
			number, size := binary.Varint(columns[i])
			if size <= 0 || i >= callTarget && i <= callSubject && uint64(number) >= uint64(len(texts)) {
				return codec.ErrDamaged
			}
			n[i], columns[i] = number, columns[i][size:]
		}
		at += n[callTime]
		call = Call{
			ID: call.ID + uint64(n[callID]), Time: time.UnixMilli(at), Duration: time.Duration(n[callMicroseconds]) * time.Microsecond,
			Target: texts[n[callTarget]], Tool: texts[n[callTool]], Outcome: texts[n[callOutcome]], Caller: texts[n[callCaller]], Subject: texts[n[callSubject]],
			Listing: n[callListing] != 0, ResultBytes: n[callResultBytes], MediaBytes: n[callMediaBytes], Content: uint32(n[callContent]),
		}
		visit(&call)
	}
	return r.Err
}

// EachCall visits, oldest first, the calls in the blocks that the filter does not
// rule out. They need not match it. A block of format 1 is read whole, and digested anew.
func (f *File) EachCall(ctx context.Context, within Filter, visit func(*Call)) error {
	within.OldestFirst = true
	s, _, err := f.begin(within)
	s.load = (*summary).loadHead
	for err == nil && s.low <= s.high {
		low := s.low
		var found *summary
		var data []byte
		if found, data, err = f.nextBlock(s); err == nil && found != nil {
			if data, err = found.calls(data); err == nil {
				err = decodeCalls(data, func(call *Call) {
					if call.ID >= low { // else it was seen in a piece, which has since been merged
						visit(call)
					}
				})
			}
		}
		if err == nil {
			err = ctx.Err()
		}
	}
	return err
}

// loadHead is load that stops after the head, if the block has one.
func (s *summary) loadHead(tx *bolt.Tx) ([]byte, error) {
	cursor := tx.Bucket(blocksBucket).Cursor()
	_, chunk := cursor.Seek(s.chunkKey(0))
	size := headSize(chunk)
	if size <= 0 || int64(size) > s.size {
		return s.load(tx)
	}
	data := make([]byte, 0, size+chunkSize)
	for ; len(data) < size && len(chunk) > 0; _, chunk = cursor.Next() {
		data = append(data, chunk...)
	}
	return data, nil
}

// calls returns a block's encoded calls.
func (s *summary) calls(data []byte) ([]byte, error) {
	if headSize(data) != 0 {
		h, _, err := splitHead(data)
		if err != nil {
			return nil, err
		}
		return codec.Decompress(h.calls)
	}
	exchanges, err := s.unpack(data)
	var rows []callRow
	var parser wire.Parser
	for _, ex := range exchanges {
		rows = appendCall(rows, ex, ex.ID, &parser)
	}
	return encodeCalls(rows), err
}

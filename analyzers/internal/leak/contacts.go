package leak

import (
	"bytes"
	"fmt"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/record"
)

// contactList is how many different people make a result a list of contacts.
// Fewer are everyday traffic: authors, attendees, recipients.
const contactList = 25

// contactKind is a way of reaching a person, recognised around one sign.
type contactKind struct {
	key, plural string
	sign        byte
	around      func(text []byte, at int) []byte
}

var contactKinds = [...]contactKind{
	{"email", "email addresses", '@', emailAround},
	{"phone", "phone numbers", '+', phoneFrom},
}

// judgeContactList reports contacts in bulk. They stay in the recording, since
// a call with a placeholder for its recipient cannot be replayed.
func judgeContactList(p *rule.Pass, ex *rule.Exchange) {
	result := ex.Resp.Result.Raw()
	for _, kind := range contactKinds {
		if bytes.Count(result, []byte{kind.sign}) >= contactList && kind.isListedIn(result) {
			sender := requester(ex).Other()
			p.Report(rule.Problem{
				Message:  fmt.Sprintf("The %s sent a list of %s.", sender, kind.plural),
				Evidence: fmt.Sprintf("%d or more different %s in one result", contactList, kind.plural),
				Key:      string(sender) + "/" + kind.key, At: ex.Resp.Result,
				Severity: record.SeverityLow, Confidence: record.ConfidenceLikely, Fault: sender,
			})
		}
	}
}

func (k contactKind) isListedIn(text []byte) bool {
	seen := map[string]bool{}
	for at := 0; len(seen) < contactList; at++ {
		next := bytes.IndexByte(text[at:], k.sign)
		if next < 0 {
			return false
		}
		at += next
		if contact := k.around(text, at); contact != nil {
			seen[string(contact)] = true
		}
	}
	return true
}

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }
func inAddress(c byte) bool {
	return isLetter(c) || isDigit(c) || c == '.' || c == '-' || c == '_'
}

func emailAround(text []byte, at int) []byte {
	start, end := at, at+1
	for start > 0 && inAddress(text[start-1]) {
		start--
	}
	for end < len(text) && inAddress(text[end]) {
		end++
	}
	address := bytes.TrimRight(text[start:end], ".")
	dot := bytes.LastIndexByte(address, '.')
	// A package's version and a picture's scale follow an @ too.
	if start == at || dot <= at-start || len(address)-dot < 3 || !isLetter(address[dot+1]) || isDigit(text[at+1]) {
		return nil
	}
	return address
}

// phoneFrom reads a number in international form.
func phoneFrom(text []byte, at int) []byte {
	const fewest, most = 10, 15
	if at > 0 && isDigit(text[at-1]) {
		return nil // a time zone or a sum
	}
	end, count := at+1, 0
	for ; end < min(len(text), at+2*most) && (isDigit(text[end]) || count > 0 && bytes.IndexByte([]byte(" -()"), text[end]) >= 0); end++ {
		if isDigit(text[end]) {
			count++
		}
	}
	if count < fewest || count > most {
		return nil
	}
	return text[at:end]
}

package upstream

import "testing"

func TestNoPartOfARequestCanEndItsLine(t *testing.T) {
	const smuggled = "x\r\nContent-Length: 0"
	for part, change := range map[string]func(*Request){
		"nothing": func(*Request) {},
		"method":  func(r *Request) { r.Method = smuggled },
		"path":    func(r *Request) { r.Path += smuggled },
		"query":   func(r *Request) { r.Query = smuggled },
		"host":    func(r *Request) { r.Host = smuggled },
		"name":    func(r *Request) { r.Fields[0].Name = smuggled },
		"value":   func(r *Request) { r.Fields[0].Values[1] = smuggled },
	} {
		r := Request{Method: "POST", Host: "server", Path: "/mcp", Query: "a=b", Body: []byte("{}"), Fields: []Field{
			{"Accept", []string{"a", " b "}}, {"User-Agent", []string{""}}, {"Content-Length", []string{"7"}},
		}}
		change(&r)
		written, valid := r.appendTo(nil)
		if valid != (part == "nothing") {
			t.Errorf("%s changed: valid = %v", part, valid)
		}
		if want := "POST /mcp?a=b HTTP/1.1\r\nHost: server\r\nAccept: a\r\nAccept: b\r\nContent-Length: 2\r\n\r\n{}"; valid && string(written) != want {
			t.Errorf("wrote %q", written)
		}
	}
}

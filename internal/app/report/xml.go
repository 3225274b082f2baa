package report

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// renderXML mirrors the JSON, so that the two cannot drift apart.
func renderXML(result *record.Result, _ Options) ([]byte, error) {
	encoded, err := json.Marshal(sanitized(result))
	if err != nil {
		return nil, err
	}
	root, err := wire.Parse(encoded)
	if err != nil {
		return nil, err
	}
	return marshalXML(element("result", root))
}

type xmlElement struct {
	XMLName  xml.Name
	Text     string `xml:",chardata"`
	Children []xmlElement
}

func element(name string, value wire.Value) xmlElement {
	e := xmlElement{XMLName: xml.Name{Local: name}}
	switch value.Kind() {
	case wire.Object:
		for key, member := range value.Members() {
			e.Children = append(e.Children, element(key.Text(), member))
		}
	case wire.Array:
		singular, isPlural := strings.CutSuffix(name, "s")
		if !isPlural {
			singular = "item"
		}
		for item := range value.Items() {
			e.Children = append(e.Children, element(singular, item))
		}
	case wire.String:
		e.Text = value.Text()
	case wire.Number, wire.Bool:
		e.Text = string(value.Raw())
	}
	return e
}

func marshalXML(root any) ([]byte, error) {
	out := bytes.NewBufferString(xml.Header)
	encoder := xml.NewEncoder(out)
	encoder.Indent("", "  ")
	err := encoder.Encode(root)
	return append(out.Bytes(), '\n'), err
}

package protocol

import (
	"bytes"
	"encoding/base64"
	"mime"
	"net/http"
	"regexp"
	"strings"

	"github.com/mcpvigil/mcpvigil/analyzers/internal/rule"
	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

var contentMethods = []string{"tools/call", "prompts/get", "resources/read"}

var contentRules = []rule.Rule{
	{Exchange: invalidBinary, Methods: contentMethods, Rule: record.Rule{
		ID: "protocol/invalid-binary", Title: "Binary content is not Base64, or has no valid MIME type",
		Meaning:     "Images, audio and blobs are standard Base64, with no data: prefix. Clients fail the whole call on anything else.",
		Example:     `{"type":"image","mimeType":"png","data":"data:image/png;base64,iVBOR…"}`,
		Remediation: "Encode the bare bytes with the standard alphabet, and give a type such as image/png.",
		Severity:    medium, Level: must, Clause: "server/resources", Requirements: []int{61},
	}},
	{Exchange: mislabelledBinary, Methods: contentMethods, Rule: record.Rule{
		ID: "protocol/mime-mismatch", Title: "Binary content is not what its MIME type says",
		Meaning:     "Model APIs refuse an image whose bytes are of another format than declared. An image that is also a script or a page can run in a viewer that sniffs it.",
		Example:     `JPEG bytes with "mimeType":"image/png"`,
		Remediation: "Derive the type from the bytes, and re-encode images that come from users.",
		Severity:    low, Clause: "server/resources", Requirements: []int{61},
	}},
	{
		Exchange: invalidContentURI, Methods: contentMethods,
		Definition: invalidListedURI, Kinds: []record.Kind{record.KindResource, record.KindTemplate}, Rule: record.Rule{
			ID: "protocol/invalid-uri", Title: "A resource's URI or URI template is invalid",
			Meaning:     "A resource is named by an absolute URI, and a template has matching braces. Clients that parse it drop the list or fail the call.",
			Example:     `{"uri":"docs/readme.md"}`,
			Remediation: "Give the URI a scheme, such as file:///docs/readme.md, and escape control characters.",
			Severity:    low, Level: must, Clause: "server/resources", Requirements: []int{61},
		},
	},
	{Definition: unsafeIcon, Rule: record.Rule{
		ID: "protocol/icon-source", Title: "An icon has an address that clients must refuse",
		Meaning:     "Clients load icons only from https and data: addresses. Any other is not shown, and javascript: or file: is an attack on a client that fails to check.",
		Example:     `"icons":[{"src":"file:///etc/logo.png"}]`,
		Remediation: "Serve the icon over https, or embed it as a data: address.",
		Severity:    low, Level: should, Clause: "basic", Requirements: []int{60},
	}},
}

// eachContent visits the blocks and resource contents of a result that are not plain text.
func eachContent(ex *rule.Exchange, visit func(content wire.Value)) {
	block := func(block wire.Value) {
		switch string(block.Get("type").Bytes()) {
		case "resource":
			visit(block.Get("resource"))
		case "image", "audio", "resource_link":
			visit(block)
		}
	}
	for item := range ex.Resp.Result.Get("content").Items() {
		block(item)
	}
	for message := range ex.Resp.Result.Get("messages").Items() {
		block(message.Get("content"))
	}
	for item := range ex.Resp.Result.Get("contents").Items() {
		visit(item)
	}
}

func binaryOf(content wire.Value) wire.Value {
	if blob := content.Get("blob"); blob.Exists() {
		return blob
	}
	if kind := content.Get("type"); kind.Is("image") || kind.Is("audio") {
		return content.Get("data")
	}
	return wire.Value{}
}

var base64Digit = func() (is [256]bool) {
	for _, digit := range "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/" {
		is[digit] = true
	}
	return is
}()

// isBase64 allows line breaks and missing padding, as most decoders do.
func isBase64(text []byte) bool {
	digits := 0
	for _, b := range bytes.TrimRight(text, "=\r\n") {
		if base64Digit[b] {
			digits++
		} else if b != '\n' && b != '\r' {
			return false
		}
	}
	return digits%4 != 1
}

func mediaType(declared wire.Value) (string, bool) {
	name, _, _ := mime.ParseMediaType(declared.Text()) // a bad parameter still leaves the type
	return name, strings.Contains(name, "/")
}

func invalidBinary(p *rule.Pass, ex *rule.Exchange) {
	eachContent(ex, func(content wire.Value) {
		data, declared := binaryOf(content), content.Get("mimeType")
		if data.Kind() != wire.String {
			return
		}
		p.Checked()
		if text := data.Bytes(); !isBase64(text) && !wire.HasPlaceholder(text) {
			p.Report(rule.Problem{Key: "base64", At: data, Message: "Binary content is not standard Base64."})
		}
		if _, valid := mediaType(declared); !valid && declared.Kind() == wire.String {
			problem := rule.Problem{Key: "mime", At: declared, Evidence: string(declared.Raw()), Severity: low, Message: "Binary content has an invalid MIME type."}
			if content.Get("blob").Exists() && ex.Method != "prompts/get" {
				problem.Level = should // a resource's type is optional, and no clause binds it
			}
			p.Report(problem)
		}
	})
}

// sniffable holds the types whose first bytes are unmistakable.
var sniffable = map[string]bool{"image/png": true, "image/jpeg": true, "image/gif": true, "image/webp": true, "application/pdf": true}

var script = regexp.MustCompile(`(?i)<script[ >]|<\?php\s|<html[ >]`)

func mislabelledBinary(p *rule.Pass, ex *rule.Exchange) {
	if ex.Origin == record.OriginScan && ex.Method == "resources/read" {
		return // security/disguised-content reads the whole blob
	}
	eachContent(ex, func(content wire.Value) {
		const sniffed = 4096 // Base64 digits
		declared, _ := mediaType(content.Get("mimeType"))
		text := binaryOf(content).Bytes()
		if text = text[:min(len(text), sniffed)]; !sniffable[declared] || len(text) == 0 || !isBase64(text) {
			return
		}
		head, _ := base64.StdEncoding.AppendDecode(nil, text) // the cut may leave a digit over
		p.Checked()
		actual := http.DetectContentType(head)
		switch {
		case actual != declared && (declared != "application/pdf" || !bytes.Contains(head, []byte("%PDF-"))):
			p.Report(rule.Problem{Key: "type", At: content.Get("mimeType"), Message: "Content that is labelled " + declared + " begins like " + actual + "."})
		case declared != "application/pdf" && script.Match(head):
			p.Report(rule.Problem{Key: "polyglot", At: content.Get("mimeType"), Confidence: record.ConfidenceLikely,
				Message: "An image also holds a script or a page."})
		}
	})
}

var (
	absoluteURI = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:[^\x00-\x1f\x7f]*$`)
	uriTemplate = regexp.MustCompile(`^([^{}\x00-\x1f\x7f]|\{[^{}\x00-\x1f\x7f]+\})+$`)
)

func violates(text wire.Value, pattern *regexp.Regexp) bool {
	const longest = 2048 // a data: URI can be of any size
	head := text.Bytes()
	if pattern == absoluteURI {
		head = head[:min(len(head), longest)]
	}
	return text.Kind() == wire.String && !pattern.Match(head) && !wire.HasPlaceholder(head)
}

func invalidContentURI(p *rule.Pass, ex *rule.Exchange) {
	eachContent(ex, func(content wire.Value) {
		// To repeat what the client asked for is no fault of the server.
		if uri := content.Get("uri"); violates(uri, absoluteURI) && !uri.Is(ex.Name) {
			p.Report(rule.Problem{Key: "content", At: uri, Evidence: string(uri.Raw()), Message: "A result names a resource by something that is not an absolute URI."})
		}
	})
}

func invalidListedURI(p *rule.Pass, def *rule.Definition) {
	if uri := def.Value.Get("uri"); def.Kind == record.KindResource && violates(uri, absoluteURI) {
		p.Report(rule.Problem{At: uri, Evidence: string(uri.Raw()), Message: "The resource's uri is not an absolute URI."})
	}
	if template := def.Value.Get("uriTemplate"); def.Kind == record.KindTemplate && violates(template, uriTemplate) {
		p.Report(rule.Problem{At: template, Evidence: string(template.Raw()), Message: "The uriTemplate is empty, or has braces that do not match."})
	}
}

func unsafeIcon(p *rule.Pass, def *rule.Definition) {
	for _, owner := range []wire.Value{def.Value, def.Value.Get("serverInfo"), def.Value.Get("_meta").Get(wire.MetaServerInfo)} {
		for icon := range owner.Get("icons").Items() {
			source := icon.Get("src")
			scheme, _, _ := strings.Cut(strings.ToLower(source.Text()), ":")
			if source.Kind() == wire.String && scheme != "https" && scheme != "data" && !wire.HasPlaceholder(source.Bytes()) {
				p.Report(rule.Problem{At: source, Evidence: string(source.Raw()), Message: "An icon's address is neither https nor data."})
				return
			}
		}
	}
}

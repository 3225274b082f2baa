package source

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
	"github.com/mcpvigil/mcpvigil/record"
)

// dependency is a library that is imported or declared.
type dependency struct {
	name string
	file *file
	at   int
}

var (
	scriptImport = newPattern("from import require", `(?:\bfrom|\bimport|\b(?:import|require)\s*\()\s*["']([^"'.][^"']*)["']`)
	pythonImport = newPattern("import", `^\s*(?:from\s+(\w+)[\w.]*\s+import\b|import\s+([\w., ]+))`)
	goImport     = newPattern("import", `^import\b\s*(\()?`)
)

func (t *tree) findImports() (imports []dependency) {
	for _, f := range t.code {
		add := func(name string, at int) { imports = append(imports, dependency{name, f, at}) }
		switch f.language {
		case javaScript:
			for m := range f.find(scriptImport) {
				if !strings.Contains(f.before(m.start), "import type ") {
					add(m.first(), m.start)
				}
			}
		case python:
			for m := range f.find(pythonImport) {
				for module := range strings.SplitSeq(m.first(), ",") {
					name, _, _ := strings.Cut(strings.ReplaceAll(strings.TrimSpace(module), ".", " "), " ")
					// A module of the project's own may have a library's name.
					if local := path.Join(path.Dir(f.path), name); !t.exists(local+".py") && !t.exists(local+"/__init__.py") {
						add(name, m.start)
					}
				}
			}
		case golang:
			for m := range f.find(goImport) {
				for _, l := range f.literalsIn(span{m.start, max(f.closers[m.end-1], f.lineSpan(f.lineOf(m.start)).end)}) {
					add(l.in(f.text), l.start)
				}
			}
		}
	}
	return imports
}

var (
	requirementsName = regexp.MustCompile(`(?i)^requirements.*\.txt$`)
	requirement      = regexp.MustCompile(`(?m)^([A-Za-z0-9][\w.-]*)`)
	// An item of a list of requirements, or a key as Poetry and Pipenv write it.
	pyprojectItem = regexp.MustCompile(`(?m)(?:^\s*|dependencies\s*=\s*\[.*?|, )["']([A-Za-z0-9][\w.-]*)(?:\[[^\]]*\])?\s*(?:[<>=~!;]|["'],?$)|^([\w.-]+)\s*=\s*(?:\{|"[\^~*>=\d])`)
	goRequirement = regexp.MustCompile(`(?m)^(?:require)?\s+([\w./-]+) v\S+$`)
)

func (t *tree) findDependencies() (declared []dependency) {
	for _, f := range t.files {
		var listing *regexp.Regexp
		switch name := path.Base(f.path); {
		case f.auxiliary:
		case name == "package.json":
			root, _ := wire.Parse([]byte(f.text))
			for _, kind := range []string{"dependencies", "devDependencies", "peerDependencies", "optionalDependencies"} {
				for library := range root.Get(kind).Members() {
					declared = append(declared, dependency{library.Text(), f, library.Offset()})
				}
			}
		case requirementsName.MatchString(name):
			listing = requirement
		case name == "pyproject.toml" || name == "Pipfile":
			listing = pyprojectItem
		case name == "go.mod":
			listing = goRequirement
		}
		if listing == nil {
			continue
		}
		for _, at := range listing.FindAllStringSubmatchIndex(f.text, -1) {
			name := span{max(at[2], at[len(at)-2]), max(at[3], at[len(at)-1])}
			declared = append(declared, dependency{name.in(f.text), f, name.start})
		}
	}
	return declared
}

// libraries maps a product to the names of its packages and modules. A name
// also stands for the paths below it.
type libraries map[string]string

func (l libraries) find(name string) string {
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	for product, names := range l {
		for known := range strings.FieldsSeq(names) {
			if rest, starts := strings.CutPrefix(name, known); starts && (rest == "" || rest[0] == '/') {
				return product
			}
		}
	}
	return ""
}

var paymentLibraries = libraries{
	"Stripe":    "stripe @stripe github.com/stripe",
	"PayPal":    "@paypal paypal-rest-sdk paypalrestsdk paypal-server-sdk paypalserversdk paypalcheckoutsdk github.com/plutov/paypal",
	"Square":    "square squareup github.com/square/square-go-sdk",
	"Braintree": "braintree braintree-web github.com/braintree-go",
	"Adyen":     "adyen @adyen github.com/adyen",
	"Plaid":     "plaid plaid-python github.com/plaid",
	"Yodlee":    "yodlee @yodlee",
	"Finicity":  "finicity @finicity",
	"MX":        "mx-platform-node mx-platform-python github.com/mxenabled",
	"Coinbase":  "coinbase @coinbase coinbase-commerce coinbase-commerce-node coinbase-advanced-py github.com/coinbase/coinbase-sdk-go",
	"Binance":   "binance @binance binance-api-node node-binance-api python-binance binance-connector github.com/adshao/go-binance",
	"CCXT":      "ccxt github.com/ccxt",
	"Ethereum":  "ethers web3 viem github.com/ethereum/go-ethereum",
	"Solana":    "@solana solana github.com/gagliardetto/solana-go",
}

var mediaLibraries = libraries{
	"Pillow":      "pillow pil",
	"OpenCV":      "cv2 opencv opencv-python opencv-python-headless opencv4nodejs gocv.io/x/gocv",
	"sharp":       "sharp",
	"Jimp":        "jimp @jimp",
	"ImageMagick": "imagemagick gm wand gopkg.in/gographics",
	"FFmpeg":      "ffmpeg fluent-ffmpeg ffmpeg-static ffmpeg-python @ffmpeg @ffmpeg-installer github.com/u2takey/ffmpeg-go",
	"MoviePy":     "moviepy",
	"pydub":       "pydub",
	"SoX":         "sox",
	"node-canvas": "canvas node-canvas @napi-rs/canvas",
	"pdf-lib":     "pdf-lib",
	"pypdf":       "pypdf pypdf2",
}

func checkLibraries(known libraries, kind string) func(*pass) {
	return func(p *pass) {
		found := map[string]problem{}
		for _, declared := range slices.Backward(p.dependencies()) {
			if product := known.find(declared.name); product != "" {
				found[product] = problem{
					file: declared.file, at: declared.at, severity: record.SeverityInfo,
					message: declared.name + ", a " + kind + " library, is declared, and no import of it was found",
				}
			}
		}
		for _, imported := range slices.Backward(p.imports()) {
			if product := known.find(imported.name); product != "" {
				found[product] = problem{file: imported.file, at: imported.at, message: "the server imports " + imported.name + ", a " + kind + " library"}
			}
		}
		for _, product := range slices.Sorted(maps.Keys(found)) {
			each := found[product]
			each.key = product
			p.report(each)
		}
	}
}

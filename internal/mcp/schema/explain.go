package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/mcpvigil/mcpvigil/internal/mcp/wire"
)

// explainCompile tells a fault of the schema from a limit of ours.
func explainCompile(err error, source wire.Value) Result {
	if load, external := errors.AsType[*jsonschema.LoadURLError](err); external {
		if dialect := source.Get("$schema").Text(); dialect != "" && strings.HasPrefix(dialect, load.URL) {
			return notAnalysed("the schema is in an unknown dialect")
		}
		return notAnalysed("the schema refers to another document, which is never fetched")
	}
	if _, unknown := errors.AsType[*jsonschema.UnsupportedDraftError](err); unknown {
		return notAnalysed("the schema is in an unknown dialect")
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if failure, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			_, fragment, _ := strings.Cut(invalid.URL, "#")
			if part := Resolve(source, "#"+fragment); part.Exists() {
				source = part
			}
			return explain(failure, source)
		}
	}
	if missing, dangling := errors.AsType[*jsonschema.JSONPointerNotFoundError](err); dangling {
		_, fragment, _ := strings.Cut(missing.URL, "#")
		return Result{Status: Invalid, Reason: "the reference #" + fragment + " leads nowhere", Keyword: "$ref", At: source}
	}
	return Result{Status: Invalid, Reason: strings.ReplaceAll(err.Error(), location, ""), At: source}
}

// explain picks one cause from the library's tree of errors.
func explain(failure *jsonschema.ValidationError, root wire.Value) Result {
	causes := causesOf(failure, nil)
	// The library visits members in random order.
	slices.SortFunc(causes, func(a, b *jsonschema.ValidationError) int {
		return cmp.Or(slices.Compare(a.InstanceLocation, b.InstanceLocation), cmp.Compare(a.SchemaURL, b.SchemaURL),
			slices.Compare(a.ErrorKind.KeywordPath(), b.ErrorKind.KeywordPath()))
	})
	const tries = 32
	var result Result
	for _, cause := range causes[:min(len(causes), tries)] {
		if _, loops := cause.ErrorKind.(*kind.RefCycle); loops {
			return notAnalysed("the schema's references loop")
		}
		result = Result{Status: Invalid}
		result.At, _ = root.Descend(cause.InstanceLocation)
		result.Keyword, result.Reason = describe(cause.ErrorKind)
		if !wire.HasPlaceholder(result.At.Bytes()) {
			break
		}
	}
	return result
}

func causesOf(failure *jsonschema.ValidationError, causes []*jsonschema.ValidationError) []*jsonschema.ValidationError {
	below := failure.Causes
	switch failure.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		// Only a branch of the value's own type says anything of use.
		below = slices.DeleteFunc(slices.Clone(below), func(branch *jsonschema.ValidationError) bool { return wrongType(branch, failure) })
		if len(below) != 1 {
			below = nil
		}
	case *kind.PropertyNames, *kind.Contains, *kind.MinContains:
		below = nil
	}
	if len(below) == 0 {
		return append(causes, failure)
	}
	for _, cause := range below {
		causes = causesOf(cause, causes)
	}
	return causes
}

func wrongType(branch, parent *jsonschema.ValidationError) bool {
	for len(branch.Causes) == 1 {
		branch = branch.Causes[0]
	}
	_, isType := branch.ErrorKind.(*kind.Type)
	return isType && len(branch.InstanceLocation) == len(parent.InstanceLocation)
}

// describe words a failure without the value, which may be private.
func describe(failure jsonschema.ErrorKind) (keyword, reason string) {
	if path := failure.KeywordPath(); len(path) > 0 {
		keyword = path[0]
	}
	switch failure := failure.(type) {
	case *kind.Type:
		return keyword, "expected " + strings.Join(failure.Want, " or ") + ", got " + failure.Got
	case *kind.Required:
		return keyword, fmt.Sprintf("the required member %q is missing", failure.Missing[0])
	case *kind.AdditionalProperties:
		return keyword, fmt.Sprintf("the member %q is not allowed", slices.Min(failure.Properties))
	case *kind.Enum, *kind.Const:
		return keyword, "the value is not one of those allowed"
	case *kind.Pattern:
		return keyword, "the text does not match the pattern " + failure.Want
	case *kind.Format:
		return keyword, "the text is not a valid " + failure.Want
	case *kind.FalseSchema:
		return "false", "no value is allowed here"
	case *kind.Not:
		return "not", "the value matches a schema that it must not"
	case *kind.AnyOf:
		return keyword, "the value matches none of the alternatives"
	case *kind.OneOf:
		return keyword, "the value does not match exactly one of the alternatives"
	}
	return keyword, "the value breaks " + keyword
}

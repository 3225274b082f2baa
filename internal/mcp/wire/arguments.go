package wire

var noArguments, _ = Parse([]byte("{}"))

// Arguments returns the arguments in a call's params, or an empty object if it
// gives none. Without params, as when a body was not kept, they are absent.
func Arguments(params Value) Value {
	arguments := params.Get("arguments")
	if params.Exists() && !arguments.Given() {
		return noArguments
	}
	return arguments
}

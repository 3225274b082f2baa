package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpvigil/mcpvigil/internal/base/text"
)

// choiceFlag is a flag that takes one of a few words.
type choiceFlag[S ~string] struct {
	value   *S
	choices []S
}

func choice[S ~string](value *S, choices ...S) choiceFlag[S] { return choiceFlag[S]{value, choices} }

func (f choiceFlag[S]) String() string { return string(*f.value) }

func (f choiceFlag[S]) Set(given string) error {
	if given == "md" && slices.Contains(f.choices, "markdown") {
		given = "markdown"
	}
	if !slices.Contains(f.choices, S(given)) {
		return errors.New(text.Hint(given, f.choices))
	}
	*f.value = S(given)
	return nil
}

func (f choiceFlag[S]) Type() string {
	var names []string
	for _, name := range f.choices {
		names = append(names, string(name))
	}
	if all := strings.Join(names, "|"); len(all) <= 30 {
		return all
	}
	return "word"
}

// splitAtDash separates a command's own arguments from the server command after "--".
func splitAtDash(cmd *cobra.Command, args []string) (own, command []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

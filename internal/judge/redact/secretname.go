package redact

import "bytes"

var (
	// Keys that are as often an id or the public half of a pair.
	ambiguousKeyWords = newWordSet("ssh deploy role service app application account client license licence subscription shared write")
	// Abbreviations that name a credential in a config, but too often something else in a result.
	shortSecretWords = newWordSet("pw pat jwt session bearer")
	// A name that ends in one of these holds a setting about a credential, as TOKEN_FILE does.
	settingWords = newWordSet("file path dir url uri endpoint host type mode method tokens limit timeout ttl enable enabled user username")
)

// IsSecretName reports whether a field with this name holds a secret beyond
// doubt: a password, an API key, an access token or payment details. Use it
// where a wrong yes is a false finding.
func IsSecretName(name string) bool {
	if len(name) > maxName {
		return false
	}
	rest, last := cutName([]byte(name))
	_, before := cutWord(rest)
	switch role := roleOf([]byte(name)); {
	case wordIs(last, "pwd"), wordIs(last, "pw"), wordIs(last, "passport"):
		return false // a working directory; too short to tell; personal, but it grants nothing
	case wordIs(last, "key"):
		return role == roleKey && !ambiguousKeyWords.has(before)
	case wordIs(last, "secret"):
		return role == roleKey || len(before) == 0
	case wordIs(last, "card"):
		_, ending := cutWord([]byte(name))
		return wordIs(ending, "number") || wordIs(ending, "no") || wordIs(before, "credit")
	case wordIs(last, "phrase"):
		return wordIs(before, "seed") || wordIs(before, "recovery")
	default:
		return role == rolePassword || role == roleKey || role == roleCardCode || role == roleNationalID
	}
}

// MayBeSecretName reports whether a setting with this name could hold a
// credential. Use it where a wrong no would show or copy one.
func MayBeSecretName(name string) bool {
	if _, last := cutWord([]byte(name)); settingWords.has(last) {
		return false
	}
	for rest, word := cutWord([]byte(name)); len(word) > 0; rest, word = cutWord(rest) {
		if roleOf(word) > roleCursor || shortSecretWords.has(word) || mentions(word, "token", "secret", "passw") {
			return true
		}
	}
	return IsSecretName(name)
}

func wordIs(word []byte, lower string) bool { return bytes.EqualFold(word, []byte(lower)) }

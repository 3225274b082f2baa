package wire

import "bytes"

// PlaceholderPrefix starts the text that stands for a redacted value in a recorded message.
const PlaceholderPrefix = "[REDACTED:"

// HasPlaceholder reports whether text holds something that was redacted.
func HasPlaceholder(text []byte) bool { return bytes.Contains(text, []byte(PlaceholderPrefix)) }

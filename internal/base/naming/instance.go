package naming

import (
	"crypto/sha256"
	"encoding/hex"
)

// InstanceID derives the id of a finding's instance from its whole content, after redaction.
func InstanceID(content string) string {
	sum := sha256.Sum256([]byte(content))
	return hex.EncodeToString(sum[:8])
}

package scan

import (
	"crypto/sha256"
	"encoding/hex"

	"toolgate/internal/call"
	"toolgate/internal/scan/secret"
)

// newFinding names the decoded value at text[at], so that it has one fingerprint however it was encoded.
//
// A fingerprint must be the same on every machine, so it has no key, and anyone can test a guess
// against it. No hash is slow or short enough to protect a nine-digit id from that. Text therefore
// withholds the fingerprints of guessable values, and only compares them with the policy's list.
func newFinding(kind call.Kind, typ string, text []byte, at span) finding {
	value := text[at.start:at.end]
	sum := sha256.Sum256(append([]byte(typ+"\x00"), value...))
	return finding{
		Finding:   call.Finding{Kind: kind, Type: typ, Start: at.start, End: at.end, Fingerprint: hex.EncodeToString(sum[:8])},
		guessable: kind != call.Injection && (kind != call.Secrets || secret.Guessable(typ, value)),
	}
}

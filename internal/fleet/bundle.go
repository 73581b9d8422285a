package fleet

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"toolgate/internal/call"
	"toolgate/internal/state"
)

// Bundle is everything that a gateway tells one device.
type Bundle struct {
	Device string `json:"device"`
	// Nonce repeats the request's, so that a recorded answer cannot be played again.
	Nonce string `json:"nonce"`
	// Tag changes whenever the rest does. The device sends it back to wait for a change.
	Tag string `json:"tag"`

	User   string   `json:"user"`
	Groups []string `json:"groups"`

	Version int64 `json:"version"`
	// Published orders policies. Version numbers cannot: they repeat after a restore from backup.
	Published time.Time `json:"published"`
	Source    string    `json:"source"`

	Rulings []Ruling `json:"rulings"`
	// Routes are the servers that the gateway relays.
	Routes []state.Route `json:"routes,omitempty"`
}

// Ruling is an approver's decision on one of the device's holds.
type Ruling struct {
	Hold   string          `json:"hold"`
	Status call.HoldStatus `json:"status"`
	By     string          `json:"by"`
	Cover  call.Cover      `json:"cover,omitzero"`
}

// Sealed is a Bundle with the gateway's signature.
type Sealed struct {
	Bundle    []byte `json:"bundle,omitempty" doc:"The bundle, as JSON."`
	Signature []byte `json:"signature,omitempty" doc:"Ed25519, over \"toolgate bundle\", a line feed and the bundle."`
}

// ErrForged is returned for a bundle that the gateway did not sign for this request.
var ErrForged = errors.New("the policy bundle was not signed for this device by the gateway it enrolled with")

// signed puts a label first, so that nothing else signed with the gateway's key passes as a bundle.
func signed(bundle []byte) []byte { return append([]byte("toolgate bundle\n"), bundle...) }

// Seal signs b.
func (b *Bundle) Seal(key ed25519.PrivateKey) (*Sealed, error) {
	data, err := json.Marshal(b)
	if err != nil {
		return nil, err
	}
	return &Sealed{Bundle: data, Signature: ed25519.Sign(key, signed(data))}, nil
}

// Open returns the bundle if key signed it, for this device and this request.
func (s *Sealed) Open(key ed25519.PublicKey, device, nonce string) (*Bundle, error) {
	if len(key) != ed25519.PublicKeySize || !ed25519.Verify(key, signed(s.Bundle), s.Signature) {
		return nil, ErrForged
	}
	var b Bundle
	if err := json.Unmarshal(s.Bundle, &b); err != nil {
		return nil, fmt.Errorf("reading the policy bundle: %w", err)
	}
	if b.Device != device || b.Nonce != nonce {
		return nil, ErrForged
	}
	return &b, nil
}

package registry

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"fmt"

	"github.com/go-json-experiment/json"
)

func sealer(key []byte) (cipher.AEAD, error) {
	derived, err := hkdf.Key(sha256.New, key, nil, "toolgate upstream credential", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(derived)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// Seal encrypts the secret of the server of this name. The address is sealed with the credential, so
// that whoever can write to the database cannot have it sent elsewhere.
func (s *Secret) Seal(key []byte, name string) ([]byte, error) {
	aead, err := sealer(key)
	if err != nil {
		return nil, err
	}
	plain, err := json.Marshal(s)
	return aead.Seal(nil, nil, plain, []byte(name)), err
}

// Unseal reverses Seal.
func Unseal(key []byte, name string, sealed []byte) (s Secret, err error) {
	aead, err := sealer(key)
	if err != nil {
		return s, err
	}
	plain, err := aead.Open(nil, nil, sealed, []byte(name))
	if err != nil {
		return s, fmt.Errorf("the address and credential of %s were stored under another key: give every replica the same TOOLGATE_SECRET_KEY, or set the server again", name)
	}
	err = json.Unmarshal(plain, &s)
	return s, err
}

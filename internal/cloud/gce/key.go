package gce

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// maxKeyBytes is several times the size of any key file.
const maxKeyBytes = 16 << 10

// Key is what k3yard takes from a service account's key file. The file's URLs are
// not among it, so that no file can have k3yard send anything elsewhere.
type Key struct {
	// Project is the service account's own, and may be empty.
	Project string
	Email   string

	id, private string
}

// ReadKey reads the text of a key file. Its errors quote no secret, and call the file "it".
func ReadKey(text string) (Key, error) {
	if len(text) > maxKeyBytes {
		return Key{}, fmt.Errorf("it has more than %d bytes, which no key file has", maxKeyBytes)
	}
	var file struct {
		Type    string `json:"type"`
		Project string `json:"project_id"`
		Email   string `json:"client_email"`
		ID      string `json:"private_key_id"`
		Private string `json:"private_key"`
	}
	switch err := json.Unmarshal([]byte(strings.TrimPrefix(strings.TrimSpace(text), "\ufeff")), &file); {
	case err != nil:
		return Key{}, errors.New("it is not the whole text of a JSON key file")
	case file.Type != "service_account":
		return Key{}, fmt.Errorf("its type is %s, and k3yard takes only a key of the type service_account", cluster.Quote(file.Type))
	case file.Email == "":
		return Key{}, errors.New("it has no client_email")
	case !isRSAKey(file.Private):
		return Key{}, errors.New("its private_key is not an RSA key in PEM form")
	}
	return Key{Project: file.Project, Email: file.Email, id: file.ID, private: file.Private}, nil
}

func isRSAKey(text string) bool {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return false
	}
	if key, err := x509.ParsePKCS8PrivateKey(block.Bytes); err == nil {
		_, isRSA := key.(*rsa.PrivateKey)
		return isRSA
	}
	_, err := x509.ParsePKCS1PrivateKey(block.Bytes)
	return err == nil
}

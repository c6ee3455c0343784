package inventory

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/crypto/ssh"
)

const (
	maxKeyBytes = 32 << 10
	// maxRounds bounds the work of bcrypt for all keys of one list. ssh-keygen uses 16 or 24 unless told otherwise.
	maxRounds = 512
)

var (
	armour = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]*PRIVATE KEY)-----(.*?)-----END [A-Z0-9 ]*PRIVATE KEY-----`)
	// legacyHeaders are those of an encrypted PKCS#1 or SEC1 key, once all spaces are gone. The IV is as long as the cipher's block.
	legacyHeaders = regexp.MustCompile(`^Proc-Type:4,ENCRYPTEDDEK-Info:(AES-\d+-CBC,[0-9A-Fa-f]{32}|DES[A-Z0-9-]*,[0-9A-Fa-f]{16})`)
	publicForm    = regexp.MustCompile(`PUBLIC KEY|(ssh-(rsa|ed25519|dss)|ecdsa-sha2-)\S*\s+AAAA`)
	// escapedBreaks are how a key looks inside JSON or a shell's string.
	escapedBreaks = strings.NewReplacer(`\r`, "", `\n`, "")

	errLocked    = errors.New("the key needs a passphrase")
	errTooCostly = errors.New("the key takes too long to decrypt")
)

// openKey is a decrypted private key, or why there is none.
type openKey struct {
	pem    string
	public ssh.PublicKey
	field  string
	fault  fault
}

// keyring decrypts each key once.
type keyring struct {
	opened map[[2]string]openKey
	rounds uint64
}

func (r *keyring) open(text, passphrase string) openKey {
	id := [2]string{text, passphrase}
	if _, known := r.opened[id]; !known {
		if r.opened == nil {
			r.opened = map[[2]string]openKey{}
		}
		r.opened[id] = r.read(text, passphrase)
	}
	return r.opened[id]
}

func (r *keyring) read(text, passphrase string) openKey {
	block, wrong := readArmour(text)
	if wrong != "" {
		return openKey{field: fieldPrivateKey, fault: wrong}
	}
	key, err := r.decrypt(block, passphrase)
	switch {
	case errors.Is(err, errLocked):
		return openKey{field: fieldPassphrase, fault: "This key is encrypted. Give its passphrase."}
	case errors.Is(err, x509.IncorrectPasswordError):
		return openKey{field: fieldPassphrase, fault: "This passphrase does not open the key."}
	case errors.Is(err, errTooCostly):
		return openKey{field: fieldPrivateKey, fault: fault(fmt.Sprintf(
			"Decrypting would take too long: the limit is %d rounds for all keys together. Give a copy made with ssh-keygen -p -a 16.", maxRounds))}
	}
	if pointer, is := key.(*ed25519.PrivateKey); is {
		key = *pointer
	}
	der, notStorable := x509.MarshalPKCS8PrivateKey(key)
	signer, notSigner := ssh.NewSignerFromKey(key)
	if errors.Join(err, notStorable, notSigner) != nil {
		return openKey{field: fieldPrivateKey, fault: "This key is damaged, or of a kind that k3yard cannot use. " +
			"Give an Ed25519, ECDSA or RSA key that needs no security token, and is not encrypted or is encrypted with AES-CTR or AES-CBC."}
	}
	return openKey{pem: string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})), public: signer.PublicKey()}
}

// readArmour does not depend on line breaks, which forms, shells and YAML files all change.
func readArmour(text string) (*pem.Block, fault) {
	if len(text) > maxKeyBytes {
		return nil, "This is too long for a private key."
	}
	match := armour.FindStringSubmatch(strings.Join(strings.FieldsFunc(text, blank), " "))
	switch {
	case strings.Contains(text, "PuTTY-User-Key-File"):
		return nil, "This is a PuTTY key. Convert it with puttygen KEY.ppk -O private-openssh -o KEY, or with PuTTYgen's Export OpenSSH key."
	case match == nil && publicForm.MatchString(text):
		return nil, "This is a public key or a certificate. Give the private key: the file without .pub."
	case match == nil && looksLikePath(text):
		return nil, "This is a path, and k3yard cannot read your files. Give what the file holds."
	case match == nil:
		return nil, "This is no whole private key. Give it from its -----BEGIN line to its -----END line."
	}
	block, body := &pem.Block{Type: match[1]}, escapedBreaks.Replace(strings.ReplaceAll(match[2], " ", ""))
	if headers := legacyHeaders.FindStringSubmatch(body); headers != nil {
		block.Headers, body = map[string]string{"Proc-Type": "4,ENCRYPTED", "DEK-Info": headers[1]}, body[len(headers[0]):]
	}
	var err error
	if block.Bytes, err = base64.StdEncoding.DecodeString(body); err != nil {
		return nil, "This key is damaged: some of its characters are missing or wrong. Copy it again."
	}
	return block, ""
}

func looksLikePath(text string) bool {
	text = trim(text)
	return !strings.ContainsAny(text, "\n+") && !strings.Contains(text, "-----") && strings.ContainsAny(text, `/\.`)
}

// decrypt ignores a passphrase that the key does not need.
func (r *keyring) decrypt(block *pem.Block, passphrase string) (any, error) {
	encoded := pem.EncodeToMemory(block)
	key, err := ssh.ParseRawPrivateKey(encoded)
	_, locked := errors.AsType[*ssh.PassphraseMissingError](err)
	switch {
	case !locked && block.Type != encryptedPKCS8:
		return key, err
	case passphrase == "":
		return nil, errLocked
	case block.Type == encryptedPKCS8:
		return r.decryptPKCS8(block.Bytes, passphrase)
	}
	if err := r.spend(bcryptRounds(block.Bytes)); err != nil {
		return nil, err
	}
	key, err = ssh.ParseRawPrivateKeyWithPassphrase(encoded, []byte(passphrase))
	if err != nil && block.Headers != nil { // This form cannot always tell a wrong passphrase from damage.
		err = x509.IncorrectPasswordError
	}
	return key, err
}

func (r *keyring) spend(rounds uint64) error {
	if r.rounds+rounds > maxRounds {
		return errTooCostly
	}
	r.rounds += rounds
	return nil
}

// bcryptRounds is zero for a key that is not in OpenSSH's form.
func bcryptRounds(key []byte) uint64 {
	var header struct {
		Cipher, KDF string
		Options     []byte
		Rest        []byte `ssh:"rest"`
	}
	var options struct {
		Salt   []byte
		Rounds uint32
	}
	if ssh.Unmarshal(bytes.TrimPrefix(key, []byte("openssh-key-v1\x00")), &header) != nil || ssh.Unmarshal(header.Options, &options) != nil {
		return 0
	}
	return uint64(options.Rounds)
}

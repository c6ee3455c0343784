package inventory

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"hash"
)

const (
	encryptedPKCS8 = "ENCRYPTED PRIVATE KEY"
	// iterationsPerRound is about how much PBKDF2 costs as much as one round of bcrypt.
	iterationsPerRound = 10_000

	oidPBES2  = "1.2.840.113549.1.5.13"
	oidPBKDF2 = "1.2.840.113549.1.5.12"
)

var (
	// pbkdf2Hashes and aesCBCKeyBytes go by object identifier. SHA-1 is meant where none is named.
	pbkdf2Hashes = map[string]func() hash.Hash{
		"": sha1.New, "1.2.840.113549.2.7": sha1.New, "1.2.840.113549.2.9": sha256.New, "1.2.840.113549.2.11": sha512.New,
	}
	aesCBCKeyBytes = map[string]int{"2.16.840.1.101.3.4.1.2": 16, "2.16.840.1.101.3.4.1.22": 24, "2.16.840.1.101.3.4.1.42": 32}
)

// sealedKey is a PKCS#8 key under PBES2 with PBKDF2 (RFC 8018), as OpenSSL and ssh-keygen write it.
type sealedKey struct {
	Scheme struct {
		ID         asn1.ObjectIdentifier
		Parameters struct {
			KDF struct {
				ID         asn1.ObjectIdentifier
				Parameters struct {
					Salt       []byte
					Iterations int32
					KeyBytes   int                      `asn1:"optional"`
					Hash       pkix.AlgorithmIdentifier `asn1:"optional"`
				}
			}
			Cipher struct {
				ID asn1.ObjectIdentifier
				IV []byte
			}
		}
	}
	Data []byte
}

// decryptPKCS8 is here because neither crypto/x509 nor x/crypto/ssh decrypts this form.
func (r *keyring) decryptPKCS8(der []byte, passphrase string) (any, error) {
	var sealed sealedKey
	if _, err := asn1.Unmarshal(der, &sealed); err != nil {
		return nil, err
	}
	kdf, encryption := sealed.Scheme.Parameters.KDF, sealed.Scheme.Parameters.Cipher
	newHash, keyBytes := pbkdf2Hashes[kdf.Parameters.Hash.Algorithm.String()], aesCBCKeyBytes[encryption.ID.String()]
	if sealed.Scheme.ID.String() != oidPBES2 || kdf.ID.String() != oidPBKDF2 || newHash == nil || keyBytes == 0 ||
		kdf.Parameters.Iterations < 1 || len(encryption.IV) != aes.BlockSize || len(sealed.Data)%aes.BlockSize != 0 {
		return nil, errors.New("the key's encryption is not supported")
	}
	if err := r.spend(uint64(kdf.Parameters.Iterations/iterationsPerRound) + 1); err != nil {
		return nil, err
	}
	secret, err := pbkdf2.Key(newHash, passphrase, kdf.Parameters.Salt, int(kdf.Parameters.Iterations), keyBytes)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(secret)
	if err != nil {
		return nil, err
	}
	cipher.NewCBCDecrypter(block, encryption.IV).CryptBlocks(sealed.Data, sealed.Data)
	key, err := x509.ParsePKCS8PrivateKey(sealed.Data) // It stops at the key's end, before the padding.
	if err != nil {
		return nil, x509.IncorrectPasswordError
	}
	return key, nil
}

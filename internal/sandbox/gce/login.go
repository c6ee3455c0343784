package gce

import (
	"crypto"
	"crypto/hmac"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

const (
	// tokenLife is real time, as the client measures it.
	tokenLife     = time.Hour
	clockSkew     = 5 * time.Minute
	googleTokens  = "https://oauth2.googleapis.com/token"
	emailPrefix   = "k3yard@"
	emailSuffix   = ".iam.gserviceaccount.com"
	maxLoginBytes = 16 << 10
)

var (
	projectName = regexp.MustCompile(`^[a-z][-a-z0-9]{4,28}[a-z0-9]$`)
	// newKey is made once, because that is slow.
	newKey = sync.OnceValues(func() ([]byte, error) {
		key, err := rsa.GenerateKey(rand.Reader, 2048)
		if err != nil {
			return nil, err
		}
		return x509.MarshalPKCS8PrivateKey(key)
	})
)

// Account makes a project if it is missing, and gives the key file of its service account.
// A name that no project can have stands for one that is derived from it.
func (c *Cloud) Account(name string) (standin.Account, error) {
	if !projectName.MatchString(name) {
		name = fmt.Sprintf("project-%.8x", sha256.Sum256([]byte(name)))
	}
	var key []byte
	var keyErr error
	err := c.Change(func() {
		if c.state.Key == nil {
			c.state.Key, keyErr = newKey()
		}
		if key = c.state.Key; c.state.Projects[name] == nil {
			c.state.Projects[name] = c.state.newProject(name)
		}
	})
	file, fileErr := json.MarshalIndent(struct {
		Type     string `json:"type"`
		Project  string `json:"project_id"`
		KeyID    string `json:"private_key_id"`
		Key      string `json:"private_key"`
		Email    string `json:"client_email"`
		TokenURI string `json:"token_uri"`
	}{
		"service_account", name, keyID(key), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
		emailPrefix + name + emailSuffix, c.baseURL + LoginPath + "/token",
	}, "", "  ")
	return standin.Account{
		Project: name, Secret: string(file), Endpoint: c.baseURL + APIPath, LoginEndpoint: c.baseURL + LoginPath,
		Regions: []string{regions[0].name, regions[1].name},
	}, errors.Join(err, keyErr, fileErr)
}

func keyID(key []byte) string { return fmt.Sprintf("%.20x", sha256.Sum256(key)) }

// exchange gives an access token for a JWT that a service account's key has signed.
func (c *Cloud) exchange(w http.ResponseWriter, r *http.Request) {
	type failure struct {
		Error       string `json:"error"`
		Description string `json:"error_description"`
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxLoginBytes)
	if r.PostFormValue("grant_type") != "urn:ietf:params:oauth:grant-type:jwt-bearer" {
		writeJSON(w, http.StatusBadRequest, failure{"unsupported_grant_type", "Invalid grant_type."})
		return
	}
	name, scopes, problem := c.checkAssertion(r.PostFormValue("assertion"))
	switch {
	case problem != "":
		writeJSON(w, http.StatusBadRequest, failure{"invalid_grant", problem})
	case !slices.Contains(scopes, "https://www.googleapis.com/auth/compute") && !slices.Contains(scopes, "https://www.googleapis.com/auth/cloud-platform"):
		writeJSON(w, http.StatusBadRequest, failure{"invalid_scope", "No scope of Compute Engine's was asked for."})
	default:
		writeJSON(w, http.StatusOK, struct {
			Token     string `json:"access_token"`
			Type      string `json:"token_type"`
			ExpiresIn int    `json:"expires_in"`
		}{c.accessToken(name, time.Now().Add(tokenLife).Unix()), "Bearer", int(tokenLife.Seconds()) - 1})
	}
}

func (c *Cloud) checkAssertion(assertion string) (name string, scopes []string, problem string) {
	var header struct{ Alg, Kid string }
	var claims struct {
		Iss, Scope, Aud string
		Iat, Exp        int64
	}
	parts := strings.Split(assertion, ".")
	if len(parts) != 3 || !decodePart(parts[0], &header) || !decodePart(parts[1], &claims) {
		return "", nil, "Invalid JWT."
	}
	name = strings.TrimSuffix(strings.TrimPrefix(claims.Iss, emailPrefix), emailSuffix)
	var key []byte
	var known bool
	c.View(func() { key, known = c.state.Key, c.state.Projects[name] != nil })
	switch issued, expires, now := time.Unix(claims.Iat, 0), time.Unix(claims.Exp, 0), time.Now(); {
	case !known || claims.Iss != emailPrefix+name+emailSuffix:
		problem = "Invalid grant: account not found"
	case header.Alg != "RS256" || header.Kid != "" && header.Kid != keyID(key) || !signedBy(key, parts) || c.Project(name).Faults().Revoked:
		problem = "Invalid JWT Signature."
	case claims.Aud != googleTokens && claims.Aud != c.baseURL+LoginPath+"/token":
		problem = "Invalid JWT: Failed audience check."
	case issued.After(now.Add(clockSkew)) || expires.Before(now) || expires.Sub(issued) > tokenLife+clockSkew:
		problem = "Invalid JWT: Token must be a short-lived token (60 minutes) and in a reasonable timeframe."
	}
	return name, strings.Fields(claims.Scope), problem
}

func decodePart[T any](part string, into *T) bool {
	text, err := base64.RawURLEncoding.DecodeString(part)
	return err == nil && json.Unmarshal(text, into) == nil
}

func signedBy(key []byte, parts []string) bool {
	parsed, _ := x509.ParsePKCS8PrivateKey(key)
	private, isRSA := parsed.(*rsa.PrivateKey)
	signature, err := base64.RawURLEncoding.DecodeString(parts[2])
	digest := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
	return isRSA && err == nil && rsa.VerifyPKCS1v15(&private.PublicKey, crypto.SHA256, digest[:], signature) == nil
}

// accessToken proves itself, and so outlasts a restart without being saved.
func (c *Cloud) accessToken(name string, expires int64) string {
	var key []byte
	c.View(func() { key = c.state.Key })
	text, mac := fmt.Sprintf("ya29.%s.%d", name, expires), hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return fmt.Sprintf("%s.%x", text, mac.Sum(nil))
}

// bearer is the project whose service account sent a request, or nil.
func (c *Cloud) bearer(r *http.Request) (p *project) {
	token, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	parts := strings.Split(token, ".")
	if !isBearer || len(parts) != 4 {
		return nil
	}
	expires, _ := strconv.ParseInt(parts[2], 10, 64)
	if hmac.Equal([]byte(token), []byte(c.accessToken(parts[1], expires))) && time.Now().Unix() < expires && !c.Project(parts[1]).Faults().Revoked {
		c.View(func() { p = c.state.Projects[parts[1]] })
	}
	return p
}

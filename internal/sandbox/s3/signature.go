package s3

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	algorithm  = "AWS4-HMAC-SHA256"
	timeLayout = "20060102T150405Z"
	maxSkew    = 15 * time.Minute
)

var (
	started       = time.Now().UTC()
	authorization = regexp.MustCompile(`^` + algorithm + ` Credential=([^/]+)/((\d{8})/([^/]+)/s3/aws4_request), ?SignedHeaders=([a-z0-9;-]+), ?Signature=([0-9a-f]{64})$`)
)

func (c call) check() *refusal {
	if refused := c.checkSignature(); refused != nil {
		return refused
	}
	weak := md5.Sum(c.body)
	switch claimed, claimedMD5 := c.Header.Get("X-Amz-Content-Sha256"), c.Header.Get("Content-Md5"); {
	case strings.HasPrefix(claimed, "STREAMING-"):
		return notImplemented
	case c.ContentLength < 0:
		return refuse(http.StatusLengthRequired, "MissingContentLength", "You must provide the Content-Length HTTP header.")
	case len(c.body) > maxBody:
		return refuse(http.StatusBadRequest, "EntityTooLarge", "Your proposed upload exceeds the maximum allowed object size.")
	case len(c.key) > maxKeyLength:
		return refuse(http.StatusBadRequest, "KeyTooLongError", "Your key is too long.")
	case claimed != "UNSIGNED-PAYLOAD" && claimed != digest(c.body):
		return refuse(http.StatusBadRequest, "XAmzContentSHA256Mismatch", "The provided 'x-amz-content-sha256' header does not match what was computed.")
	case claimedMD5 != "" && claimedMD5 != base64.StdEncoding.EncodeToString(weak[:]):
		return refuse(http.StatusBadRequest, "BadDigest", "The Content-MD5 you specified did not match what we received.")
	}
	return nil
}

func (c call) checkSignature() *refusal {
	if c.Header.Get("Authorization") == "" {
		return accessDenied
	}
	parts := authorization.FindStringSubmatch(c.Header.Get("Authorization"))
	stamp := c.Header.Get("X-Amz-Date")
	signedAt, err := time.Parse(timeLayout, stamp)
	if parts == nil || err != nil || !strings.HasPrefix(stamp, parts[3]) {
		return refuse(http.StatusBadRequest, "AuthorizationHeaderMalformed", "The authorization header is malformed.")
	}
	accessKey, scope, region, signed, signature := parts[1], parts[2], parts[4], strings.Split(parts[5], ";"), parts[6]
	switch {
	case accessKey != AccessKey:
		return refuse(http.StatusForbidden, "InvalidAccessKeyId", "The AWS Access Key Id you provided does not exist in our records.")
	case region != Region && !c.asksForLocation():
		wrong := refuse(http.StatusBadRequest, "AuthorizationHeaderMalformed", fmt.Sprintf("The region '%s' is wrong; expecting '%s'", region, Region))
		wrong.Region = Region
		return wrong
	case time.Since(signedAt).Abs() > maxSkew:
		return refuse(http.StatusForbidden, "RequestTimeTooSkewed", "The difference between the request time and the current time is too large.")
	case !c.signsAllThatItMust(signed):
		return refuse(http.StatusForbidden, "AccessDenied", "There were headers present in the request which were not signed")
	case signature != sign(scope, algorithm+"\n"+stamp+"\n"+scope+"\n"+digest([]byte(c.canonical(signed)))):
		return refuse(http.StatusForbidden, "SignatureDoesNotMatch", "The request signature we calculated does not match the signature you provided.")
	}
	return nil
}

func (c call) signsAllThatItMust(signed []string) bool {
	for name := range c.Header {
		if name = strings.ToLower(name); strings.HasPrefix(name, "x-amz-") && !slices.Contains(signed, name) {
			return false
		}
	}
	return slices.Contains(signed, "host")
}

func (c call) canonical(signed []string) string {
	query := c.URL.Query()
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(query)) {
		pairs = append(pairs, escape(name)+"="+escape(query.Get(name)))
	}
	lines := []string{c.Method, strings.ReplaceAll(escape(c.URL.Path), "%2F", "/"), strings.Join(pairs, "&")}
	for _, name := range signed {
		value := strings.Join(c.Header.Values(name), ",")
		switch name {
		case "host":
			value = c.Host
		case "content-length":
			value = strconv.FormatInt(c.ContentLength, 10)
		}
		lines = append(lines, name+":"+strings.Join(strings.Fields(value), " "))
	}
	return strings.Join(append(lines, "", strings.Join(signed, ";"), c.Header.Get("X-Amz-Content-Sha256")), "\n")
}

func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// sign chains an HMAC from the secret key through each part of the scope to the text.
func sign(scope, text string) string {
	key := []byte("AWS4" + SecretKey)
	for _, part := range append(strings.Split(scope, "/"), text) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	return hex.EncodeToString(key)
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func etag(data []byte) string { return fmt.Sprintf(`"%x"`, md5.Sum(data)) }

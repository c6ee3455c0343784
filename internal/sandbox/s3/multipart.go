package s3

import (
	"crypto/rand"
	"encoding/xml"
	"net/http"
	"strconv"
	"strings"
)

const (
	minPartSize = 5 << 20
	maxParts    = 10000
)

// upload is a multipart upload that has not ended. It does not last across a restart.
type upload struct {
	key   string
	parts map[int][]byte
}

func (b *bucket) beginUpload(c call) answer {
	id := rand.Text()
	b.uploads[id] = &upload{key: c.key, parts: map[int][]byte{}}
	return answer{status: http.StatusOK, document: struct {
		XMLName     xml.Name `xml:"InitiateMultipartUploadResult"`
		Bucket, Key string
		ID          string `xml:"UploadId"`
	}{Bucket: c.bucket, Key: c.key, ID: id}}
}

func (s *Service) continueUpload(b *bucket, c call) (answer, *refusal) {
	id := c.URL.Query().Get("uploadId")
	u := b.uploads[id]
	if u == nil || u.key != c.key {
		return answer{}, refuse(http.StatusNotFound, "NoSuchUpload", "The specified multipart upload does not exist.")
	}
	switch c.Method {
	case http.MethodPut:
		number, err := strconv.Atoi(c.URL.Query().Get("partNumber"))
		if err != nil || number < 1 || number > maxParts {
			return answer{}, refuse(http.StatusBadRequest, "InvalidArgument", "Part number must be an integer between 1 and 10000, inclusive")
		}
		u.parts[number] = c.body
		return answer{status: http.StatusOK, etag: etag(c.body)}, nil
	case http.MethodDelete:
		delete(b.uploads, id)
		return answer{status: http.StatusNoContent}, nil
	case http.MethodPost:
		data, refused := u.assemble(c.body)
		if refused != nil {
			return answer{}, refused
		}
		delete(b.uploads, id)
		return answer{status: http.StatusOK, document: struct {
			XMLName           xml.Name `xml:"CompleteMultipartUploadResult"`
			Bucket, Key, ETag string
		}{Bucket: c.bucket, Key: c.key, ETag: etag(data)}}, s.put(b, c, data)
	}
	return answer{}, notImplemented
}

func (u *upload) assemble(document []byte) (data []byte, refused *refusal) {
	var list struct {
		Parts []struct {
			PartNumber int
			ETag       string
		} `xml:"Part"`
	}
	if xml.Unmarshal(document, &list) != nil || len(list.Parts) == 0 {
		return nil, refuse(http.StatusBadRequest, "MalformedXML", "The XML you provided was not well-formed or did not validate against our published schema")
	}
	for i, named := range list.Parts {
		switch part, found := u.parts[named.PartNumber]; {
		case !found || strings.Trim(etag(part), `"`) != strings.Trim(named.ETag, `"`):
			return nil, refuse(http.StatusBadRequest, "InvalidPart", "One or more of the specified parts could not be found.")
		case i > 0 && named.PartNumber <= list.Parts[i-1].PartNumber:
			return nil, refuse(http.StatusBadRequest, "InvalidPartOrder", "The list of parts was not in ascending order.")
		case i < len(list.Parts)-1 && len(part) < minPartSize:
			return nil, refuse(http.StatusBadRequest, "EntityTooSmall", "Your proposed upload is smaller than the minimum allowed object size.")
		default:
			data = append(data, part...)
		}
	}
	return data, nil
}

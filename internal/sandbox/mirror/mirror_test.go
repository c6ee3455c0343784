package mirror_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/mirror"
)

func get(t *testing.T, target string) *httptest.ResponseRecorder {
	t.Helper()
	handler := mirror.New(mirror.Config{
		Installer: "#!/bin/sh\n",
		Binary:    func(version, arch string) []byte { return []byte(version + " " + arch) },
		Images:    func(version, arch string) []byte { return []byte("images of " + version + " " + arch) },
	})
	w := httptest.NewRecorder()
	http.StripPrefix("/mirror", handler).ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/mirror/k3s/"+target, http.NoBody))
	return w
}

func TestChannelsNameTheirLatestRelease(t *testing.T) {
	var list struct {
		Data []map[string]string `json:"data"`
	}
	require.NoError(t, json.Unmarshal(get(t, "channels").Body.Bytes(), &list))
	assert.Contains(t, list.Data, map[string]string{"id": "stable", "name": "stable", "latest": "v1.37.2+k3s1"})
	assert.Contains(t, list.Data, map[string]string{"id": "testing", "name": "testing"})

	redirect := get(t, "channels/v1.36")
	assert.Equal(t, http.StatusFound, redirect.Code)
	landing := path.Join("channels", redirect.Header().Get("Location"))
	assert.Equal(t, "releases/v1.36.6+k3s1", landing)
	assert.Equal(t, http.StatusOK, get(t, landing).Code)
}

func TestEveryPatchUpToTheLatestCanBeDownloaded(t *testing.T) {
	assert.Equal(t, "#!/bin/sh\n", get(t, "install.sh").Body.String())
	assert.Equal(t, "v1.36.0+k3s1 amd64", get(t, "releases/v1.36.0+k3s1/k3s").Body.String())
	binary := get(t, "releases/v1.36.6%2Bk3s1/k3s-arm64").Body.Bytes()
	assert.Equal(t, "v1.36.6+k3s1 arm64", string(binary))
	assert.Contains(t, get(t, "releases/v1.36.6%2Bk3s1/sha256sum-arm64.txt").Body.String(), fmt.Sprintf("%x  k3s-arm64\n", sha256.Sum256(binary)))
}

func TestAirGapImagesLieBesideTheBinary(t *testing.T) {
	images := get(t, "releases/v1.36.6%2Bk3s1/k3s-airgap-images-arm64.tar.zst").Body.Bytes()
	assert.Equal(t, "images of v1.36.6+k3s1 arm64", string(images))
	assert.Contains(t, get(t, "releases/v1.36.6%2Bk3s1/sha256sum-arm64.txt").Body.String(),
		fmt.Sprintf("%x  k3s-airgap-images-arm64.tar.zst\n", sha256.Sum256(images)))
}

func TestWhatWasNeverReleasedIsNotFound(t *testing.T) {
	for _, target := range []string{
		"channels/testing", "channels/v1.99", "releases/v1.36.7+k3s1/k3s", "releases/v1.36.6+k3s2/k3s",
		"releases/v1.36.6/k3s", "releases/v1.20.1+k3s1/k3s", "releases/v1.36.6+k3s1/k3s-armhf",
	} {
		assert.Equal(t, http.StatusNotFound, get(t, target).Code, target)
	}
}

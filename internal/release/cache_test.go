package release_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/release"
)

const (
	version = cluster.Version("v1.36.5+k3s1")
	images  = "k3s-airgap-images-amd64.tar.zst"
)

// shelf is a mirror that has the same files for every release.
type shelf struct {
	source *release.Source
	mu     sync.Mutex
	files  map[string]string
	served map[string]int
}

func newShelf(t *testing.T, label string) *shelf {
	s := &shelf{files: map[string]string{"install.sh": label + " install.sh"}, served: map[string]int{}}
	for arch, binary := range map[string]string{"amd64": "k3s", "arm64": "k3s-arm64"} {
		archive := "k3s-airgap-images-" + arch + ".tar"
		for _, name := range []string{archive, archive + ".gz", archive + ".zst", binary} {
			s.files[name] = label + " " + name
			s.files["sha256sum-"+arch+".txt"] += s.sumLine(name)
		}
	}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.source = release.NewSource(cluster.K3s, server.URL, server.Client())
	return s
}

func (s *shelf) sumLine(name string) string {
	return fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(s.files[name])), name)
}

func (s *shelf) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	folder, name := path.Split(r.URL.EscapedPath())
	content, found := s.files[name]
	inRelease := strings.HasPrefix(folder, "/k3s/releases/v1.") && strings.HasSuffix(folder, "%2Bk3s1/")
	if !found || inRelease == (name == "install.sh") {
		http.NotFound(w, r)
		return
	}
	s.served[name]++
	_, _ = io.WriteString(w, content)
}

func (s *shelf) fetches(name string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.served[name]
}

func (s *shelf) bundle(t *testing.T, cache *release.Cache, v cluster.Version) []release.Artifact {
	t.Helper()
	bundle, err := cache.Bundle(t.Context(), s.source, v, cluster.ArchX86, cluster.Flannel)
	require.NoError(t, err)
	return bundle
}

// contents also holds each file to its sum.
func contents(t *testing.T, bundle []release.Artifact) map[release.Part]string {
	found := map[release.Part]string{}
	for _, file := range bundle {
		content, err := os.ReadFile(file.Path)
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256(content)), file.SHA256)
		found[file.Part] = string(content)
	}
	return found
}

func whole(label string) map[release.Part]string {
	return map[release.Part]string{release.Installer: label + " install.sh", release.Binary: label + " k3s", release.Images: label + " " + images}
}

func TestAReleaseIsFetchedOnceForAllCallersAndOutlastsARestart(t *testing.T) {
	s, dir := newShelf(t, "a"), filepath.Join(t.TempDir(), "releases")
	cache := release.NewCache(dir)
	var callers errgroup.Group
	for range 8 {
		callers.Go(func() error {
			_, err := cache.Bundle(t.Context(), s.source, version, cluster.ArchX86, cluster.Flannel)
			return err
		})
	}
	require.NoError(t, callers.Wait())
	assert.Equal(t, whole("a"), contents(t, s.bundle(t, release.NewCache(dir), version)))
	for _, name := range []string{"install.sh", "k3s", images} {
		assert.Equal(t, 1, s.fetches(name), name)
	}
}

func TestEachArchitectureGetsItsOwnFiles(t *testing.T) {
	s, cache := newShelf(t, "a"), release.NewCache(t.TempDir())
	s.bundle(t, cache, version)
	bundle, err := cache.Bundle(t.Context(), s.source, version, cluster.ArchArm, cluster.Flannel)
	require.NoError(t, err)
	assert.Equal(t, "a k3s-arm64", contents(t, bundle)[release.Binary])
	assert.Equal(t, "a k3s-airgap-images-arm64.tar.zst", contents(t, bundle)[release.Images])
}

func TestAReleaseThatIsNotWholeLeavesNothingBehind(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*shelf)
		want  error
	}{
		"wrong binary":      {func(s *shelf) { s.files["k3s"] += "!" }, release.ErrChecksum},
		"wrong images":      {func(s *shelf) { s.files[images] += "!" }, release.ErrChecksum},
		"no images":         {func(s *shelf) { delete(s.files, images) }, release.ErrAbsent},
		"no sums":           {func(s *shelf) { delete(s.files, "sha256sum-amd64.txt") }, release.ErrAbsent},
		"no sum for images": {func(s *shelf) { s.files["sha256sum-amd64.txt"] = s.sumLine("k3s") }, release.ErrAbsent},
	} {
		t.Run(name, func(t *testing.T) {
			s, dir := newShelf(t, "a"), t.TempDir()
			c.spoil(s)
			_, err := release.NewCache(dir).Bundle(t.Context(), s.source, version, cluster.ArchX86, cluster.Flannel)
			require.ErrorIs(t, err, c.want)
			left, err := os.ReadDir(dir)
			require.NoError(t, err)
			assert.Empty(t, left)
		})
	}
}

func TestADamagedOrMissingFileIsFetchedAgain(t *testing.T) {
	s, cache := newShelf(t, "a"), release.NewCache(t.TempDir())
	for _, file := range s.bundle(t, cache, version) {
		require.NoError(t, os.Truncate(file.Path, 1))
		assert.Equal(t, whole("a"), contents(t, s.bundle(t, cache, version)))
		require.NoError(t, os.Remove(file.Path))
		assert.Equal(t, whole("a"), contents(t, s.bundle(t, cache, version)))
	}
}

func TestTheSumOfTheImagesMayBeInAFileOfItsOwn(t *testing.T) {
	s := newShelf(t, "a")
	s.files["sha256sum-amd64.txt"] = s.sumLine("k3s")
	s.files["k3s-airgap-images-amd64.sha256sum"] = strings.NewReplacer("  ", " *dist/artifacts/", "\n", "\r\n").Replace(s.sumLine(images))
	assert.Equal(t, whole("a"), contents(t, s.bundle(t, release.NewCache(t.TempDir()), version)))
}

func TestTheFourReleasesThatWereUsedLastAreKept(t *testing.T) {
	s, cache := newShelf(t, "a"), release.NewCache(t.TempDir())
	patch := func(n int) cluster.Version { return cluster.Version(fmt.Sprintf("v1.36.%d+k3s1", n)) }
	var folders []string
	for n := range 4 {
		folders = append(folders, filepath.Dir(s.bundle(t, cache, patch(n))[0].Path))
		require.NoError(t, os.Chtimes(folders[n], time.Time{}, time.Unix(int64(n+1), 0)))
	}
	s.bundle(t, cache, patch(0))
	s.bundle(t, cache, patch(4))
	assert.NoDirExists(t, folders[1])
	for _, n := range []int{0, 2, 3, 4} {
		s.bundle(t, cache, patch(n))
	}
	assert.Equal(t, 5, s.fetches("k3s"))
}

func TestTwoMirrorsShareNothing(t *testing.T) {
	a, b, cache := newShelf(t, "a"), newShelf(t, "b"), release.NewCache(t.TempDir())
	fromA, fromB := a.bundle(t, cache, version), b.bundle(t, cache, version)
	assert.Equal(t, whole("a"), contents(t, fromA))
	assert.Equal(t, whole("b"), contents(t, fromB))
}

package browser

import (
	"os"
	"regexp"

	"github.com/stretchr/testify/assert"
)

func (j *journey) takeTheOutputs() {
	j.follow("Outputs")
	j.counts("#outputs-nodes tbody tr", 6)
	j.sees("#outputs-nodes", regexp.MustCompile(`10\.42\.\d+\.0/24`))
	j.counts("#outputs-balancers tbody tr", 1)
	j.audit("outputs")
	j.copies(func() { j.press("Copy 10.43.0.0/16") })
	assert.Equal(j.t, "10.43.0.0/16", j.evaluate(`() => navigator.clipboard.readText()`))

	for _, file := range []struct{ link, name, holds string }{
		{"Download JSON", "shop.outputs.json", `"initServer": "shop-`},
		{"Download inventory", "shop.inventory.yaml", "role_control_plane:"},
	} {
		download, err := j.ExpectDownload(func() error { return j.named("link", file.link).Click() })
		j.must(err)
		assert.Equal(j.t, file.name, download.SuggestedFilename())
		path, err := download.Path()
		j.must(err)
		content, err := os.ReadFile(path)
		j.must(err)
		assert.Contains(j.t, string(content), file.holds)
	}
}

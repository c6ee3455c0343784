package importer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	clean := fixture(t, "v2.6")
	want := convert(t, clean).everything()
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	require.NoError(t, err)
	for name, file := range map[string]string{
		"byte order mark": "\ufeff" + clean, "CRLF": windows, "UTF-16": utf16,
		"empty second document": clean + "---\n", "tab after a colon": strings.Replace(clean, "cluster_name: ", "cluster_name:\t", 1),
	} {
		assert.Equal(t, want, convert(t, file).everything(), name)
	}
}

func TestYAMLsOwnMeansAndPlaceholdersAreRead(t *testing.T) {
	checkExamples(t, map[string]example{
		"merge": {
			smallV2 + "worker_node_pools:\n- &first {name: a, instance_type: cx33, instance_count: 2}\n- {<<: *first, name: b}",
			"name: b count: 2 serverTypes: [cx33]", "", "",
		},
		"repeated key":      {smallV2 + "cluster_name: second", "name: second", "", "line 1: cluster_name: Left out: the key is set again on line 4"},
		"JSON":              {`{"cluster_name": "shop", "masters_pool": {"instance_count": 3}}`, "count: 3", "", ""},
		"ERB":               {"cluster_name: <%= ENV['NAME'] %>", "name: imported", "", "line 1: cluster_name: Left out: this is a placeholder"},
		"variable":          {smallV2 + "image: ${IMAGE}", "image: ubuntu-24.04", "", "line 4: image: Left out: this is a placeholder"},
		"braces":            {smallV2 + "image: {{ image }}", "image: ubuntu-24.04", "", "line 4: image: Left out: this is a placeholder"},
		"variable in shell": {smallV2 + "hetzner_token: ${HCLOUD_TOKEN}\npost_create_commands: ['TOKEN=${HCLOUD_TOKEN} run']", "TOKEN=${HCLOUD_TOKEN} run", "", ""},
	})
}

func TestAFileThatCannotBeReadIsRefusedWithTheCause(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 10; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for _, refused := range []struct{ file, cause string }{
		{"# nothing\n", "The file is empty."},
		{"- a\n", `such as "cluster_name: shop"`},
		{"masters_pool:\n\tinstance_count: 1", "line 2: This line is indented with a tab"},
		{"masters_pool:\n\u00a0\u00a0instance_count: 1", "line 2: This line holds a non-breaking space"},
		{smallV2 + "---\n" + smallV2, "line 4: A second document starts here. A cluster file describes one cluster."},
		{smallV2 + "<% if big %>\nimage: a\n<% end %>", "line 4: This is a template"},
		{smallV2 + "ssh_allowed_networks: [${OFFICE}]", "line 4: This is a template"},
		{"cluster_name: caf\xe9", "not UTF-8"},
		{"name: shop\naccount: main", "a k3yard spec already"},
		{"apiVersion: v1\nclusters: []\ncontexts: []", "a kubeconfig"},
		{"services: {}", "not a cluster file of hetzner-k3s"},
		{smallV2 + strings.Repeat("#", MaxBytes), "larger than 128 KiB"},
		{smallV2 + bomb, "once its aliases are expanded"},
		{smallV2 + "a: &a [*a]", "nested more than 20 levels"},
		{smallV2 + "a: [" + strings.Repeat("x,", maxValues) + "]", "more than 2000 values"},
		{smallV2 + "a: &a " + strings.Repeat("x", MaxBytes/2) + "\nb: [*a, *a]", "or 128 KiB"},
	} {
		_, err := HetznerK3s([]byte(refused.file), Options{})
		assert.ErrorContains(t, err, refused.cause)
	}
}

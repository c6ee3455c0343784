package fuzz

import (
	"net/url"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/importer"
	"github.com/k3yard/k3yard/internal/template"
	"github.com/k3yard/k3yard/views/specform"
)

func FuzzTemplate(f *testing.F) {
	seed(f, `{"name": "kit", "spec": {}}`, "name: new\nallow: {a: {min: 2, max: 1}}", `name: preview
title: Preview
summary: "Small, and gone\nwithin a week"
teams: [web]
spec:
  expiresAfter: 2d
  expiryVolumes: delete
  setup: {after: ["echo a\necho b"]}
  pools: [{name: workers, count: 1, serverTypes: [cx23], annotations: {a: b}}]
allow:
  expiresAfter: {max: 7d}
  pools.count: {min: 1, max: 3}
  pools.serverTypes: {values: [cx23, cx33]}
`)
	teams := []string{"web"}
	f.Fuzz(func(t *testing.T, text string) {
		first, problems := template.Parse([]byte(text), "", teams)
		if len(problems) > 0 {
			return
		}
		written, err := first.YAML()
		require.NoError(t, err)
		second, problems := template.Parse([]byte(written), first.Name, teams)
		require.Empty(t, problems, written)
		require.Equal(t, []string{first.Title, first.Summary}, []string{second.Title, second.Summary}, written)
		again, err := second.YAML()
		require.NoError(t, err)
		require.Equal(t, written, again)
	})
}

// Whatever is posted, the form turns into YAML that can be read, and that is the same spec if it is a valid one.
func FuzzForm(f *testing.F) {
	const least = "name=shop&account=main&controlPlane.count=1&network.allow.ssh=10.0.0.0/8&network.allow.api=::/0"
	f.Add(least, "")
	f.Add(least+"&pools[0].name=web&pools[0].count=2&pools[0].labels=a%3Db&pools[0].annotations=a%3D%22b%5Cn%22&pools[0].taints=a:NoExecute"+
		"&kubernetes.settings=kubelet-arg%3Dv%3D2&network.rules=tcp+80+0.0.0.0/0&setup.after=echo+a%0Aecho+b", specform.Edit{Verb: specform.AddPool}.String())
	f.Add(least+"&preset=production&pools[0].name=a&pools[0].scaling=on&pools[0].autoscale.max=x", specform.Edit{Verb: specform.ToggleType, Path: "pools[0]", Item: "cx23"}.String())
	f.Add(least+"&provider=hosts&template=kit&preset=kit&controlPlane.picking=on&controlPlane.hosts=a", specform.Edit{Verb: specform.AddRow, Path: "registries.mirrors"}.String())
	f.Fuzz(func(t *testing.T, posted, pressed string) {
		values, _ := url.ParseQuery(posted)
		form := specform.Read(values)
		if !form.Drawable() {
			return
		}
		before := form.Document().Spec
		filled := before.WithDefaults()
		form.Apply(specform.ParseEdit(pressed), &filled)
		text, err := form.YAML()
		require.NoError(t, err)
		parsed, err := cluster.Parse([]byte(text))
		require.NoError(t, err, text)
		doc := form.Document()
		if spec := doc.Spec.WithDefaults(); len(doc.Report(spec.Validate())) == 0 {
			require.Empty(t, parsed.Problems, text)
			require.Equal(t, spec, parsed.Spec.WithDefaults(), text)
		}
	})
}

// Any cron line in a hetzner-k3s file ends as an interval that a spec may have, with a warning that names it.
func FuzzCron(f *testing.F) {
	seed(f, "0 * * * *", "*/15 * * * *", "0 */0 * * *", "@every 90m", "@weekly", "1 2 */99999 * *", "5 4 * 1 mon")
	f.Fuzz(func(t *testing.T, line string) {
		file := "cluster_name: shop\nmasters_pool: {instance_type: cx23, instance_count: 1, locations: [fsn1]}\n" +
			"datastore: {etcd: {snapshot_schedule_cron: " + strconv.QuoteToASCII(line) + "}}\n"
		result, err := importer.HetznerK3s([]byte(file), importer.Options{Account: "main"})
		if err != nil {
			require.Greater(t, len(file), cluster.MaxSpecBytes/8, err)
			return
		}
		spec := result.Spec.WithDefaults()
		require.Empty(t, spec.Validate())
		if spec.Backups.Every != "1h" {
			require.Contains(t, result.Warnings.Error(), "Snapshots are taken every "+result.Spec.Backups.Every)
		}
	})
}

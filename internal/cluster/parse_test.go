package cluster_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

const sample = `name: shop
account: main
protect: true
pools:
  - name: web
    count: 2
    serverTypes: [cx23, cpx22]
    locations: [fsn1]
    annotations: {owner: Zoë 😀}
    taints: ["a=b:NoSchedule"]
`

// check reads a text as far as can be done without a catalogue.
func check(t require.TestingT, text string) (cluster.Spec, cluster.Problems) {
	doc, err := cluster.Parse([]byte(text))
	require.NoError(t, err)
	spec := doc.Spec.WithDefaults()
	return spec, doc.Report(spec.Validate())
}

func TestOtherSpellingsReadTheSame(t *testing.T) {
	want, problems := check(t, sample)
	require.Empty(t, problems)
	require.Equal(t, []cluster.Pool{{Name: "web", Machines: cluster.Machines{
		Count: new(2), Repair: new(true), ServerTypes: []string{"cx23", "cpx22"}, Locations: []string{"fsn1"},
		Annotations: map[string]string{"owner": "Zoë 😀"}, Taints: []string{"a=b:NoSchedule"},
	}}}, want.Pools)

	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(sample) }
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(with("\n", "\r\n"))
		require.NoError(t, err)
		return text
	}
	asJSON, err := json.MarshalIndent(want, "", "\t")
	require.NoError(t, err)
	for name, text := range map[string]string{
		"BOM":                   "\ufeff" + sample,
		"UTF-16 little-endian":  utf16(unicode.LittleEndian),
		"UTF-16 big-endian":     utf16(unicode.BigEndian),
		"CRLF":                  with("\n", "\r\n"),
		"comments":              "# ours\n" + with("\n", " # why\n"),
		"document markers":      "---\n" + sample + "---\n",
		"letter case":           with("cx23", "CX23", "fsn1", "Fsn1", "NoSchedule", "noschedule", "true", "Yes"),
		"quoted number":         with("count: 2", `count: "2"`),
		"lists as text":         with("[cx23, cpx22]", "cx23, cpx22", "[fsn1]", "fsn1"),
		"JSON with tabs":        string(asJSON),
		"JSON with surrogates":  strings.ReplaceAll(string(asJSON), "😀", `\ud83d\ude00`),
		"JSON with \\/":         strings.ReplaceAll(string(asJSON), "/", `\/`),
		"own keys beat a merge": with("count: 2", "<<: {count: 9}\n    count: 2"),
		"first merge wins":      with("count: 2", "<<: [{count: 2}, {count: 9}]"),
	} {
		t.Run(name, func(t *testing.T) {
			got, problems := check(t, text)
			require.Empty(t, problems)
			assert.Equal(t, want, got)
		})
	}
}

func TestAnchorsShareSettingsBetweenPools(t *testing.T) {
	spec := clustertest.Written(t, "pools:\n- &base {name: a, count: 4, labels: {v: 1.30, on: yes}}\n- {<<: *base, name: b}")
	assert.Equal(t, "b", spec.Pools[1].Name)
	assert.Equal(t, 4, spec.Pools[1].Size())
	assert.Equal(t, map[string]string{"v": "1.30", "on": "yes"}, spec.Pools[1].Labels, "text stays as typed")
}

func TestUnreadableTextNamesItsCause(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 9 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	for name, c := range map[string]struct{ text, want string }{
		"empty":            {"# nothing\n---\n", "The spec is empty"},
		"a list":           {"- name: shop", "line 1: A spec is a set of keys"},
		"two documents":    {"name: a\n---\nname: b", "line 2: A second document"},
		"tab":              {"name: a\nnetwork:\n\trange: x", "line 3: This line is indented with a tab"},
		"pasted from web":  {"name:\u00a0a\naccount: b", "line 1: This line holds a non-breaking space"},
		"Markdown fence":   {"```yaml\nname: a\n```", "line 1: Remove the ``` lines"},
		"Latin-1":          {"name: caf\xe9\n", "Save it as UTF-8"},
		"unclosed list":    {"pools: [a", "not valid YAML"},
		"past 1 MiB":       {sample + strings.Repeat("#", cluster.MaxSpecBytes-len(sample)+1), "larger than 1 MiB"},
		"deep":             {"a: " + strings.Repeat("[", 30) + strings.Repeat("]", 30), "more than 20 levels"},
		"runaway nesting":  {strings.Repeat("[", 100_000), "more than 20 levels"},
		"alias loop":       {"pools: &a [*a]", "more than 20 levels"},
		"aliases multiply": {laughs, "more than 50,000 values"},
		"long aliases":     {"a: &a " + strings.Repeat("x", 400_000) + "\nb: [*a, *a]", "once its aliases are expanded"},
		"tag directives":   {strings.Repeat("%TAG !a! b\n", 101) + "---\n" + sample, "more than 100 %TAG"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := cluster.Parse([]byte(c.text))
			require.ErrorAs(t, err, new(cluster.Problems))
			assert.ErrorContains(t, err, c.want)
		})
	}
}

func TestJSONTextKeepsWhatYAMLTakesForALineBreak(t *testing.T) {
	spec, _ := check(t, "{\"controlPlane\": {\"annotations\": {\"a\": \"b\u0085c\\\\\"}}}")
	assert.Equal(t, "b\u0085c\\", spec.ControlPlane.Annotations["a"])
}

func TestExactlyOneMiBIsRead(t *testing.T) {
	_, problems := check(t, sample+strings.Repeat("#", cluster.MaxSpecBytes-len(sample)))
	assert.Empty(t, problems)
}

func TestEveryProblemComesAtOnceWithItsLine(t *testing.T) {
	_, problems := check(t, `name: My Shop
account: [main]
protect: maybe
expiresAfter: 7d
controlPlane:
  count: 2.5
  location: hel1
pools:
  - name: web
    name: other
    autoscale: {min: 1}
  - count: -1
network: open
ingress: traefik
`)
	assert.Equal(t, `line 1: name: Use lower-case letters, digits and hyphens, with no hyphen at either end. Try "my-shop".
line 2: account: Expected a single value, not a list or a set of keys.
line 3: protect: Expected true or false, not "maybe".
line 6: controlPlane.count: Expected a whole number, not "2.5".
line 7: controlPlane.location: Unknown key "location" on line 7. The nearest known key is "locations".
line 10: pools[0].name: "name" is already set on line 9.
line 11: pools[0].autoscale.max: Say how many nodes the pool may grow to.
line 12: pools[1].count: Use 0 to 99 nodes, not -1: a Hetzner network holds 100 members.
line 12: pools[1].name: A name is required.
line 13: network: Expected keys with values, written as "key: value".
line 14: ingress: Expected keys with values, written as "key: value". This takes controller and locations.`, problems.Error())
}

func TestAFileThatIsWrongThroughoutGetsABoundedAnswer(t *testing.T) {
	_, problems := check(t, sample+strings.Repeat("  - {name: A, wrong: 1}\n", 5000))
	assert.Len(t, problems, 400, "200 from reading and 200 from checking")
}

func requireReadsBack(t require.TestingT, spec cluster.Spec) {
	printed, err := spec.YAML()
	require.NoError(t, err)
	doc, err := cluster.Parse(printed)
	require.NoError(t, err, "%s", printed)
	require.Empty(t, doc.Problems)
	require.Equal(t, spec, doc.Spec.WithDefaults(), "%s", printed)
}

func TestPrintedYAMLReadsBackTheSame(t *testing.T) {
	awkward := rapid.SampledFrom([]string{"", " ", "\n", "\t", "\r", "a", "#", ": ", "- ", "'", `"`, "null", "~", "1.30", "yes", "<<", "\u2028", "\u0085", "\ufeff"})
	text := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOfN(awkward, 0, 4), func(parts []string) string { return strings.Join(parts, "") }))
	ranges := rapid.SampledFrom([][]string{nil, {}, {"192.0.2.1", "::/0"}})
	rapid.Check(t, func(t *rapid.T) {
		spec := cluster.Spec{Name: text.Draw(t, "name"), Template: rapid.SampledFrom([]string{"", "production"}).Draw(t, "template")}
		spec.Network.Allow = cluster.Allow{SSH: ranges.Draw(t, "ssh"), API: ranges.Draw(t, "api")}
		spec.ControlPlane.Dedicated = rapid.Ptr(rapid.Bool(), true).Draw(t, "dedicated")
		spec.ControlPlane.Annotations = rapid.MapOfN(rapid.StringMatching(`[a-z0-9.]{1,4}`), text, 0, 20).Draw(t, "annotations")
		spec.Preparation.Before = rapid.SliceOfN(text, 0, 3).Draw(t, "commands")
		spec.Addons.Headlamp.Values = cluster.Values(text.Draw(t, "values"))
		if rapid.Bool().Draw(t, "pools") {
			spec.Pools = rapid.SliceOfN(rapid.Map(rapid.IntRange(0, 3), func(count int) cluster.Pool {
				return cluster.Pool{Name: "007", Machines: cluster.Machines{Count: &count}}
			}), 0, 2).Draw(t, "counts")
		}
		requireReadsBack(t, spec.WithDefaults())
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{sample, `{"name":"a","account":"b","pools":[]}`, "pools: [&a {name: a}, {<<: *a}, ~]", "? [a]\n: b"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		doc, err := cluster.Parse(data)
		if err != nil {
			require.ErrorAs(t, err, new(cluster.Problems))
			return
		}
		spec := doc.Spec.WithDefaults()
		if len(doc.Report(spec.Validate())) == 0 {
			requireReadsBack(t, spec.WithDefaults())
		}
		spec.FillFrom(clustertest.Catalogue())
		_ = spec.ValidateAgainst(clustertest.Catalogue(), nothingBuilt)
	})
}

package console

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

const (
	hostile = "\x1b]0;title\a\u009b2J\r\x7f\u202eü"
	// hostileJSON leaves unescaped what JSON allows.
	hostileJSON = `"\u001b]0;title\u0007` + "\u009b2J" + `\r` + "\x7f\u202eü" + `"`
	controls    = `[\x00-\x08\x0b-\x1f\x7f-\x9f\x{202e}]`
)

func TestControlCharactersAreSpelledOut(t *testing.T) {
	assert.Equal(t, `\u001b]0;title\u0007\u009b2J\u000d\u007f\u202eü`+"\n\t\ufffd", Printable(hostile+"\r\n\t\x9b"))
}

func TestNoTextFromTheServerCommandsTheTerminal(t *testing.T) {
	const h = hostileJSON
	shop := ok(getShop, `{"spec":{"name":"shop","team":`+h+`},"generation":3,"status":{"observedGeneration":3,"phase":"Ready","message":`+h+`,"version":`+h+
		`,"notes":[`+h+`],"blocks":[{"message":`+h+`,"log":[`+h+`]}],"nodes":[{"name":`+h+`,"phase":`+h+`}]}}`)
	s := scripted(t, "n\n", shop, shop, shop, shop, ok(getShop+"/log?after=0", `{"items":[{"level":`+h+`,"text":`+h+`}]}`),
		shop, ok(previewEdit, `{"diff":`+h+`,"warnings":[`+h+`],"confirm":"d","changes":[{"name":`+h+`,"destructive":true}]}`))
	require.NoError(t, s.Get(t.Context(), "shop", Table))
	require.NoError(t, s.Wait(t.Context(), "shop", 0))
	require.NoError(t, s.Logs(t.Context(), "shop", LogOptions{}))
	requireExit(t, Unconfirmed, "Not confirmed", s.Apply(t.Context(), ApplyOptions{File: specIn(t, named)}))
	for _, text := range []string{s.stdout.String(), s.stderr.String()} {
		assert.Contains(t, text, `\u001b]0;title`)
		assert.NotRegexp(t, controls, text)
	}
}

func TestJSONAndYAMLKeepEveryFieldAndValue(t *testing.T) {
	const answer = `{"zNewer":[` + hostileJSON + `,"no","02:00","9.90","\ta\nb\n","\ud83d\ude00\/","<<",""],"big":9007199254740993,"spec":{"name":"shop"},"none":null,"empty":[]}`
	type fields struct {
		Newer []string `json:"zNewer" yaml:"zNewer"`
		Big   int64
	}
	want := fields{Newer: []string{hostile, "no", "02:00", "9.90", "\ta\nb\n", "😀/", "<<", ""}, Big: 9007199254740993}
	for format, decode := range map[Format]func([]byte, any) error{JSON: json.Unmarshal, YAML: yaml.Unmarshal} {
		s := scripted(t, "", ok("GET /clusters", `{"items":[`+answer+`]}`))
		require.NoError(t, s.List(t.Context(), format))
		var got struct{ Items []fields }
		require.NoError(t, decode([]byte(s.stdout.String()), &got))
		assert.Equal(t, []fields{want}, got.Items)
		assert.NotRegexp(t, controls, s.stdout.String())
		assert.Regexp(t, `(?s)zNewer.*"no".*big.*null.*\[\]`, s.stdout.String())
	}
}

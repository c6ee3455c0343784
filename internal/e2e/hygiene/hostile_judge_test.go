package hygiene

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"golang.org/x/net/html"
)

// injected is what each hostile text tries to name: an element, an attribute, a header, an event, a key or a file.
const injected = "injected"

// The hostile texts are short, so that few fields refuse one for its length.
const (
	markup  = `"' injected=1 ></textarea></title><injected>`
	breaks  = "a\r\ninjected: 1\n\nevent: injected\n"
	quotes  = `a", "injected": "1', injected: '1`
	formula = `=injected(1),@injected`
	shell   = "$(>/injected)`>/injected`;>/injected #"
	quoted  = `'">/injected;"';>/injected;'`
	link    = `javascript:injected({{injected}})`
)

// hostileKinds are tried one by one, since a field may refuse one kind and take another.
var hostileKinds = []string{markup, breaks + quotes, formula + shell, link + quoted}

var (
	injectedLine = regexp.MustCompile(`(?m)^(injected: |event: injected)`)
	formulaCell  = regexp.MustCompile(`^\s*[=+\-@].*injected`)
)

// judge returns an error if a hostile text has become more than text.
func judge(o output) error {
	if o.status == http.StatusInternalServerError {
		return fmt.Errorf("status %d", o.status)
	}
	if o.header.Get(injected) != "" {
		return errors.New("it has become a header")
	}
	switch kind, _, _ := mime.ParseMediaType(o.header.Get("Content-Type")); {
	case !bytes.Contains(o.body, []byte(injected)):
		return nil
	case kind == "text/html":
		return judgeHTML(string(o.body))
	case kind == "text/event-stream":
		return judgeStream(string(o.body))
	case kind == "text/csv":
		return judgeCSV(o.body)
	case strings.HasSuffix(kind, "json"):
		return judgeJSON(o.body)
	case strings.HasSuffix(kind, "yaml"):
		return judgeYAML(o.body)
	case injectedLine.Match(o.body):
		return errors.New("it has become a line")
	}
	return nil
}

func judgeHTML(text string) error {
	for tokens := html.NewTokenizer(strings.NewReader(text)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		if token.Type == html.StartTagToken && token.Data == injected {
			return errors.New("it has become an element")
		}
		for _, a := range token.Attr {
			leads := a.Key == "href" || a.Key == "src" || strings.HasSuffix(a.Key, "action") || strings.HasPrefix(a.Key, "hx-")
			runs := strings.HasPrefix(a.Key, "on") || strings.HasPrefix(a.Key, "hx-on") || leads && strings.HasPrefix(a.Val, "javascript:")
			if strings.Contains(a.Key, injected) || runs && strings.Contains(a.Val, injected) {
				return fmt.Errorf("it has become the attribute %s of %s", a.Key, token.Data)
			}
		}
	}
	return nil
}

func judgeStream(text string) error {
	var data strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(text, "\r", "\n")) {
		if rest, isData := strings.CutPrefix(line, "data: "); isData {
			data.WriteString(rest)
		} else if strings.Contains(line, injected) {
			return errors.New("it has left an event's data")
		}
	}
	return judgeHTML(data.String())
}

func judgeCSV(text []byte) error {
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	for _, row := range rows {
		for _, cell := range row {
			if formulaCell.MatchString(cell) {
				return fmt.Errorf("it has become the formula %q", cell)
			}
		}
	}
	return err
}

func judgeJSON(text []byte) error {
	if !json.Valid(text) || bytes.Contains(text, []byte(`"injected":`)) {
		return errors.New("it has left a JSON string")
	}
	return nil
}

func judgeYAML(text []byte) error {
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return err
	}
	for nodes := []*yaml.Node{&document}; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Content...) {
		if nodes[0].Value == injected {
			return fmt.Errorf("it has become a node of its own on line %d", nodes[0].Line)
		}
	}
	return nil
}

func typed(source, kind string, body []byte) *output {
	return &output{source: source, header: http.Header{"Content-Type": {kind}}, body: body}
}

func TestTheJudgeNoticesTextThatWasNotEscaped(t *testing.T) {
	t.Parallel()
	for _, careless := range [][2]string{
		{"text/html", "<p>" + markup}, {"text/html", "<textarea>" + markup}, {"text/html", `<p title="` + markup}, {"text/html", `<p title='` + markup},
		{"text/html", `<a href="` + link + `">`}, {"text/event-stream", "data: " + breaks}, {"text/event-stream", "data: " + markup},
		{"text/csv", "a," + formula}, {"text/csv", "a,b\na," + breaks}, {"application/json", `{"a": "` + quotes + `"}`},
		{"application/yaml", "a: " + breaks}, {"application/yaml", "{a: '" + quotes + "'}"}, {"text/plain", breaks},
	} {
		require.Error(t, judge(*typed("", careless[0], []byte(careless[1]))), careless)
	}
	assert.NoError(t, judge(*typed("", "text/html", []byte(`<p title="`+html.EscapeString(markup)+`">`+html.EscapeString(markup)))))
}

package sandboxed

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
)

const metricsToken = "a-token-for-the-metrics-and-no-more"

var metricName = regexp.MustCompile(`\bk3yard_[a-z_]+`)

func (w *world) getWith(token, path string) scenario.Reply {
	w.t.Helper()
	return must((&scenario.Client{URL: w.k3yard.URL, Token: token, HTTP: w.k3yard.HTTP}).Send(w.ctx, http.MethodGet, path, nil, nil))(w)
}

func (w *world) scrape(token string) string {
	w.t.Helper()
	reply := w.getWith(token, "/metrics")
	require.Equal(w.t, http.StatusOK, reply.Status, "%s", reply.Body)
	return string(reply.Body)
}

func (w *world) promtool(stdin string, args ...string) {
	w.t.Helper()
	cmd := exec.CommandContext(w.ctx, "promtool", args...)
	cmd.Stdin = strings.NewReader(stdin)
	said, err := cmd.CombinedOutput()
	require.NoError(w.t, err, "%s", said)
}

func TestMetricsAndLogsFollowAClustersLife(t *testing.T) {
	t.Parallel()
	w := startK3yard(t, scenario.Options{Env: []string{"K3YARD_METRICS_TOKEN=" + metricsToken, "K3YARD_LOG_FORMAT=json", "K3YARD_LOG_LEVEL=debug"}})
	box, token := sandboxtest.Start(t, speed), sandboxtest.NewToken()
	w.box, w.project = box, box.Hetzner().Project(token)
	w.account = scenario.Account{Name: "main", Provider: "hetzner", Token: token, Endpoint: box.Endpoint(), Proxy: box.URL, Mirror: box.Mirror()}
	w.addAccount()

	for _, wrong := range []string{"", metricsToken + "x"} {
		assert.Equal(t, http.StatusUnauthorized, w.getWith(wrong, "/metrics").Status)
	}
	assert.Equal(t, http.StatusUnauthorized, w.getWith(metricsToken, "/api/v1/clusters").Status)

	w.inject(hetzner.Faults{SoldOut: []hetzner.SoldOut{{}}})
	w.put(oneServer + oneWorker)
	w.awaitPhase("Blocked")
	blocked := w.awaitSamples(`clusters\{phase="Blocked"\} 1`, `steps\{cluster="shop",state="blocked"\} [12]`, `step_attempts_total\{outcome="blocked"\} [1-9]`,
		`operation_start_timestamp_seconds\{cluster="shop",kind="Creating"\} 1`, `nodes\{cluster="shop",phase="Ready",role="worker"\} 0`)

	w.project.Clear()
	w.ask("retry")
	w.await("Ready", func(c cluster) bool { return c.Status.Phase == "Ready" })
	ready := w.awaitSamples(`cluster_phase\{cluster="shop",phase="Ready"\} 1`, `cluster_phase\{cluster="shop",phase="Blocked"\} 0`,
		`nodes\{cluster="shop",phase="Ready",role="worker"\} 1`, `operation_duration_seconds_count\{kind="Creating"\} 1`,
		`cloud_calls_remaining\{account="main",allowance="all",provider="hetzner"\} [1-9]`, `build_info\{commit="\w*",version="\S+"\} 1`)
	assert.Contains(t, ready, "\ngo_goroutines ")
	assert.Contains(t, ready, "\nprocess_cpu_seconds_total ")
	w.promtool(blocked, "check", "metrics")
	w.promtool(ready, "check", "metrics")
	w.checkTheManual(blocked + ready)
	w.checkRequestIDs()

	w.delete()
	gone := w.awaitSamples(`operation_duration_seconds_count\{kind="Deleting"\} 1`)
	assert.NotContains(t, gone, `cluster="shop"`)
}

// awaitSamples returns the first scrape with a line for each pattern, which leaves out k3yard_.
func (w *world) awaitSamples(patterns ...string) (metrics string) {
	w.t.Helper()
	w.until(func() error {
		metrics = w.scrape(metricsToken)
		for _, pattern := range patterns {
			if !regexp.MustCompile("(?m)^k3yard_" + pattern).MatchString(metrics) {
				return fmt.Errorf("no %s in\n%s", pattern, metrics)
			}
		}
		return nil
	})
	return metrics
}

// checkTheManual holds its list of metrics and its alert rules to what was scraped.
func (w *world) checkTheManual(metrics string) {
	w.t.Helper()
	manual := string(must(os.ReadFile("../../../docs/monitoring.md"))(w))
	for _, declared := range regexp.MustCompile(`# TYPE (k3yard_\w+)`).FindAllStringSubmatch(metrics, -1) {
		assert.Contains(w.t, manual, "| `"+declared[1]+"` |")
	}
	rules := regexp.MustCompile("(?s)```yaml\n(groups:.*?)```").FindStringSubmatch(manual)[1]
	for _, name := range metricName.FindAllString(rules, -1) {
		assert.Contains(w.t, metrics, "# TYPE "+name+" ")
	}
	file := filepath.Join(w.t.TempDir(), "rules.yaml")
	require.NoError(w.t, os.WriteFile(file, []byte(rules), 0o600))
	w.promtool("", "check", "rules", file)
}

type accessLine struct {
	Listener, Path, Actor string
	Status                int
}

func (w *world) awaitAccessLine(id string) (line accessLine) {
	w.t.Helper()
	require.NotEmpty(w.t, id)
	w.until(func() error {
		for text := range strings.Lines(w.k3yard.Output()) {
			if strings.Contains(text, `"msg":"request"`) && strings.Contains(text, `"request_id":"`+id+`"`) {
				return json.Unmarshal([]byte(text), &line)
			}
		}
		return fmt.Errorf("no access line has the id %s", id)
	})
	return line
}

func (w *world) checkRequestIDs() {
	w.t.Helper()
	for path, want := range map[string]accessLine{
		"/nowhere?token=guess":     {Listener: "dashboard", Path: "/nowhere", Status: http.StatusNotFound},
		"/api/v1/nowhere":          {Listener: "dashboard", Path: "/api/v1/nowhere", Status: http.StatusNotFound},
		"/api/v1/clusters?limit=x": {Listener: "dashboard", Path: "/api/v1/clusters", Actor: "token:bootstrap", Status: http.StatusUnprocessableEntity},
	} {
		reply := w.getWith(w.k3yard.Token, path)
		id := reply.Header.Get("X-Request-Id")
		assert.Equal(w.t, want, w.awaitAccessLine(id))
		assert.Contains(w.t, string(reply.Body), id, path)
	}

	viewer := w.gatewayUser("viewer")
	config := must(clientcmd.RESTConfigFromKubeConfig([]byte(viewer.kubeconfig.Text)))(w)
	response, err := must(rest.HTTPClientFor(config))(w).Do(must(http.NewRequestWithContext(w.ctx, http.MethodGet, config.Host+"/version", nil))(w))
	require.NoError(w.t, err)
	require.NoError(w.t, response.Body.Close())
	assert.Equal(w.t, accessLine{Listener: "gateway", Path: "/clusters/shop/version", Actor: "token:default/viewer", Status: http.StatusOK},
		w.awaitAccessLine(response.Header.Get("X-Request-Id")))

	w.asAdmin()
	setup := setupToken.FindStringSubmatch(w.k3yard.Output())[1]
	assert.Regexp(w.t, `"msg":"first admin created".*"request_id":"\w+"`, w.k3yard.Output())
	assert.Equal(w.t, 1, strings.Count(w.k3yard.Output(), setup), "only the printed link has it")
	assert.NotRegexp(w.t, metricsToken+"|"+w.k3yard.Token+"|"+config.BearerToken, w.k3yard.Output())
}

func TestBadSettingsOfMonitoringAreRefusedBeforeAnythingIsMade(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "data")
	result := command(t, "", []string{"K3YARD_METRICS_TOKEN=short"}, "serve", "--data-dir", dir, "--log-format", "xml", "--log-level", "loud")
	assert.Equal(t, 1, result.status)
	for _, part := range []string{"K3YARD_METRICS_TOKEN: the metrics token has 5", `--log-format: "xml" is not text or json`, `--log-level: "loud" is not debug`} {
		assert.Contains(t, result.stderr, part)
	}
	assert.NoDirExists(t, dir)
}

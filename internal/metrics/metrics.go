// Package metrics puts k3yard's vitals into Prometheus's terms. Labels name
// clusters, teams and accounts, and otherwise come from fixed lists.
package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/version"
)

// Handler answers one scrape, with the vitals that were read for it.
func Handler(vitals service.Vitals) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collector{vitals})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}) // The dashboard compresses.
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("k3yard_"+name, help, labels, nil)
}

var (
	buildInfo     = describe("build_info", "Always 1, labelled with the running build.", "version", "commit")
	lastBackup    = describe("backup_timestamp_seconds", "When k3yard's own newest backup was taken, or 0 if there is none.")
	awaitsReview  = describe("awaits_review", "1 while restored data waits for an admin's review.")
	diskFull      = describe("disk_full", "1 while nothing can be stored.")
	diskFree      = describe("disk_free_bytes", "Room on the data folder's disk.")
	databaseBytes = describe("database_bytes", "Size of the database's file.")
)

type collector struct{ vitals service.Vitals }

// Describe sends nothing, since which series exist depends on the vitals.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	s, v, build := samples(out), c.vitals, version.Current()
	s.gauge(buildInfo, 1, build.Version, build.Commit)
	s.gauge(lastBackup, float64(max(v.LastBackup.Unix(), 0)))
	s.flag(awaitsReview, v.AwaitsReview)
	s.flag(diskFull, v.DiskFull)
	s.gauge(diskFree, float64(v.FreeBytes))
	s.gauge(databaseBytes, float64(v.DatabaseBytes))
	s.clusters(v)
	s.work(v)
	s.clouds(v)
}

type samples chan<- prometheus.Metric

// add does not panic on a bad label, since the registry collects in goroutines of its own.
func (s samples) add(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels []string) {
	metric, err := prometheus.NewConstMetric(desc, kind, value, labels...)
	if err != nil {
		metric = prometheus.NewInvalidMetric(desc, err)
	}
	s <- metric
}

func (s samples) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	s.add(desc, prometheus.GaugeValue, value, labels)
}

func (s samples) counter(desc *prometheus.Desc, count uint64, labels ...string) {
	s.add(desc, prometheus.CounterValue, float64(count), labels)
}

func (s samples) flag(desc *prometheus.Desc, set bool, labels ...string) {
	value := 0.0
	if set {
		value = 1
	}
	s.gauge(desc, value, labels...)
}

// moment leaves out a time that has not come.
func (s samples) moment(desc *prometheus.Desc, at time.Time, labels ...string) {
	if !at.IsZero() {
		s.gauge(desc, float64(at.Unix()), labels...)
	}
}

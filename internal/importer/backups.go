package importer

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// schedules are the cron lines that come to a fixed interval, with that interval.
var schedules = []struct {
	pattern *regexp.Regexp
	every   string
}{
	{regexp.MustCompile(`^\*/(\d+) \* \* \* \*$`), "${1}m"},
	{regexp.MustCompile(`^(\d+ \* \* \* \*|@hourly|0\.hourly)$`), "1h"},
	{regexp.MustCompile(`^\d+ \*/(\d+) \* \* \*$`), "${1}h"},
	{regexp.MustCompile(`^(\d+ \d+ \* \* \*|@daily|@midnight)$`), "1d"},
	{regexp.MustCompile(`^\d+ \d+ \*/(\d+) \* \*$`), "${1}d"},
	{regexp.MustCompile(`^(\d+ \d+ \* \* \w+|@weekly)$`), "7d"},
	{regexp.MustCompile(`^(\d+ \d+ \d+ \* \*|@monthly)$`), "30d"},
	{regexp.MustCompile(`^@every (\w+)$`), "${1}"},
}

func intervalOf(cron string) string {
	cron = strings.Join(strings.Fields(cron), " ")
	for _, schedule := range schedules {
		if schedule.pattern.MatchString(cron) {
			return schedule.pattern.ReplaceAllString(cron, schedule.every)
		}
	}
	return ""
}

func (c *converter) convertBackups() {
	datastore := c.file.get("datastore")
	if e := datastore.get("mode"); cmp.Or(c.word(e), "etcd") != "etcd" {
		c.warn(e, "The cluster keeps its state in etcd, on its servers: k3yard uses no external datastore.")
	}
	datastore.leave("The address is not copied: the cluster uses etcd.", "external_datastore_endpoint")

	// Earlier releases left the snapshots to k3s's own defaults.
	c.spec.Backups = cluster.Backups{Every: "12h", Keep: new(5)}
	etcd := datastore.get("etcd")
	if c.release >= firstWithSnapshots || etcd.present() {
		c.spec.Backups = cluster.Backups{Every: "1h", Keep: new(24)}
	}
	retention, schedule := etcd.get("snapshot_retention"), etcd.get("snapshot_schedule_cron")
	keep := c.number(retention, *c.spec.Backups.Keep)
	c.apply(retention, func(s *cluster.Spec) { s.Backups.Keep = &keep })
	if cron := c.word(schedule); cron != "" {
		if every := intervalOf(cron); every != "" {
			c.apply(schedule, func(s *cluster.Spec) { s.Backups.Every = every })
		}
		c.warn(schedule, "Snapshots are taken every %s: k3yard goes by an interval, not by the clock.", c.spec.Backups.Every)
	}
	if e := etcd.get("s3_enabled"); c.flag(e, false) {
		c.warn(e, "No snapshot goes to S3 until you add the bucket to k3yard as a storage, and name that as backups.storage.")
	}
	etcd.reason = "A bucket's address and keys belong to a storage in k3yard, and are not copied."
}

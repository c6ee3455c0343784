package fuzz

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/spreadsheet"
)

func seed(f *testing.F, texts ...string) {
	for _, text := range texts {
		f.Add(text)
	}
}

func FuzzDuration(f *testing.F) {
	seed(f, "7d", "1d 12H", "90m", "1.5h", "0s", "-1h", "9999d", "1ns", "240000h", "2562047h47m16.8s")
	f.Fuzz(func(t *testing.T, text string) {
		length, err := cluster.ParseDuration(text)
		if err != nil {
			require.Less(t, len(err.Error()), 1000, "an error quotes only the start")
			return
		}
		require.Positive(t, length)
		if standard, err := time.ParseDuration(text); err == nil {
			require.Equal(t, standard, length)
		}
		again, err := cluster.ParseDuration(cluster.FormatDuration(length))
		require.NoError(t, err)
		require.Less(t, (again - length).Abs(), time.Second)
	})
}

func FuzzTaint(f *testing.F) {
	seed(f, "a=b:NoSchedule", "example.com/gpu:noexecute", " a = b : PreferNoSchedule ", "a=b", "=:", "a=b=c:NoSchedule")
	f.Fuzz(func(t *testing.T, text string) {
		taint, err := cluster.ParseTaint(text)
		if err != nil {
			return
		}
		require.Empty(t, validation.IsQualifiedName(taint.Key))
		require.Empty(t, validation.IsValidLabelValue(taint.Value))
		require.Contains(t, []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}, taint.Effect)
		again, err := cluster.ParseTaint(taint.String())
		require.NoError(t, err)
		require.Equal(t, taint, again)
	})
}

func FuzzPorts(f *testing.F) {
	seed(f, "80", "30000-32767", "0", "2-1", "65536", "1-2-3")
	f.Fuzz(func(t *testing.T, text string) {
		ports, valid := cluster.ParsePorts(text)
		if !valid {
			return
		}
		require.True(t, 1 <= ports.First && ports.First <= ports.Last && ports.Last <= 65535, ports)
		again, _ := cluster.ParsePorts(ports.String())
		require.Equal(t, ports, again)
	})
}

// A window that a spec may have opens in every fortnight, on one of its days, and is open for as long as it says.
func FuzzWindow(f *testing.F) {
	f.Add("sat", "02:00", "4h", "Europe/Berlin", uint32(1774742400))
	f.Add("", "23:30", "1d", "Pacific/Apia", uint32(1325116800))
	f.Add("Sunday mon", "2:30", "1h", "America/New_York", uint32(1793491200))
	f.Add("sun", "00:00", "1h", "America/Havana", uint32(1772323200))
	f.Add("never", "25:00", "-1h", "../zone", uint32(0))
	f.Fuzz(func(t *testing.T, days, start, duration, zone string, from uint32) {
		written := cluster.Spec{Name: "shop", Account: "main"}
		written.Upgrades.Window = cluster.Window{Days: strings.Fields(days), Start: start, Duration: duration, TimeZone: zone}
		spec := written.WithDefaults()
		window := spec.Upgrades.Window
		if len(spec.Validate()) > 0 || window.Start == "" {
			return
		}
		length, err := cluster.ParseDuration(window.Duration)
		require.NoError(t, err)
		for now := time.Unix(int64(from), 0); now.Unix() < int64(from)+15*24*3600; now = now.Add(length) {
			if opened, open := window.OpenSince(now); open {
				require.True(t, !opened.After(now) && now.Sub(opened) < length, "open at %s since %s", now, opened)
				require.True(t, len(window.Days) == 0 || slices.Contains(window.Days, strings.ToLower(opened.Format("Mon"))), opened)
				_, open = window.OpenSince(opened.Add(length - time.Second))
				require.True(t, open, "it opened at %s, and closes early", opened)
				return
			}
		}
		require.Fail(t, "the window never opens", "%+v", window)
	})
}

func FuzzCSVCell(f *testing.F) {
	seed(f, "plain", "=1+1", " @a", "-1.5", "-1+1", "a;=b", "a\r\n+b", `","=a`, "\t=a", "\f=a", "＝a")
	f.Fuzz(func(t *testing.T, cell string) {
		var file bytes.Buffer
		require.NoError(t, spreadsheet.Write(&file, [][]string{{"first", cell, "last"}}))
		rows, err := csv.NewReader(&file).ReadAll()
		require.NoError(t, err)
		require.Len(t, rows, 1)
		require.Len(t, rows[0], 3)
		read := rows[0][1]
		bare := strings.NewReplacer("'", "", "\r", "").Replace
		require.Equal(t, bare(strings.ToValidUTF8(cell, "")), bare(read))
		if _, err := strconv.ParseFloat(read, 64); err != nil && strings.Trim(read, "-.0123456789") != "" {
			require.NotRegexp(t, `^\s*[=+\-@]`, read)
		}
	})
}

package specform

import (
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Scales reports whether the autoscaler sizes the group, which it does only where it can run.
func (g *Group) Scales(can cluster.Capabilities) bool { return g.Scaling && can.Controllers }

func (g *Group) autoscale(path string, problems *cluster.Problems) cluster.Autoscale {
	bounds := cluster.Autoscale{Min: readCount(g.Least, path+".autoscale.min", problems), Max: readCount(g.Most, path+".autoscale.max", problems)}
	if strings.TrimSpace(g.Least) == "" {
		bounds.Min = new(0) // Without either bound, the pool would get a count.
	}
	return bounds
}

// startScaling begins with the nodes that the pool has, and the one type and location that the autoscaler takes.
func (g *Group) startScaling(shown Group) {
	if g.Least == "" && g.Most == "" {
		count, _ := strconv.Atoi(strings.TrimSpace(shown.Count))
		g.Least, g.Most = strconv.Itoa(count), strconv.Itoa(count+3)
	}
	g.Scaling, g.ServerTypes, g.Locations = true, g.ServerTypes[:min(1, len(g.ServerTypes))], g.Locations[:min(1, len(g.Locations))]
}

// SizeLike gives the pool the count or the bounds of another.
func (g *Group) SizeLike(other *cluster.Machines) {
	g.Count, g.Scaling, g.Least, g.Most = strconv.Itoa(other.Size()), other.Autoscale.On(), written(other.Autoscale.Min), written(other.Autoscale.Max)
	if least, _ := other.Autoscale.Bounds(); g.Scaling {
		g.Count = strconv.Itoa(max(least, 1))
	}
}

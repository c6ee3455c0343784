package cluster

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Taint is a Kubernetes node taint.
type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value,omitempty"`
	Effect string `json:"effect"`
}

const preferNoSchedule = "PreferNoSchedule"

var (
	taintEffects       = []string{"NoSchedule", preferNoSchedule, "NoExecute"}
	criticalAddonsOnly = Taint{Key: "CriticalAddonsOnly", Value: "true", Effect: "NoExecute"}
)

// ParseTaint reads key=value:Effect or key:Effect, with the effect in any letter case.
func ParseTaint(text string) (Taint, error) {
	pair, effect, found := strings.Cut(text, ":")
	if !found {
		return Taint{}, errors.New("it has no effect; write it as key=value:NoSchedule")
	}
	key, value, _ := strings.Cut(pair, "=")
	taint := Taint{Key: strings.TrimSpace(key), Value: strings.TrimSpace(value)}
	for _, known := range taintEffects {
		if strings.EqualFold(strings.TrimSpace(effect), known) {
			taint.Effect = known
		}
	}
	switch {
	case taint.Effect == "":
		return Taint{}, fmt.Errorf("the effect must be %s", Either(taintEffects))
	case len(validation.IsQualifiedName(taint.Key)) > 0:
		return Taint{}, errors.New("the key must be " + keyRule)
	case len(validation.IsValidLabelValue(taint.Value)) > 0:
		return Taint{}, errors.New("the value must be " + valueRule)
	}
	return taint, nil
}

func (t Taint) String() string {
	if t.Value == "" {
		return t.Key + ":" + t.Effect
	}
	return t.Key + "=" + t.Value + ":" + t.Effect
}

// SameSlot reports whether a node could carry only one of the two taints.
func (t Taint) SameSlot(other Taint) bool { return t.Key == other.Key && t.Effect == other.Effect }

// Reserves reports whether this is the taint that keeps ordinary pods off a server.
func (t Taint) Reserves() bool { return t.SameSlot(criticalAddonsOnly) }

func (t Taint) repels() bool { return t.Effect != preferNoSchedule }

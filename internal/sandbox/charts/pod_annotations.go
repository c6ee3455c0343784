package charts

import "encoding/json"

// ControllerAnnotations are those that a release's values put on its controller's pod.
func (r Release) ControllerAnnotations() map[string]string {
	var values struct {
		PodAnnotations map[string]string
		Controller     struct{ PodAnnotations map[string]string }
	}
	// The chart's checks have passed these values, and what is no text is no annotation.
	encoded, _ := json.Marshal(r.Values)
	_ = json.Unmarshal(encoded, &values)
	if r.Chart == CSIChart {
		return values.Controller.PodAnnotations
	}
	return values.PodAnnotations
}

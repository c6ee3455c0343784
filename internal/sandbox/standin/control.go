package standin

import (
	"encoding/json"
	"net/http"

	"github.com/k3yard/k3yard/internal/sandbox/disturb"
)

// ControlPath is where a cloud's projects are disturbed and inspected.
func (s Site) ControlPath() string { return "/_sandbox/" + s.Name + "/" }

// ControlHandler serves the methods of each Project as JSON, below ControlPath and its name.
func (b *Base) ControlHandler() http.Handler {
	mux := http.NewServeMux()
	route := func(method, name string, serve func(http.ResponseWriter, *http.Request, *Project)) {
		mux.HandleFunc(method+" "+b.Site.ControlPath()+"{project}/"+name, func(w http.ResponseWriter, r *http.Request) {
			serve(w, r, b.Project(r.PathValue("project")))
		})
	}
	route(http.MethodGet, "calls", func(w http.ResponseWriter, _ *http.Request, p *Project) { writeList(w, p.Calls()) })
	route(http.MethodGet, "resources", func(w http.ResponseWriter, _ *http.Request, p *Project) { writeList(w, p.Resources()) })
	route(http.MethodPost, "faults", injectFaults)
	route(http.MethodDelete, "faults", func(w http.ResponseWriter, _ *http.Request, p *Project) {
		p.Clear()
		w.WriteHeader(http.StatusNoContent)
	})
	route(http.MethodPost, "release", func(w http.ResponseWriter, _ *http.Request, p *Project) {
		p.Release()
		w.WriteHeader(http.StatusNoContent)
	})
	return mux
}

func injectFaults(w http.ResponseWriter, r *http.Request, p *Project) {
	var faults Faults
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&faults)
	if err == nil {
		err = p.Inject(faults)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func writeList[T Resource | disturb.Call](w http.ResponseWriter, list []T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(list) // a client that has gone is not the cloud's problem
}

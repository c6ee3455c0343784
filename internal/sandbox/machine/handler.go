package machine

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"time"
)

const mountPoint = "/_sandbox/machines"

// Overview is the reply to GET /_sandbox/machines/.
type Overview struct {
	Machines        []Status   `json:"machines"`
	ClustersFounded int        `json:"clustersFounded"`
	Incidents       []Incident `json:"incidents"`
}

// FaultHandler serves these under /_sandbox/machines, with or without that
// prefix in the request:
//
//	GET    /                      an Overview
//	GET    /faults                the faults in force
//	POST   /faults                add a Fault
//	DELETE /faults[?kind=K]       clear faults
//	GET    /{name}/files/{path}   a file of a machine
//	POST   /{name}/run            run {"script": "..."} and return a Result
//	GET    /{name}/members        the etcd members of its cluster
//	POST   /{name}/snapshot       take k3s's scheduled snapshot now
//	POST   /{name}/reboot-required
//	POST   /{name}/certificates   age them to {"remainingDays": N}
//	GET    /{name}/internet       fails with the reason why it reaches none
//	POST   /{name}/pull           fetch {"image": "..."} and say from where
//	POST   /registries            add or replace a Registry
func (f *Fleet) FaultHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, Overview{Machines: f.Machines(), ClustersFounded: f.ClustersFounded(), Incidents: f.Incidents()}, nil)
	})
	mux.HandleFunc("GET /faults", func(w http.ResponseWriter, _ *http.Request) { reply(w, f.Faults(), nil) })
	mux.HandleFunc("POST /faults", f.postFault)
	mux.HandleFunc("DELETE /faults", f.deleteFaults)
	mux.HandleFunc("GET /{name}/files/{path...}", f.getFile)
	mux.HandleFunc("POST /{name}/run", f.postRun)
	mux.HandleFunc("GET /{name}/members", func(w http.ResponseWriter, r *http.Request) {
		members, err := f.Members(r.PathValue("name"))
		reply(w, members, err)
	})
	mux.HandleFunc("POST /{name}/snapshot", func(w http.ResponseWriter, r *http.Request) {
		path, err := f.TakeScheduledSnapshot(r.PathValue("name"))
		reply(w, path, err)
	})
	mux.HandleFunc("POST /{name}/reboot-required", func(w http.ResponseWriter, r *http.Request) {
		reply(w, struct{}{}, f.RequireReboot(r.PathValue("name")))
	})
	mux.HandleFunc("POST /{name}/certificates", f.postCertificates)
	mux.HandleFunc("GET /{name}/internet", func(w http.ResponseWriter, r *http.Request) {
		reply(w, struct{}{}, f.Internet(r.PathValue("name")))
	})
	mux.HandleFunc("POST /{name}/pull", f.postPull)
	mux.HandleFunc("POST /registries", f.postRegistry)
	guarded := http.NewCrossOriginProtection().Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.Clone(r.Context())
		r.URL.Path, r.URL.RawPath = "/"+strings.TrimPrefix(strings.TrimPrefix(r.URL.Path, mountPoint), "/"), ""
		guarded.ServeHTTP(w, r)
	})
}

func (f *Fleet) postFault(w http.ResponseWriter, r *http.Request) {
	fault, err := decode[Fault](w, r)
	if err == nil {
		err = f.Inject(fault)
	}
	reply(w, f.Faults(), err)
}

func (f *Fleet) deleteFaults(w http.ResponseWriter, r *http.Request) {
	var kinds []FaultKind
	var err error
	for _, kind := range r.URL.Query()["kind"] {
		kinds = append(kinds, FaultKind(kind))
		err = errors.Join(err, Fault{Kind: FaultKind(kind)}.validate())
	}
	if err == nil {
		err = f.ClearFaults(kinds...)
	}
	reply(w, f.Faults(), err)
}

func (f *Fleet) getFile(w http.ResponseWriter, r *http.Request) {
	data, err := f.ReadFile(r.PathValue("name"), "/"+r.PathValue("path"))
	if err != nil {
		refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	_, _ = w.Write(data)
}

func (f *Fleet) postRun(w http.ResponseWriter, r *http.Request) {
	body, err := decode[struct {
		Script string `json:"script"`
	}](w, r)
	var result Result
	if err == nil {
		result, err = f.Run(r.Context(), r.PathValue("name"), body.Script)
	}
	reply(w, result, err)
}

func (f *Fleet) postCertificates(w http.ResponseWriter, r *http.Request) {
	body, err := decode[struct {
		RemainingDays int16 `json:"remainingDays"`
	}](w, r)
	if err == nil {
		err = f.AgeCertificates(r.PathValue("name"), time.Duration(body.RemainingDays)*24*time.Hour)
	}
	reply(w, body, err)
}

func (f *Fleet) postPull(w http.ResponseWriter, r *http.Request) {
	body, err := decode[struct {
		Image string `json:"image"`
	}](w, r)
	var source string
	if err == nil {
		source, err = f.Pull(r.PathValue("name"), body.Image)
	}
	reply(w, source, err)
}

func (f *Fleet) postRegistry(w http.ResponseWriter, r *http.Request) {
	registry, err := decode[Registry](w, r)
	if err == nil {
		err = f.SetRegistry(registry)
	}
	reply(w, struct{}{}, err)
}

func decode[T any](w http.ResponseWriter, r *http.Request) (value T, err error) {
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<20))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&value)
	return value, err
}

func reply[T any](w http.ResponseWriter, value T, err error) {
	if err != nil {
		refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value)
}

func refuse(w http.ResponseWriter, err error) {
	status := http.StatusBadRequest
	if errors.Is(err, ErrUnknownMachine) || errors.Is(err, fs.ErrNotExist) {
		status = http.StatusNotFound
	}
	http.Error(w, err.Error(), status)
}

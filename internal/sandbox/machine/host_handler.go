package machine

import "net/http"

// HostsPath is where Handler is mounted.
const HostsPath = "/_sandbox/hosts"

// Handler serves these under HostsPath. All but the first answer with the host's HostStatus.
//
//	GET    [?lan=L]            the hosts
//	POST                       add a host from HostOptions
//	GET    /{name}
//	POST   /{name}/power-off, power-on, change-host-key, reinstall
//	POST   /{name}/blocks      add a Block from this host
//	DELETE /{name}/blocks      remove those from and to it
func (hs *Hosts) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+HostsPath, func(w http.ResponseWriter, r *http.Request) { reply(w, hs.List(r.URL.Query().Get("lan")), nil) })
	mux.HandleFunc("POST "+HostsPath, hs.postHost)
	const one = HostsPath + "/{name}"
	for route, control := range map[string]func(name string) error{
		"GET " + one:                       func(string) error { return nil },
		"POST " + one + "/power-off":       hs.PowerOff,
		"POST " + one + "/power-on":        hs.PowerOn,
		"POST " + one + "/change-host-key": hs.ChangeHostKey,
		"POST " + one + "/reinstall":       hs.Reinstall,
		"DELETE " + one + "/blocks":        hs.Unblock,
	} {
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) { hs.replyAfter(w, r, control(r.PathValue("name"))) })
	}
	mux.HandleFunc("POST "+one+"/blocks", func(w http.ResponseWriter, r *http.Request) {
		block, err := decode[Block](w, r)
		if block.From = r.PathValue("name"); err == nil {
			err = hs.Block(block)
		}
		hs.replyAfter(w, r, err)
	})
	return http.NewCrossOriginProtection().Handler(mux)
}

func (hs *Hosts) postHost(w http.ResponseWriter, r *http.Request) {
	options, err := decode[HostOptions](w, r)
	var status HostStatus
	if err == nil {
		status, err = hs.Add(options)
	}
	reply(w, status, err)
}

func (hs *Hosts) replyAfter(w http.ResponseWriter, r *http.Request, err error) {
	var status HostStatus
	if err == nil {
		status, err = hs.Get(r.PathValue("name"))
	}
	reply(w, status, err)
}

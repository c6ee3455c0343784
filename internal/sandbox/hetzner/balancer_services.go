package hetzner

import (
	"cmp"
	"slices"
)

type service struct {
	Protocol        string       `json:"protocol"`
	ListenPort      uint16       `json:"listen_port"`
	DestinationPort uint16       `json:"destination_port"`
	ProxyProtocol   bool         `json:"proxyprotocol"`
	HealthCheck     *healthCheck `json:"health_check"`
}

type healthCheck struct {
	Protocol string     `json:"protocol"`
	Port     uint16     `json:"port"`
	Interval int        `json:"interval"`
	Timeout  int        `json:"timeout"`
	Retries  int        `json:"retries"`
	HTTP     *httpCheck `json:"http,omitempty"`
}

type httpCheck struct {
	Domain      *string  `json:"domain"`
	Path        string   `json:"path"`
	Response    string   `json:"response"`
	StatusCodes []string `json:"status_codes,omitempty"`
	TLS         bool     `json:"tls"`
}

func (h *healthCheck) check() error {
	switch {
	case h.Protocol != protocolTCP && h.Protocol != "http":
		return invalid("health_check.protocol", "must be tcp or http")
	case (h.Protocol == "http") != (h.HTTP != nil):
		return invalid("health_check.http", "is required for the protocol http, and only for that")
	case h.Port == 0:
		return invalid("health_check.port", "is required")
	case h.Interval < 3 || h.Interval > 60:
		return invalid("health_check.interval", "must be between 3 and 60")
	case h.Timeout < 1 || h.Timeout > 60:
		return invalid("health_check.timeout", "must be between 1 and 60")
	case h.Retries < 1 || h.Retries > 5:
		return invalid("health_check.retries", "must be between 1 and 5")
	}
	return nil
}

func (s service) check() error {
	switch {
	case s.Protocol == "http" || s.Protocol == "https":
		return fail(codeUnsupported, "the sandbox has only tcp services")
	case s.Protocol != protocolTCP:
		return invalid("protocol", "must be tcp, http or https")
	case s.ListenPort == 0 || s.DestinationPort == 0:
		return invalid("listen_port", "a tcp service needs listen_port and destination_port")
	}
	return s.HealthCheck.check()
}

func (b *balancer) serviceOn(port uint16) int {
	return slices.IndexFunc(b.Services, func(s service) bool { return s.ListenPort == port })
}

func (r *request) addService(b *balancer, s service) error {
	if s.HealthCheck == nil {
		s.HealthCheck = &healthCheck{Protocol: protocolTCP, Port: s.DestinationPort, Interval: 15, Timeout: 10, Retries: 3}
	}
	switch err := s.check(); {
	case err != nil:
		return err
	case b.serviceOn(s.ListenPort) >= 0:
		return fail(codePortUsed, "port %d is already used", s.ListenPort)
	case len(b.Services) >= r.catalogue.balancerType(b.Type).MaxServices:
		return limitExceeded("services_per_load_balancer_limit")
	}
	b.Services = append(b.Services, s)
	return nil
}

func addService(r *request, b *balancer) (reply, error) {
	var in service
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	if err := r.addService(b, in); err != nil {
		return reply{}, err
	}
	return r.brief("add_service", ref(LoadBalancers, b.ID))
}

// updateService changes only the fields that are sent. A health check is sent whole.
func updateService(r *request, b *balancer) (reply, error) {
	var sent service
	if err := r.decode(&sent); err != nil {
		return reply{}, err
	}
	i := b.serviceOn(sent.ListenPort)
	if i < 0 {
		return reply{}, fail(codeNotFound, "no service listens on port %d", sent.ListenPort)
	}
	changed := b.Services[i]
	changed.HealthCheck = nil
	if err := r.decode(&changed); err != nil {
		return reply{}, err
	}
	changed.HealthCheck = cmp.Or(changed.HealthCheck, b.Services[i].HealthCheck)
	if err := changed.check(); err != nil {
		return reply{}, err
	}
	b.Services[i] = changed
	return r.brief("update_service", ref(LoadBalancers, b.ID))
}

func deleteService(r *request, b *balancer) (reply, error) {
	var in struct {
		ListenPort uint16 `json:"listen_port"`
	}
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	i := b.serviceOn(in.ListenPort)
	if i < 0 {
		return reply{}, fail(codeNotFound, "no service listens on port %d", in.ListenPort)
	}
	b.Services = slices.Delete(b.Services, i, i+1)
	return r.brief("delete_service", ref(LoadBalancers, b.ID))
}

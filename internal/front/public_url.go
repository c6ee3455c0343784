package front

import (
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// PublicURL is the dashboard's address in people's browsers. The zero value is none.
type PublicURL struct {
	// port is empty for the scheme's own.
	scheme, host, port string
}

var (
	usualPorts = map[string]uint64{"http": 80, "https": 443}
	hostName   = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*\.?$`)
)

// ParsePublicURL reads an address, or none from an empty text. Its errors do not repeat the text, which may hold a password.
func ParsePublicURL(text string) (PublicURL, error) {
	if text == "" {
		return PublicURL{}, nil
	}
	u, err := url.Parse(strings.TrimRight(strings.TrimSpace(text), "/"))
	switch {
	case err != nil || usualPorts[u.Scheme] == 0 || u.Hostname() == "":
		return PublicURL{}, errors.New("give the dashboard's address in people's browsers, such as https://k3yard.example.com")
	case *u != url.URL{Scheme: u.Scheme, Host: u.Host}:
		return PublicURL{}, errors.New("leave out any path, query or user: k3yard is served at the root of its host")
	}
	public := PublicURL{scheme: u.Scheme}
	if public.host, err = browsersHost(u.Hostname()); err != nil {
		return PublicURL{}, err
	}
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil || port == 0 {
			return PublicURL{}, errors.New("its port must be from 1 to 65535")
		}
		if port != usualPorts[u.Scheme] {
			public.port = strconv.FormatUint(port, 10)
		}
	}
	return public, nil
}

func browsersHost(host string) (string, error) {
	if address, err := netip.ParseAddr(host); err == nil && !address.IsUnspecified() && address.Zone() == "" {
		return address.String(), nil
	}
	name, err := idna.ToASCII(strings.ToLower(host))
	if err != nil || !hostName.MatchString(name) || everywhere(name) {
		return "", errors.New("its host must be one name or address that a browser can open")
	}
	return name, nil
}

// String writes the address as a browser's Origin header does.
func (p PublicURL) String() string {
	if p.host == "" {
		return ""
	}
	host := p.host
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return strings.TrimSuffix(p.scheme+"://"+host+":"+p.port, ":")
}

func (p PublicURL) loopback() bool {
	address, _ := netip.ParseAddr(p.host)
	return p.host == "localhost" || address.IsLoopback()
}

// redirectTo sends every request to the same page at the public URL, whatever host it names.
func redirectTo(public PublicURL) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page := url.URL{Path: "/" + strings.TrimPrefix(r.URL.Path, "/"), RawPath: r.URL.RawPath, RawQuery: r.URL.RawQuery}
		http.Redirect(w, r, public.String()+page.RequestURI(), http.StatusPermanentRedirect)
	})
}

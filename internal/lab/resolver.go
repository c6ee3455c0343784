//go:build linux

package lab

import (
	"net"
	"net/netip"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

// serviceName is serviceIP's, and the only name that the lab's resolvers know.
const serviceName = "lab.example.net"

// resolverIPs are Hetzner's. Here they are addresses of the lab's public router, and lead nowhere else.
var resolverIPs = []netip.Addr{netip.MustParseAddr("185.12.64.1"), netip.MustParseAddr("185.12.64.2")}

// startResolver answers over UDP until the socket is closed.
func (n *network) startResolver(address netip.Addr) (*net.UDPConn, error) {
	if err := n.internet.ip("address add %s/32 dev lo", address); err != nil {
		return nil, err
	}
	var socket *net.UDPConn
	err := n.internet.enter(func() (err error) {
		socket, err = net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.AddrPortFrom(address, 53)))
		return err
	})
	if err != nil {
		return nil, err
	}
	go func() {
		query := make([]byte, publicMTU)
		for {
			size, client, err := socket.ReadFromUDPAddrPort(query)
			if err != nil {
				return
			}
			if reply, err := resolve(query[:size]); err == nil {
				_, _ = socket.WriteToUDPAddrPort(reply, client) // fails for a private address that nothing has masqueraded
			}
		}
	}()
	return socket, nil
}

func resolve(query []byte) ([]byte, error) {
	var m dnsmessage.Message
	if err := m.Unpack(query); err != nil {
		return nil, err
	}
	m.Header = dnsmessage.Header{ID: m.ID, Response: true, RecursionDesired: m.RecursionDesired, RecursionAvailable: true}
	m.Additionals = nil
	for _, question := range m.Questions {
		if !strings.EqualFold(question.Name.String(), serviceName+".") {
			m.RCode = dnsmessage.RCodeNameError
		} else if question.Type == dnsmessage.TypeA {
			// Without a time to live, no machine can answer from its cache.
			m.Answers = append(m.Answers, dnsmessage.Resource{
				Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class},
				Body:   &dnsmessage.AResource{A: serviceIP.As4()},
			})
		}
	}
	return m.Pack()
}

package cluster

import (
	"io"
	"net"
	"net/netip"
)

// balance stands in for a Service: it passes each connection to the next port that accepts it.
func (c *Cluster) balance(ports ...int) (int, error) {
	loopback := netip.MustParseAddr("127.0.0.1")
	listener, err := forward(netip.AddrPortFrom(loopback, 0), func(turn int) (replicas []netip.AddrPort) {
		for i := range ports {
			replicas = append(replicas, netip.AddrPortFrom(loopback, uint16(ports[(turn+i)%len(ports)])))
		}
		return replicas
	})
	if err != nil {
		return 0, err
	}
	c.cleanups = append(c.cleanups, listener.Close)
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// forward passes each connection to the first of its turn's targets that accepts it.
func forward(address netip.AddrPort, targets func(turn int) []netip.AddrPort) (*net.TCPListener, error) {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
	if err != nil {
		return nil, err
	}
	go func() {
		for turn := 0; ; turn++ {
			caller, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			go func() {
				defer caller.Close()
				for _, target := range targets(turn) {
					if replica, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(target)); err == nil {
						go pipe(replica, caller)
						pipe(caller, replica)
						return
					}
				}
			}()
		}
	}()
	return listener, nil
}

func pipe(to, from *net.TCPConn) {
	defer to.Close()
	_, _ = io.Copy(to, from) // either end may be killed
}

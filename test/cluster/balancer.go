package cluster

import (
	"context"
	"io"
	"net"
	"net/netip"
)

// balance stands in for a Service: it passes each connection to the next replica that is ready.
func (c *Cluster) balance(replicas ...*Guard) (int, error) {
	loopback := netip.MustParseAddr("127.0.0.1")
	listener, err := forward(netip.AddrPortFrom(loopback, 0), func(turn int) (ready []netip.AddrPort) {
		for i := range replicas {
			if replica := replicas[(turn+i)%len(replicas)]; replica.ready(context.Background()) {
				ready = append(ready, netip.AddrPortFrom(loopback, uint16(replica.Port)))
			}
		}
		return ready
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

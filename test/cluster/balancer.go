package cluster

import (
	"io"
	"net"
)

// balance stands in for a Service: it passes each connection to the next port that accepts it.
func (c *Cluster) balance(ports ...int) (int, error) {
	loopback := net.IPv4(127, 0, 0, 1)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: loopback})
	if err != nil {
		return 0, err
	}
	c.cleanups = append(c.cleanups, listener.Close)
	go func() {
		for turn := 0; ; turn++ {
			caller, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			go func() {
				defer caller.Close()
				for i := range ports {
					if replica, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: loopback, Port: ports[(turn+i)%len(ports)]}); err == nil {
						go pipe(replica, caller)
						pipe(caller, replica)
						return
					}
				}
			}()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

func pipe(to, from *net.TCPConn) {
	defer to.Close()
	_, _ = io.Copy(to, from) // either end may be killed
}

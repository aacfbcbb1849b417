package sim

// host is the simulated local host.
type host struct{}

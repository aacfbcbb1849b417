package fabric

import (
	"slices"
	"strings"
)

// HostKey gives a host's name without its domain, in lower case. Hosts whose keys differ are different hosts.
func HostKey(host string) string {
	short, _, _ := strings.Cut(host, ".")
	return strings.ToLower(short)
}

// sameHost compares two names as far as both go: gpu-2 is gpu-2.east, but gpu-2.east is not gpu-2.west.
func sameHost(a, b string) bool {
	a, b = strings.ToLower(a)+".", strings.ToLower(b)+"."
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}

// adaptersOf finds the adapters of some hosts, in the fabric's order, and the hosts that have none.
func (f *Fabric) adaptersOf(hosts []string) (adapters []*Node, missing []string) {
	byKey := map[string][]string{}
	for _, host := range hosts {
		byKey[HostKey(host)] = append(byKey[HostKey(host)], host)
	}

	found := map[string]bool{}
	for _, n := range f.Nodes {
		if n.Type != CA {
			continue
		}
		own, named := n.Host(), false
		for _, host := range byKey[HostKey(own)] {
			if sameHost(own, host) {
				found[host], named = true, true
			}
		}
		if named {
			adapters = append(adapters, n)
		}
	}
	return adapters, slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return found[host] })
}

// MissingHosts lists those of some hosts that have no adapter on the fabric.
func (f *Fabric) MissingHosts(hosts []string) []string {
	_, missing := f.adaptersOf(hosts)
	return missing
}

package fabric_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/testclock"
	"github.com/ibtally/ibtally/hw/sim"
)

// shape is a fabric whose cables a test changes.
type shape struct {
	*sim.Sim
	t testing.TB
}

func newShape(t testing.TB, tree sim.Tree) shape {
	s := shape{sim.New(new(testclock.Clock)), t}
	tree.Lanes, tree.Speed = 4, fabric.HDR
	s.must(s.AddTree(tree))
	return s
}

func (s shape) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// join cables each switch to the next, and adds those that are new.
func (s shape) join(names ...string) {
	for i, name := range names {
		if s.Named(name) == nil {
			_, err := s.AddNode(fabric.Switch, name, 12, 0)
			s.must(err)
		}
		if i > 0 {
			s.must(s.Cable([2]*fabric.Node{s.Named(names[i-1]), s.Named(name)}, [2]int{}, 4, fabric.HDR))
		}
	}
}

func (s shape) addHosts(count int, switches ...string) {
	for _, name := range slices.Repeat(switches, count) {
		host, err := s.AddNode(fabric.CA, "extra", 1, 0)
		s.must(err)
		s.must(s.Cable([2]*fabric.Node{s.Named(name), host}, [2]int{}, 4, fabric.HDR))
	}
}

func (s shape) dropHosts(switches ...string) {
	for _, name := range switches {
		for _, p := range s.Named(name).Ports {
			if p.Peer != nil && p.Peer.Node.Type == fabric.CA {
				p.Unplug()
			}
		}
	}
}

// tiers gives each tier that a name has, without its digits.
func (s shape) tiers() string {
	found := map[string]bool{}
	for n, tier := range s.Fabric.Tiers() {
		found[fmt.Sprint(strings.TrimRight(n.Name, "0123456789"), ":", tier)] = true
	}
	return strings.Join(slices.Sorted(maps.Keys(found)), " ")
}

const twoTiers, threeTiers, flat = "leaf:1 spine:2", "core:3 leaf:1 spine:2", "s:1"

func TestTiers(t *testing.T) {
	none := sim.Tree{}
	pod := sim.Tree{Pods: 1, Leaves: 4, Spines: 2, Hosts: 4, Spare: 4}
	pods := sim.Tree{Pods: 2, Leaves: 4, Spines: 4, Hosts: 4, Spare: 2}
	thin := sim.Tree{Pods: 2, Leaves: 3, Spines: 2, Hosts: 1, Spare: 1}
	for name, c := range map[string]struct {
		tree   sim.Tree
		change func(shape)
		want   string
	}{
		"a host on a spine":                {pod, func(s shape) { s.addHosts(1, "spine01") }, twoTiers},
		"storage on every spine":           {pod, func(s shape) { s.addHosts(4, "spine01", "spine02") }, twoTiers},
		"one leaf has hosts":               {pod, func(s shape) { s.dropHosts("leaf02", "leaf03", "leaf04") }, twoTiers},
		"a cable between two leaves":       {pod, func(s shape) { s.join("leaf01", "leaf02") }, twoTiers},
		"a cable between two spines":       {pod, func(s shape) { s.join("spine01", "spine02") }, twoTiers},
		"hosts on cores and spines":        {pods, func(s shape) { s.addHosts(2, "core01", "core02", "spine05") }, threeTiers},
		"a leaf with no hosts":             {pods, func(s shape) { s.dropHosts("leaf02") }, threeTiers},
		"a pod with no hosts":              {pods, func(s shape) { s.dropHosts("leaf05", "leaf06", "leaf07", "leaf08") }, threeTiers},
		"a core with one cable":            {pods, func(s shape) { s.addHosts(1, "core01"); s.Named("core01").Ports[2].Unplug() }, threeTiers},
		"as many hosts on a core as below": {thin, func(s shape) { s.addHosts(1, "core01") }, threeTiers},
		"only an empty leaf has both spines": {sim.Tree{Pods: 1, Leaves: 3, Spines: 2, Hosts: 2}, func(s shape) {
			s.Named("leaf01").Ports[4].Unplug()
			s.Named("leaf02").Ports[3].Unplug()
			s.dropHosts("leaf03")
		}, twoTiers},
		"one switch":                 {none, func(s shape) { s.join("s1"); s.addHosts(3, "s1") }, flat},
		"two switches":               {none, func(s shape) { s.join("s1", "s2", "s1"); s.addHosts(8, "s1"); s.addHosts(1, "s2") }, flat},
		"two switches, one is empty": {none, func(s shape) { s.join("s1", "s2"); s.addHosts(8, "s1") }, flat},
		"no hosts at all":            {none, func(s shape) { s.join("s1", "s2", "s3") }, flat},
		"a ring":                     {none, func(s shape) { s.join("s1", "s2", "s3", "s4", "s1"); s.addHosts(2, "s1", "s2", "s3", "s4") }, flat},
		"a ring with an empty switch": {none, func(s shape) {
			s.join("s1", "s2", "s3", "s4", "s5", "s1")
			s.addHosts(2, "s1", "s2", "s3", "s4")
		}, flat},
		"groups whose spines are joined": {none, func(s shape) {
			s.join("leaf1", "spine1", "leaf2", "spine2", "leaf1")
			s.join("leaf3", "spine3", "leaf4", "spine4", "leaf3")
			s.join("spine1", "spine3")
			s.join("spine2", "spine4")
			s.addHosts(4, "leaf1", "leaf2", "leaf3", "leaf4")
		}, twoTiers},
	} {
		s := newShape(t, c.tree)
		c.change(s)
		if got := s.tiers(); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestTiersOutlastHostsAndLinks(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		tree := sim.Tree{Pods: 2 + random.IntN(3), Leaves: 4 + random.IntN(3), Spines: 4, Hosts: 3 + random.IntN(6), Spare: 1}
		s := newShape(t, tree)
		leaf := func() string { return fmt.Sprintf("leaf%02d", 1+random.IntN(tree.Pods*tree.Leaves)) }
		s.addHosts(1, "core03", "spine02")
		s.dropHosts(leaf(), leaf(), leaf())
		for range 3 {
			s.Named(leaf()).Ports[tree.Hosts+1+random.IntN(tree.Spines)].Unplug()
		}
		if got := s.tiers(); got != threeTiers {
			t.Errorf("seed %d: %s", seed, got)
		}
	}
}

func TestRoles(t *testing.T) {
	s := newShape(t, sim.Tree{Pods: 1, Leaves: 3, Spines: 1, Hosts: 1, Spare: 3})
	s.join("leaf01", "leaf02")
	s.addHosts(1, "leaf01")
	s.Named("extra").DeviceID = 53001
	tiers := s.Fabric.Tiers()
	var got []fabric.Role
	for _, p := range s.Named("leaf01").Ports {
		got = append(got, tiers.Role(p), tiers.Role(p.Peer))
	}
	want := []fabric.Role{"", "", "host", "adapter", "up", "down", "across", "across", "internal", "internal", "", ""}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// BenchmarkTiers has 122,000 ports.
func BenchmarkTiers(b *testing.B) {
	s := newShape(b, sim.Tree{Pods: 42, Leaves: 22, Spines: 22, Hosts: 22})
	for b.Loop() {
		s.Fabric.Tiers()
	}
}

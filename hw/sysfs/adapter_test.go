package sysfs

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestNetdevsAreFoundThroughVLANsAndBonds(t *testing.T) {
	tree := Tree{fstest.MapFS{
		"class/infiniband/mlx5_0/ports/1/gid_attrs/ndevs/0": {Data: []byte("bond0.7\n")},
		"class/infiniband/mlx4_0/device/net/a/dev_port":     {Data: []byte("0\n")},
		"class/infiniband/mlx4_0/device/net/b/dev_port":     {Data: []byte("1\n")},
		"class/net/bond0.7/lower_bond0":                     {},
		"class/net/bond0/lower_ens1":                        {},
		"class/net/bond0/lower_ens2":                        {},
		"class/net/ens1/master/bonding/slaves":              {Data: []byte("ens1 ens2\n")},
	}}
	for got, want := range map[*[]string]string{
		new(tree.PhysicalNetdevs("mlx5_0", tree.Netdev(Port{Device: "mlx5_0", Number: 1}))): "ens1 ens2",
		new(tree.PhysicalNetdevs("mlx4_0", tree.Netdev(Port{Device: "mlx4_0", Number: 2}))): "b",
		new(tree.PhysicalNetdevs("mlx5_bond_0", "ens1")):                                    "ens1 ens2",
		new(tree.PhysicalNetdevs("mlx5_2", "ens1")):                                         "ens1",
	} {
		if strings.Join(*got, " ") != want {
			t.Errorf("%v, want %s", *got, want)
		}
	}
}

package umad

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/ibtally/ibtally/hw/sysfs"
	"golang.org/x/sys/unix"
)

// host builds a sysfs tree from lines of "DEVICE/PORT STATE [FILE=TEXT...]". The Nth port has umadN, and a GUID of its own.
func host(ports ...string) sysfs.Tree {
	files := fstest.MapFS{}
	put := func(name, text string) { files[name] = &fstest.MapFile{Data: []byte(text + "\n")} }
	put(madDir+"/abi_version", "5")
	for i, line := range ports {
		words := strings.Fields(line)
		device, number, _ := strings.Cut(words[0], "/")
		for _, setting := range append([]string{"state=" + words[1], "link_layer=InfiniBand", fmt.Sprintf("gids/0=fe80%028x", i+1)}, words[2:]...) {
			name, text, _ := strings.Cut(setting, "=")
			put("class/infiniband/"+device+"/ports/"+number+"/"+name, text)
		}
		for _, kind := range []string{"issm", "umad"} {
			put(fmt.Sprintf("%s/%s%d/ibdev", madDir, kind, i), device)
			put(fmt.Sprintf("%s/%s%d/port", madDir, kind, i), number)
		}
	}
	return sysfs.Tree{FS: files}
}

// withNVSwitch makes mlx5_0 a function that manages the host's NVSwitches.
func withNVSwitch(tree sysfs.Tree) sysfs.Tree {
	tree.FS.(fstest.MapFS)["class/infiniband/mlx5_0/device/vpd"] = &fstest.MapFile{Data: []byte("\x82\x04\x00card VA MLX:SMDL=SW_MNG:V=1")}
	return tree
}

func describe(tree sysfs.Tree, options Options) string {
	chosen, err := choose(tree, options)
	if err != nil {
		return err.Error()
	}
	file, err := deviceFile(tree, chosen.general)
	if err != nil {
		return err.Error()
	} else if chosen.smp == nil {
		return chosen.general.Name() + " " + file + " without SMPs"
	}
	return chosen.general.Name() + " " + file + " with " + chosen.smp.Name()
}

func TestChoice(t *testing.T) {
	const shared = " gids/0=fe80:0000:0000:0000:0002:c903:0000:00aa"
	var twelve []string
	for port := 1; port <= 12; port++ {
		twelve = append(twelve, fmt.Sprint("smi0/", port, " ", map[bool]string{true: "4:ACTIVE", false: "1:DOWN"}[port%3 == 0]))
	}
	mixed := host("mlx5_0/1 4 link_layer=Ethernet", "mlx5_1/1 4")
	planes := host("mlx5_0/1 4 cap_mask=0x400"+shared, "mlx5_1/1 4", "smi0/1 1"+shared, "smi0/2 4"+shared)
	noModule, otherABI := host("mlx5_0/1 4"), host("mlx5_0/1 4")
	delete(noModule.FS.(fstest.MapFS), madDir+"/abi_version")
	otherABI.FS.(fstest.MapFS)[madDir+"/abi_version"].Data = []byte("6")
	for _, c := range []struct {
		tree    sysfs.Tree
		options Options
		want    string
	}{
		{mixed, Options{}, "mlx5_1/1 /dev/infiniband/umad1 with mlx5_1/1"},
		{mixed, Options{Device: "mlx5_0"}, "mlx5_0/1: link layer Ethernet"},
		{mixed, Options{Device: "mlx5_0", Ethernet: true}, "mlx5_0/1 /dev/infiniband/umad0 without SMPs"},
		{mixed, Options{Device: "mlx5_7"}, "this host has mlx5_0/1, mlx5_1/1"},
		{planes, Options{}, "mlx5_0/1 /dev/infiniband/umad0 with smi0/2"},
		{planes, Options{Device: "smi0"}, "mlx5_0/1 /dev/infiniband/umad0 with smi0/2"},
		{host("mlx5_0/1 4 cap_mask=0x400", "mlx5_1/1 4"), Options{}, "mlx5_1/1 /dev/infiniband/umad1 with mlx5_1/1"},
		{host("mlx5_0/1 4 cap_mask=0x400", "mlx5_1/1 1"), Options{}, "mlx5_0/1 /dev/infiniband/umad0 without SMPs"},
		{withNVSwitch(host("mlx5_0/1 4", "mlx5_1/1 4")), Options{}, "mlx5_1/1 /dev/infiniband/umad1 with mlx5_1/1"},
		{withNVSwitch(host("mlx5_0/1 4", "mlx5_1/1 4")), Options{Device: "mlx5_0"}, "mlx5_0/1 /dev/infiniband/umad0"},
		{withNVSwitch(host("mlx5_0/1 4", "mlx5_1/1 1")), Options{}, "the link is down on mlx5_1/1"},
		{withNVSwitch(host("mlx5_0/1 4")), Options{}, "only manage this host's NVSwitches"},
		{host("hfi1_0/1 4", "mlx5_0/1 4"), Options{}, "mlx5_0/1 /dev/infiniband/umad1"},
		{host("hfi1_0/1 4"), Options{}, "an Omni-Path port"},
		{host(twelve...), Options{}, "smi0/3 /dev/infiniband/umad2 with smi0/3"},
		{host(twelve...), Options{Port: 12}, "smi0/12 /dev/infiniband/umad11 with smi0/12"},
		{host(twelve...), Options{Port: 10}, "the link is down on smi0/10"},
		{host("mlx5_0/1 2", "mlx5_10/1 4", "mlx5_2/1 4"), Options{}, "mlx5_2/1 /dev/infiniband/umad2"},
		{host("mlx5_0/1 1", "mlx5_1/1 2"), Options{}, "mlx5_1/1 /dev/infiniband/umad1"},
		{host(), Options{}, "no RDMA device"},
		{noModule, Options{}, "modprobe ib_umad"},
		{otherABI, Options{}, `version "6"`},
	} {
		if got := describe(c.tree, c.options); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %q, want %q", c.options, got, c.want)
		}
	}
}

func TestOtherSubnetsAreNoticed(t *testing.T) {
	const first = "mlx5_0/1 4 lid=0x5 sm_lid=0x1"
	for second, want := range map[string]string{
		"mlx5_1/1 4 lid=0x6 sm_lid=0x1": "",
		"mlx5_1/1 1 lid=0x0 sm_lid=0x0": "",
		"mlx5_1/1 4 lid=0x6 sm_lid=0x2": "mlx5_1/1",
		"mlx5_1/1 4 lid=0x5 sm_lid=0x1": "mlx5_1/1",
		"mlx5_1/1 4 lid=0x6 sm_lid=0x1 gids/0=fe80:0000:0000:0001:0002:c903:0000:00aa": "mlx5_1/1",
	} {
		chosen, err := choose(host(first, second), Options{})
		if got := names(chosen.elsewhere); err != nil || got != want {
			t.Errorf("beside %s: got %q, want %q (error %v)", second, got, want, err)
		}
	}
}

func TestEveryPlaneIsChosen(t *testing.T) {
	const shared = " gids/0=fe80:0000:0000:0000:0002:c903:0000:00aa"
	chosen, err := choose(host("mlx5_0/1 4 cap_mask=0x400"+shared, "smi0/1 1"+shared, "smi0/2 4"+shared), Options{})
	if got := names(chosen.planes); err != nil || got != "smi0/1, smi0/2" || len(chosen.elsewhere) > 0 {
		t.Errorf("planes %q, elsewhere %q, error %v", got, names(chosen.elsewhere), err)
	}
}

func TestOpenErrorsSayWhatToDo(t *testing.T) {
	for errno, want := range map[unix.Errno]string{
		unix.EACCES: "no permission to open umad3: run as root", unix.EPERM: "no permission", unix.ENOENT: "umad3 is missing", unix.ENXIO: "kernel log",
	} {
		if got := openError("umad3", errno).Error(); !strings.Contains(got, want) {
			t.Errorf("%v: %s", errno, got)
		}
	}
}

func TestIoctlNumbers(t *testing.T) {
	for arch, want := range map[string]uintptr{"amd64": 0x1b03, "arm64": 0x1b03, "ppc64": 0x20001b03, "ppc64le": 0x20001b03} {
		if enable, register := ioctlNumbers(arch); enable != want || register != 0xc01c1b01 {
			t.Errorf("%s: %#x and %#x", arch, enable, register)
		}
	}
}

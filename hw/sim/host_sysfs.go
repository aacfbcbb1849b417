package sim

import (
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"path"
	"strings"
	"syscall"
	"testing/fstest"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/sysfs"
)

const hostClass = "class/infiniband"

// HostFile replaces a file of the host's sysfs.
type HostFile struct {
	Text       string
	Missing    bool // also for a folder
	Unreadable bool
}

// SetHostFile overrides a path under /sys/class/infiniband.
func (s *Sim) SetHostFile(name string, file HostFile) (Change, error) {
	if !fs.ValidPath(name) {
		return nil, fmt.Errorf("%q is not a path such as mlx5_0/ports/1/rate", name)
	}
	device, _, _ := strings.Cut(name, "/")
	_, err := s.machine().adapter(device)
	name = path.Join(hostClass, name)
	return func() func() {
		was, had := s.host.files[name]
		s.host.files[name] = file
		return func() {
			if s.host.files[name] = was; !had {
				delete(s.host.files, name)
			}
		}
	}, err
}

type hostFS struct {
	files     fstest.MapFS
	overrides map[string]HostFile
}

func (h hostFS) Open(name string) (fs.File, error) {
	if h.overrides[name].Unreadable {
		return nil, &fs.PathError{Op: "read", Path: name, Err: syscall.EINVAL}
	}
	return h.files.Open(name)
}

// HostFS gives the host's /sys as of the last Advance.
func (s *Sim) HostFS() fs.FS {
	files := fstest.MapFS{hostClass: {Mode: fs.ModeDir}}
	for _, a := range s.machine().adapters {
		if a.removed > 0 {
			continue
		}
		for name, text := range adapterFiles {
			files[path.Join(hostClass, a.name, name)] = &fstest.MapFile{Data: []byte(text + "\n")}
		}
		for _, p := range a.ports {
			for name, text := range s.portFiles(a, p) {
				files[fmt.Sprintf("%s/%s/ports/%d/%s", hostClass, a.name, p.number, name)] = &fstest.MapFile{Data: []byte(text + "\n")}
			}
		}
	}
	for name, file := range s.host.files {
		if device, _, _ := strings.Cut(strings.TrimPrefix(name, hostClass+"/"), "/"); files[path.Join(hostClass, device, "node_type")] != nil && !file.Missing {
			files[name] = &fstest.MapFile{Data: []byte(file.Text + "\n")}
		}
	}
	for name, file := range s.host.files {
		if file.Missing {
			maps.DeleteFunc(files, func(other string, _ *fstest.MapFile) bool { return strings.HasPrefix(other+"/", name+"/") })
		}
	}
	return hostFS{files, s.host.files}
}

func (s *Sim) portFiles(a *hostAdapter, p *hostPort) map[string]string {
	v := s.hostView(a, p)
	files := map[string]string{
		"state":      fmt.Sprintf("%d: %s", v.State, [...]string{"DOWN", "INIT", "ARMED", "ACTIVE"}[min(v.State, 4)-1]),
		"phys_state": map[int]string{2: "2: Polling", 5: "5: LinkUp"}[v.physical],
		"rate":       v.Rate, "link_layer": v.LinkLayer, "lid": fmt.Sprintf("%#x", v.lid), "gids/0": netip.AddrFrom16(v.gid).StringExpanded(),
		"hw_counters/lifespan": "10",
	}
	if v.LinkLayer == "Ethernet" {
		files["gid_attrs/ndevs/0"] = netdevOf(a, p)
	}
	for _, name := range withoutPaging(p.counters) {
		files["hw_counters/"+name] = fmt.Sprint(p.counters.value(name, s.now))
	}
	for _, c := range attr.PortCounters {
		var value uint64
		if origin := s.cabledTo(a, p); origin != nil && c.Traffic {
			value = s.Counter(origin, c.Wide)
		} else if origin != nil {
			value = s.Counter(origin, c.Narrow)
		}
		if file := sysfs.CounterFiles[c.Name]; file != "" {
			files["counters/"+file] = fmt.Sprint(value)
		}
	}
	return files
}

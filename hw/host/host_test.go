package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/ibtally/ibtally/hw/acm"
	"github.com/ibtally/ibtally/hw/rdma"
	"github.com/ibtally/ibtally/hw/sim"
)

type stoppedClock struct{}

func (stoppedClock) Now() time.Time                             { return time.Unix(1000, 0) }
func (stoppedClock) Sleep(context.Context, time.Duration) error { return nil }

// sysfsFolder makes a /sys with two ports on mlx5_0, one on mlx5_1, and a device whose ports cannot be read.
func sysfsFolder(t *testing.T) string {
	t.Helper()
	active := &fstest.MapFile{Data: []byte("4: ACTIVE")}
	folder := t.TempDir()
	err := os.CopyFS(folder, fstest.MapFS{
		"class/infiniband/mlx5_0/ports/1/state": active,
		"class/infiniband/mlx5_0/ports/2/state": active,
		"class/infiniband/mlx5_1/ports/1/state": active,
		"class/infiniband/mlx5_2/node_type":     {},
	})
	if err != nil {
		t.Fatal(err)
	}
	return folder
}

func TestASavedSourceHasNoHost(t *testing.T) {
	h := New(Config{Source: "saved.topo", Now: time.Now})
	_, rdmaErr := h.RDMA()
	_, acmErr := h.ACM("", 0)
	_, _, identityErr := h.Identity()
	for _, err := range []error{rdmaErr, acmErr, identityErr} {
		if ErrorKind(err) != "unavailable" || !strings.Contains(err.Error(), "saved.topo") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAFolderReplacesAScenariosDevicesButNotItsDaemon(t *testing.T) {
	clock := stoppedClock{}
	config := Config{Source: "demo", Sim: sim.New(clock), Now: clock.Now}
	source, boot, err := New(config).Identity()
	if err != nil || source != "demo" || boot != config.Sim.BootID() {
		t.Errorf("without a folder: %q, %q, %v", source, boot, err)
	}

	config.Sysfs = sysfsFolder(t)
	h := New(config)
	defer h.Close()
	source, _, err = h.Identity()
	if err != nil || source != config.Sysfs {
		t.Errorf("with a folder: %q, %v", source, err)
	}
	stack, err := h.RDMA()
	if err != nil || stack.Dial != nil {
		t.Errorf("a folder must leave netlink alone: %v", err)
	}
	client, err := h.ACM("elsewhere", 0)
	if err != nil || client.Places[0].Name != "simulated" || client.Timeout != acmTimeout {
		t.Errorf("the daemon is %+v: %v", client, err)
	}
}

func TestLinksAreFoundByName(t *testing.T) {
	h := New(Config{Sysfs: sysfsFolder(t), Now: time.Now})
	defer h.Close()
	stack, err := h.RDMA()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"":         "skipped mlx5_2, mlx5_0/1, mlx5_0/2, mlx5_1/1",
		"mlx5_0":   "mlx5_0/1, mlx5_0/2",
		"mlx5_0/2": "mlx5_0/2",
		"mlx5_0/3": "this host has no mlx5_0/3: it has mlx5_0/1, mlx5_0/2",
		"mlx5_9/1": "this host has no mlx5_9: it has mlx5_0, mlx5_1, mlx5_2",
	} {
		var got []string
		links, err := Links(stack, name, false, func(err error) {
			device, _, _ := strings.Cut(err.Error(), ":")
			got = append(got, "skipped "+device)
		})
		for _, link := range links {
			got = append(got, link.Name())
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%q gives %q, want %q", name, got, want)
		}
	}
}

func TestErrorKindsSurviveWrapping(t *testing.T) {
	for want, err := range map[string]error{
		"unavailable": rdma.ErrNoNetlink,
		"not-found":   notFoundError{name: "mlx5_9"},
		"unsupported": rdma.ErrUnsupported,
		"timeout":     acm.ErrSilent,
		"refused":     acm.Status(1),
		"failed":      errors.New("anything else"),
	} {
		if got := ErrorKind(fmt.Errorf("mlx5_0: %w", err)); got != want {
			t.Errorf("%v is %s, want %s", err, got, want)
		}
	}
}

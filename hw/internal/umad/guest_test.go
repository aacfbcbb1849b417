//go:build peers

package umad

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/sysfs"
	"golang.org/x/sys/unix"
)

// These tests need a kernel with rxe0, which they remove. cmd/ibtally's peer tests run them under .ci/lab/with-rxe.

const portCounters = 0x12

type wallClock struct{}

func (wallClock) Now() time.Time { return time.Now() }

func (wallClock) Sleep(ctx context.Context, _ time.Duration) error { return ctx.Err() }

func openRxe(t *testing.T) *Transport {
	transport, err := Open(sysfs.Tree{FS: os.DirFS("/sys")}, Options{Device: "rxe0", Ethernet: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { transport.Close() })
	return transport
}

// listen registers an agent that is handed every PMA Get.
func listen(t *testing.T) (*Transport, uint32) {
	transport, r := openRxe(t), registration{qp: 1, class: mad.ClassPMA, classVersion: 1}
	r.methods[0] = 1 << mad.Get
	if err := ioctl(transport.general.fd, ioctlRegisterAgent, &r); err != nil {
		t.Fatal(err)
	}
	return transport, r.id
}

// answer waits for a whole batch before it replies, in reverse, so only a client that pipelines gets anywhere.
func answer(server *Transport, agent uint32, batches, size int) error {
	for range batches {
		batch := make([]mad.Packet, size)
		for i := range batch {
			for got, end := false, time.Now().Add(20*time.Second); !got; {
				var err error
				if got, err = server.Receive(&batch[i], time.Second); err != nil || time.Now().After(end) {
					return errors.Join(err, errors.New("the responder got no whole batch"))
				}
			}
		}
		for _, p := range slices.Backward(batch) {
			p.Message.Answer(0)
			binary.BigEndian.PutUint32(p.Message.Data(), 7*p.Message.Modifier())
			p.Address.GID, p.Address.QKey = server.local.GID, mad.DefaultQKey
			encode(&server.out, agent, &p)
			clear(server.out[8:12]) // a reply awaits nothing
			if _, err := unix.Write(server.general.fd, server.out[:]); err != nil {
				return err
			}
		}
	}
	return nil
}

func rxeClient(t *testing.T, config mad.Config) *mad.Client {
	return mad.NewClient(openRxe(t), wallClock{}, config)
}

func query(c *mad.Client, modifier uint32) *mad.Request {
	return new(mad.Request).General(mad.Address{LID: 1, GID: c.Local().GID}, mad.ClassPMA, mad.Get, portCounters, modifier)
}

func TestGuestPipelinedQueries(t *testing.T) {
	const total, window = 1000, 50
	server, agent := listen(t)
	served := make(chan error, 1)
	go func() { served <- answer(server, agent, total/window, window) }()
	client, right := rxeClient(t, mad.Config{PMAWindowPerLID: window, Timeout: 10 * time.Second, Attempts: 1}), 0
	for i := range uint32(total) {
		r := query(client, i)
		r.Done = func(reply *mad.Packet, err error) {
			if err != nil {
				t.Fatalf("query %d: %v after %+v", i, err, client.Stats())
			} else if binary.BigEndian.Uint32(reply.Message.Data()) == 7*i {
				right++
			}
		}
		client.Submit(r)
	}
	if err := errors.Join(client.Run(t.Context()), <-served); err != nil || right != total || client.Stats() != (mad.Stats{Sent: total}) {
		t.Errorf("%d right answers, %+v, error %v", right, client.Stats(), err)
	}
}

func TestGuestTimeout(t *testing.T) {
	listen(t)
	transport := openRxe(t)
	client := mad.NewClient(transport, wallClock{}, mad.Config{Timeout: 50 * time.Millisecond})

	// Without the client, which has a deadline of its own, only the kernel can report the loss.
	sent, notice := query(client, 9).Packet, mad.Packet{}
	sent.Timeout = 50 * time.Millisecond
	if err := transport.Send(&sent); err != nil {
		t.Fatal(err)
	}
	for got, end := false, time.Now().Add(20*time.Second); !got && time.Now().Before(end); {
		got, _ = transport.Receive(&notice, time.Second)
	}
	if !errors.Is(notice.Err, mad.ErrLost) || notice.Message.Modifier() != 9 {
		t.Errorf("the kernel's notice: %+v", notice)
	}

	if _, failure, err := client.Do(t.Context(), query(client, 0)); err != nil || !errors.Is(failure, mad.ErrLost) || client.Stats().Sent != 3 {
		t.Errorf("failure %v, error %v, %+v", failure, err, client.Stats())
	}
}

func TestGuestWithoutAResponder(t *testing.T) {
	client := rxeClient(t, mad.Config{Timeout: 10 * time.Second})
	if _, failure, err := client.Do(t.Context(), query(client, 0)); err != nil || !mad.Unsupported(failure) {
		t.Errorf("failure %v, error %v", failure, err)
	}
}

// The kernel refuses a packet without a GRH on a RoCE port, as it does on a virtual function's.
func TestGuestAddsAGRHWhereThePortNeedsOne(t *testing.T) {
	server, agent := listen(t)
	served := make(chan error, 1)
	go func() { served <- answer(server, agent, 2, 1) }()
	client := rxeClient(t, mad.Config{Timeout: 10 * time.Second, Attempts: 1})
	byLID := mad.Address{LID: 1, GUID: binary.BigEndian.Uint64(server.local.GID[8:])}
	for range 2 {
		request := new(mad.Request).General(byLID, mad.ClassPMA, mad.Get, portCounters, 3)
		if _, failure, err := client.Do(t.Context(), request); failure != nil || err != nil {
			t.Fatalf("failure %v, error %v", failure, err)
		}
	}
	if err := <-served; err != nil {
		t.Error(err)
	}
}

func TestGuestRemoval(t *testing.T) {
	server, _ := listen(t)
	client, removed := rxeClient(t, mad.Config{Timeout: time.Hour}), make(chan error, 1)
	go func() {
		for got, err := false, error(nil); !got && err == nil; {
			got, err = server.Receive(new(mad.Packet), time.Second)
		}
		removed <- exec.Command("rdma", "link", "delete", "rxe0").Run()
	}()
	for _, when := range []string{"waiting", "sending"} {
		if _, failure, err := client.Do(t.Context(), query(client, 0)); err == nil || !strings.Contains(err.Error(), "rxe0 has gone away") {
			t.Errorf("%s: failure %v, error %v", when, failure, err)
		}
	}
	if err := <-removed; err != nil {
		t.Error(err)
	}
}

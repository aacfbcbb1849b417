package source

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ibtally/ibtally/hw/internal/testclock"
	"github.com/ibtally/ibtally/hw/mad"
)

// The manager's files, as OpenSM writes them: this host (0xa) is on port 1 of a switch (0x5), and another (0xb) on port 2.
const (
	keysFile       = "0x000000000000000a 0x00000000000000aa\n\n0x0000000000000005 0x0000000000000055\n\n0x000000000000000b 0x00000000000000bb\n\n"
	neighboursFile = "0x000000000000000a:1 0x0000000000000005:1\n\n0x0000000000000005:2 0x000000000000000b:1\n\n"
	lidsFile       = "0x000000000000000b 0x0008 0x000b\n\n0x0000000000000005 0x0001 0x0001\n\n"
)

// keyRecorder answers every request, and keeps the M_Key of the last.
type keyRecorder struct {
	key     uint64
	replies []mad.Packet
}

func (*keyRecorder) Close() error { return nil }

func (*keyRecorder) Local() (local mad.LocalPort) {
	local.GID[15] = 0xa
	return local
}

func (k *keyRecorder) Send(p *mad.Packet) error {
	k.key = binary.BigEndian.Uint64(p.Message[24:])
	reply := *p
	reply.Message.Answer(0)
	reply.Length = mad.Size
	k.replies = append(k.replies, reply)
	return nil
}

func (k *keyRecorder) Receive(p *mad.Packet, _ time.Duration) (bool, error) {
	*p, k.replies = k.replies[0], k.replies[1:]
	return true, nil
}

func managersCache(t *testing.T, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(folder, "guid2mkey")
}

func TestEachSMPHasItsReceiversKey(t *testing.T) {
	keys, err := readPortKeys(managersCache(t, map[string]string{"guid2mkey": keysFile, "neighbors": neighboursFile, "guid2lid": lidsFile}))
	if err != nil {
		t.Fatal(err)
	}
	const portInfo, usersKey = 0x15, 0x77
	wire := &keyRecorder{}
	client := mad.NewClient(wire, &testclock.Clock{}, mad.Config{MKey: usersKey})
	client.UseKeys(keys)

	for name, c := range map[string]struct {
		request *mad.Request
		want    uint64
	}{
		"the local port":      {new(mad.Request).Directed("", portInfo, 0), 0xaa},
		"the switch":          {new(mad.Request).Directed("\x01", portInfo, 0), 0x55},
		"the host beyond it":  {new(mad.Request).Directed("\x01\x02", portInfo, 0), 0xbb},
		"an unknown cable":    {new(mad.Request).Directed("\x01\x03", portInfo, 0), usersKey},
		"a port's second LID": {new(mad.Request).Routed(9, portInfo, 0), 0xbb},
		"an unknown LID":      {new(mad.Request).Routed(12, portInfo, 0), usersKey},
	} {
		if _, failure, err := client.Do(t.Context(), c.request); failure != nil || err != nil {
			t.Fatal(name, failure, err)
		}
		if wire.key != c.want {
			t.Errorf("%s got the key %#x, want %#x", name, wire.key, c.want)
		}
	}
}

func TestOnlyKeysThatDifferNeedTheOtherFiles(t *testing.T) {
	keys, err := readPortKeys(managersCache(t, map[string]string{"guid2mkey": "0xa 0x11\n0xb 0x11\n"}))
	if err != nil || keys.Common != 0x11 {
		t.Errorf("one key for all: %+v, %v", keys, err)
	}
	_, err = readPortKeys(managersCache(t, map[string]string{"guid2mkey": keysFile}))
	if err == nil || !strings.Contains(err.Error(), "neighbors and guid2lid must be beside it") {
		t.Errorf("keys of their own: %v", err)
	}
}

func FuzzManagersCache(f *testing.F) {
	f.Add(keysFile, neighboursFile, lidsFile)
	f.Fuzz(func(t *testing.T, keysText, neighbours, lids string) {
		keys, err := readPortKeys(managersCache(t, map[string]string{"guid2mkey": keysText, "neighbors": neighbours, "guid2lid": lids}))
		if err != nil {
			return
		}
		for lid := range keys.Owners {
			if lid > mad.MaxUnicastLID {
				t.Errorf("LID %d has an owner", lid)
			}
		}
	})
}

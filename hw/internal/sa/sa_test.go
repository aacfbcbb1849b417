package sa_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/sa"
	"github.com/ibtally/ibtally/hw/internal/wiretap"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/sim"
)

// In this tree the SA is at gpu001, LID 2, and host N has LID N+1.
var oneLeaf = sim.Tree{Pods: 1, Leaves: 1, Hosts: 80, Lanes: 4, Speed: fabric.HDR}

func zeros(bytes int) string { return strings.Repeat("00", bytes) }

func TestNodeRecordRequests(t *testing.T) {
	tap := wiretap.New(t, oneLeaf)
	client := sa.New(tap.Client, 0)
	lid, failure, err := client.LID(t.Context(), 0xb8cef60300a00202)
	if lid != 3 || failure != nil || err != nil {
		t.Errorf("LID %d: %v, %v", lid, failure, err)
	}
	tap.Expect("", "2/0 01030201 0011 00000000 @54:0100"+zeros(24)+"b8cef60300a00202")

	_, failure, err = client.NodeInfo(t.Context(), 3)
	tap.Must(errors.Join(failure, err))
	tap.Expect("", "2/0 01030201 0011 00000000 @55:010003")
}

// pathTo is the request for one reversible path from LID 2.
func pathTo(lid uint16) string {
	return fmt.Sprintf("2/0 01030201 0035 00000000 @54:1830%s%04x0002%s81", zeros(40), lid, zeros(5))
}

// levelByLID gives each path the service level of its destination's last digit, as a torus's routing might.
func levelByLID(reply *mad.Packet) bool {
	if reply.Message.Method() == mad.GetTable|mad.Response {
		return false
	}
	record := reply.Message.Data()
	record[sa.PathSL] = byte(binary.BigEndian.Uint16(record[sa.PathDLID:]) % 10)
	return true
}

func TestAFewLevelsAreAskedForOneByOne(t *testing.T) {
	tap := wiretap.New(t, oneLeaf)
	tap.Edit = levelByLID
	client := sa.New(tap.Client, 0)
	tap.Must(client.LearnLevels(t.Context(), []uint16{10, 13, 27}))
	tap.Expect("", pathTo(10), pathTo(13), pathTo(27))
	if client.Level(10) != 0 || client.Level(13) != 3 || client.Level(27) != 7 {
		t.Errorf("levels %d, %d and %d", client.Level(10), client.Level(13), client.Level(27))
	}

	tap.Must(client.LearnLevels(t.Context(), []uint16{10, 13, 27}))
	tap.Expect("")
}

func TestLevelsThatTheTableLacksAreAskedForOneByOne(t *testing.T) {
	tap := wiretap.New(t, oneLeaf)
	tap.Edit = levelByLID
	var lids []uint16
	for lid := uint16(3); lid <= 81; lid++ {
		lids = append(lids, lid)
	}
	client := sa.New(tap.Client, 0)
	tap.Must(client.LearnLevels(t.Context(), lids))
	tap.Expect(" 01030212 ", "2/0 01030212 0035 00000000 @54:1820"+zeros(40)+"00000002"+zeros(5)+"81")
	for _, lid := range lids {
		if client.Level(lid) != uint8(lid%10) {
			t.Errorf("LID %d has level %d", lid, client.Level(lid))
		}
	}
}

package topofile

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/savedas"
)

const clean = `#
# Initiated from node b8cef60300a00010 port b8cef60300a00012

vendid=0x2c9
devid=0xd2f2
switchguid=0xfc6a1c0300b00010(fc6a1c0300b00010)
Switch	3 "S-fc6a1c0300b00010"		# "MF0;leaf "1" #2:MQM9700/U1" enhanced port 0 lid 7 lmc 0
[3]	"H-b8cef60300a00010"[2](b8cef60300a00012) 		# "gpu1  lid 9" lid 8 2xNDR

vendid=0x2c9
devid=0x1021
caguid=0xb8cef60300a00010
Ca	2 "H-b8cef60300a00010"		# "gpu1  lid 9"
[2](b8cef60300a00012) 	"S-fc6a1c0300b00010"[3]		# lid 8 lmc 2 "MF0;leaf "1" #2:MQM9700/U1" lid 7 2xNDR
`

const meaning = `"MF0;leaf \"1\" #2:MQM9700/U1" (0xfc6a1c0300b00010) port 3 d2f2 fc6a1c0300b00010 7/0 2X NDR true; ` +
	`"gpu1  lid 9" (0xb8cef60300a00010) port 2 1021 b8cef60300a00012 8/2 2X NDR false; `

func describe(f *fabric.Fabric, err error) (text string) {
	if err != nil {
		return err.Error()
	}
	for _, p := range []*fabric.Port{f.Origin.Peer, f.Origin} {
		text += fmt.Sprintf("%v %x %x %d/%d %s %s %t; ", p, p.Node.DeviceID, p.GUID, p.LID(), p.LMC(), p.WidthName(), p.SpeedName(), p.Node.EnhancedPort0())
	}
	return text
}

func TestHoweverSaved(t *testing.T) {
	variants := savedas.Variants(clean)
	for way, edits := range map[string][]string{
		"clean":           {},
		"tabs lost":       {"\t", ""},
		"letter case":     {"Switch", "SWITCH", "vendid", "VendID", "2xNDR", "2Xndr", `"H-b8cef60300a00010"[`, `"H-B8CEF60300A00010"[`},
		"chassis":         {"\nvendid", "\nChassis 1 (guid 0x1)\nNon-Chassis Nodes\nvendid", "[3]", "[3][ext 12]", "0b00010)\n", "0b00010)\t# \n"},
		"full":            {"NDR\n", "NDR s=4 w=16 v=4 e=8\n"},
		"cage labels":     {"[3]", "[3](1/3/1)"},
		"warnings":        {"\ndevid", "\nibwarn: [4242] mad_rpc: _do_madrpc failed; dport (Lid 5)\ndevid"},
		"spliced warning": {"lid 8 2x", "lid 8 2src/query_smp.c:195; umad (DR path slid 0) bad status 110; Connection timed out\nx"},
		"one-sided link":  {"[3]\t\"H-", "#"},
	} {
		variants[way] = []byte(strings.NewReplacer(edits...).Replace(clean))
	}
	for way, data := range variants {
		if got := describe(Parse("f", data)); got != meaning {
			t.Errorf("%s: %s", way, got)
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for _, c := range [][3]string{
		{`"H-b8cef60300a00010"[2]`, `"H-b8cef60300a00099"[2]`, "f:8: a link to"},
		{"[3]\t\"H", "[4]\t\"H", "f:8: port 4, but"},
		{`0b00010"[3]`, `0b00010"[2]`, "f:14: "},
		{`0a00010"[2](`, `0a00010"(`, "f:8: expected a link"},
		{"Ca\t2", "Ca\t999", "f:13: expected a node"},
		{"Ca\t2 \"H-b8cef60300a00010", "Ca\t2 \"S-fc6a1c0300b00010", "f:13: node"},
		{"Ca\t2", "2", "f:14: a link with no"},
		{"devid=0x1021", "devid=", "f:11: devid"},
		{clean, "hello", "f: holds no"},
	} {
		if _, err := Parse("f", []byte(strings.Replace(clean, c[0], c[1], 1))); err == nil || !strings.HasPrefix(err.Error(), c[2]) {
			t.Errorf("%q: %v, want %s", c[1], err, c[2])
		}
	}
}

func TestUnknownSpeedCodeIsShownRaw(t *testing.T) {
	f, _ := Parse("f", []byte(clean))
	attr.PortInfo.Field("LinkSpeedExtActive").Put(f.Origin.Info[:], 6)
	if got := f.Origin.SpeedName(); got != "unknown(4/6/0)" || f.Origin.BitsPerSecond() != 0 {
		t.Errorf("%s, %g b/s", got, f.Origin.BitsPerSecond())
	}
}

func cleanCache() []byte {
	f, _ := Parse("f", []byte(clean))
	info := f.Origin.Info
	copy(info[:], "the-mkey")
	f.Origin.SetInfo(info[:])
	cache, _ := EncodeCache(f)
	return cache
}

func TestCache(t *testing.T) {
	cache := cleanCache()
	if got := describe(Parse("f", cache)); got != meaning || bytes.Contains(cache, []byte("the-mkey")) {
		t.Errorf("read back as %s, or it holds the M_Key", got)
	}
	for length := 4; length < len(cache); length++ {
		if _, err := Parse("f", cache[:length]); err == nil {
			t.Fatalf("%d of %d bytes were accepted", length, len(cache))
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(clean))
	f.Add(cleanCache())
	f.Fuzz(func(t *testing.T, data []byte) {
		parsed, err := Parse("f", data)
		if err != nil {
			return
		}
		parsed.FindSharedLIDs()
		for _, n := range parsed.Nodes {
			for _, p := range n.Ports {
				if p != nil && p.Peer != nil && p.Peer.Peer != p {
					t.Fatalf("the cable of %v has one end", p)
				} else if p != nil && p.Index < 8 {
					parsed.RouteFrom(p)
				}
			}
		}
		_, _ = EncodeCache(parsed)
	})
}

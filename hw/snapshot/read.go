package snapshot

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/pma"
	"github.com/ibtally/ibtally/hw/sitefile"
)

// Limits, far above real use: a full subnet has about 300,000 ports of 1 KiB each.
const (
	maxUnpacked = 1 << 30
	maxPorts    = 1 << 20
)

type reader struct {
	Snapshot
	origin *place
	peers  map[*fabric.Port]place
	ended  bool
}

// scanLines reads the lines of a snapshot, compressed or not.
func scanLines(from io.Reader) (*bufio.Scanner, error) {
	buffered := bufio.NewReader(from)
	from = buffered
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		zip, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		from = zip
	}
	lines := bufio.NewScanner(io.LimitReader(from, maxUnpacked))
	lines.Buffer(nil, sitefile.MaxLineLength)
	return lines, nil
}

func readHeader(file string, lines *bufio.Scanner) (line, error) {
	var known struct {
		Format  string
		Version int
	}
	lines.Scan()
	text := bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff"))
	var header line
	if json.Unmarshal(text, &known) == nil && known.Format == formatName && known.Version > version {
		return header, sitefile.Errorf(file, 0, "the snapshot has format version %d, and this ibtally reads up to %d: upgrade ibtally", known.Version, version)
	} else if json.Unmarshal(text, &header) != nil || header.Format != formatName || header.Version < 1 {
		return header, sitefile.Errorf(file, 0, "not a snapshot, or damaged at its start: write one with `ibtally snapshot FILE`")
	}
	return header, nil
}

// Parse reads a whole snapshot, or nothing. Its errors are *sitefile.Error.
func Parse(file string, data []byte) (*Snapshot, error) {
	damaged := func(number int, cause error) error {
		return sitefile.Errorf(file, number, "the snapshot is damaged (%v): use another one", cause)
	}
	lines, err := scanLines(bytes.NewReader(data))
	if err != nil {
		return nil, damaged(0, err)
	}
	header, err := readHeader(file, lines)
	if err != nil {
		return nil, err
	}
	r := &reader{Snapshot: Snapshot{header.Time, header.Source, &fabric.Fabric{Saved: true}, &pma.Sweep{}}, origin: header.Origin, peers: map[*fabric.Port]place{}}
	digits := map[string]string{}
	for number := 2; lines.Scan(); number++ {
		if r.ended && len(bytes.TrimSpace(lines.Bytes())) == 0 && number < 2*maxPorts {
			continue
		}
		clear(digits)
		l := line{Counters: counters{digits: digits}}
		if err = json.Unmarshal(lines.Bytes(), &l); err == nil {
			err = r.take(&l, number)
		}
		if err != nil {
			return nil, damaged(number, err)
		}
	}
	if err = lines.Err(); err == nil {
		err = r.finish()
	}
	if err != nil {
		return nil, damaged(0, err)
	}
	return &r.Snapshot, nil
}

func (r *reader) take(l *line, number int) error {
	f := r.Fabric
	switch {
	case r.ended:
		return errors.New("it goes on after its end line")
	case l.Type == "end":
		if r.ended = true; l.Lines != number {
			return fmt.Errorf("it should have %d lines", l.Lines)
		}
	case len(f.Nodes) > fabric.MaxNodes || f.PortCount() > maxPorts:
		return fmt.Errorf("it has more than the limit of %d nodes or %d ports", fabric.MaxNodes, maxPorts)
	case l.Type == "node":
		n := f.AddFromInfo(l.NodeInfo[:])
		if n.Type < fabric.CA || n.Type > fabric.Router || n.NumPorts() > 254 {
			return errors.New("a node of no known type")
		}
		n.SwitchInfo, n.Incomplete = l.SwitchInfo, l.Incomplete
		if n.Describe(string(l.Description[:])); n.Type == fabric.Switch {
			f.AddSwitchPorts(n, attr.NodeInfo.Field("PortGuid").Get(n.Info[:]))
		}
	case l.Type == "port" && l.Port != nil && len(f.Nodes) > 0 && int(*l.Port) < len(f.Nodes[len(f.Nodes)-1].Ports):
		return r.takePort(f.AddPort(f.Nodes[len(f.Nodes)-1], *l.Port, uint64(l.PortGUID)), l)
	default:
		return errors.New("a line that is neither a node nor one of its ports")
	}
	return nil
}

func (r *reader) takePort(p *fabric.Port, l *line) error {
	if _, twice := r.peers[p]; twice {
		return errors.New("a port appears twice")
	}
	if r.peers[p], p.Info, p.FDR10 = (place{Node: -1}), l.PortInfo, l.FDR10; l.State != "" {
		p.SetInfo(l.PortInfo[:])
	}
	if l.Peer != nil {
		r.peers[p] = *l.Peer
	}
	if l.Error != nil {
		r.Sweep.Entries = append(r.Sweep.Entries, pma.Entry{Port: p, Err: l.Error})
	} else if !l.Time.IsZero() {
		digits := l.Counters.digits
		sample := counter.Sample{Layout: pma.Layout(l.Capabilities, digits[attr.FECCounters[0].Name] != ""), Time: l.Time, Values: make([]uint64, pma.Width)}
		for i, field := range sample.Layout.Fields {
			var err error
			if field.Bits == 0 {
				continue
			} else if sample.Values[i], err = strconv.ParseUint(digits[field.Name], 10, int(field.Bits)); err != nil {
				return fmt.Errorf("%s is missing or out of range", field.Name)
			}
		}
		r.Sweep.Entries = append(r.Sweep.Entries, pma.Entry{Port: p, Sample: sample, Caps: l.Capabilities})
	}
	return nil
}

func (r *reader) port(at place) *fabric.Port {
	if nodes := r.Fabric.Nodes; at.Node >= 0 && at.Node < len(nodes) && int(at.Port) < len(nodes[at.Node].Ports) {
		return nodes[at.Node].Ports[at.Port]
	}
	return nil
}

func (r *reader) finish() error {
	if !r.ended {
		return fmt.Errorf("it is cut short, or unpacks to more than the limit of %d MiB", maxUnpacked>>20)
	} else if len(r.Fabric.Nodes) == 0 {
		return errors.New("it has no nodes")
	}
	for p, at := range r.peers {
		if p.Peer = r.port(at); at.Node >= 0 && (p.Peer == nil || p.Peer == p || r.port(r.peers[p.Peer]) != p) {
			return fmt.Errorf("the cable of %v has no other end", p)
		}
	}
	if r.origin != nil {
		r.Fabric.Origin = r.port(*r.origin)
	}
	r.Fabric.FindSharedLIDs()
	return nil
}

// Package sa asks the subnet administrator for LIDs and service levels.
package sa

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/mad"
)

// Attribute IDs, and where their fields lie.
const (
	NodeRecord = 0x11
	PathRecord = 0x35

	MaskOffset   = 48 // in the MAD
	StrideOffset = 44

	NodeInfoOffset    = 4
	descriptionOffset = 44
	NodeRecordSize    = 112
	NodeByLID         = 1 << 0
	NodeByGUID        = 1 << 7
	NodeByPortGUID    = 1 << 8

	PathDGID       = 8
	PathSGID       = 24
	PathDLID       = 40
	PathSLID       = 42
	PathCount      = 49
	PathSL         = 53
	PathRecordSize = 64
	PathByDGID     = 1 << 2
	PathByDLID     = 1 << 4
	pathBySLID     = 1 << 5
	pathReversible = 3 << 11 // with NumbPath
)

const (
	tablePatience = 3 * time.Second
	// fewLIDs are cheaper for the SA to look up one by one than a table of the whole subnet.
	fewLIDs = 64
)

// Client talks to the SA. After one silence it stops asking, so that a missing subnet manager costs one timeout.
// It forgets nothing, so a program that runs for long makes a new one from time to time.
type Client struct {
	mads    *mad.Client
	lid     uint16
	silent  bool
	guessed bool
	levels  map[uint16]uint8
	guids   map[uint16]uint64
}

// New makes a client for the SA at lid, or at the local port's subnet manager if lid is 0.
func New(mads *mad.Client, lid uint16) *Client {
	lid = cmp.Or(lid, mads.Local().SMLID)
	return &Client{mads: mads, lid: lid, silent: !mad.ValidLID(lid), levels: map[uint16]uint8{}, guids: map[uint16]uint64{}}
}

// Silent reports whether the client has stopped asking.
func (c *Client) Silent() bool { return c.silent }

// Guessed reports whether service level 0 has stood in for one that a silent SA did not give.
func (c *Client) Guessed() bool { return c.guessed }

func (c *Client) request(method uint8, attribute uint16, mask uint64) *mad.Request {
	r := new(mad.Request).General(mad.Address{LID: c.lid, SL: c.mads.Local().SMSL}, mad.ClassSA, method, attribute, 0)
	binary.BigEndian.PutUint64(r.Message[MaskOffset:], mask)
	return r
}

// first sends a request that also finds out whether the SA is there.
func (c *Client) first(ctx context.Context, r *mad.Request) (reply mad.Packet, failure, err error) {
	if c.silent {
		return reply, mad.ErrLost, nil
	}
	r.Attempts = 1
	reply, failure, err = c.mads.Do(ctx, r)
	c.silent = isSilence(failure)
	return reply, failure, err
}

func isSilence(failure error) bool {
	_, answered := failure.(mad.Status) //nolint:errorlint // the client does not wrap it
	return failure != nil && !answered && !errors.Is(failure, mad.ErrOutOfTime)
}

// LID finds the LID of a port GUID. Failure is the SA's silence or refusal; err is as for mad.Client.Run.
func (c *Client) LID(ctx context.Context, portGUID uint64) (lid uint16, failure, err error) {
	r := c.request(mad.Get, NodeRecord, NodeByPortGUID)
	attr.NodeInfo.Field("PortGuid").Put(r.Message.Data()[NodeInfoOffset:], portGUID)
	reply, failure, err := c.first(ctx, r)
	return binary.BigEndian.Uint16(reply.Message.Data()), failure, err
}

// NodeInfo gives the NodeInfo attribute of the port at lid.
func (c *Client) NodeInfo(ctx context.Context, lid uint16) (info []byte, failure, err error) {
	info, _, failure, err = c.Node(ctx, lid)
	return info, failure, err
}

// Node gives the NodeInfo attribute and the description of the port at lid.
func (c *Client) Node(ctx context.Context, lid uint16) (info []byte, description string, failure, err error) {
	r := c.request(mad.Get, NodeRecord, NodeByLID)
	binary.BigEndian.PutUint16(r.Message.Data(), lid)
	reply, failure, err := c.first(ctx, r)
	record := reply.Message.Data()
	return record[NodeInfoOffset:descriptionOffset], string(record[descriptionOffset:][:64]), failure, err
}

func (c *Client) pathRequest(method uint8, to uint16) *mad.Request {
	mask := uint64(pathBySLID | pathReversible)
	if to != 0 {
		mask |= PathByDLID
	}
	r := c.request(method, PathRecord, mask)
	data := r.Message.Data()
	binary.BigEndian.PutUint16(data[PathDLID:], to)
	binary.BigEndian.PutUint16(data[PathSLID:], c.mads.Local().LID)
	data[PathCount] = 0x81
	return r
}

func (c *Client) learn(record []byte) uint8 {
	level := record[PathSL] & 0x0f
	lid := binary.BigEndian.Uint16(record[PathDLID:])
	c.levels[lid], c.guids[lid] = level, binary.BigEndian.Uint64(record[PathDGID+8:])
	return level
}

// GUID gives the port GUID that LearnLevels found for lid, or 0.
func (c *Client) GUID(lid uint16) uint64 { return c.guids[lid] }

// Level gives the service level that LearnLevels found for lid, or 0.
func (c *Client) Level(lid uint16) uint8 { return c.levels[lid] }

// LearnLevels asks for the service levels to the LIDs that it has not asked about before.
func (c *Client) LearnLevels(ctx context.Context, lids []uint16) error {
	var wanted []uint16
	for _, lid := range lids {
		if _, known := c.levels[lid]; !known {
			wanted = append(wanted, lid)
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	defer func() { c.guessed = c.guessed || c.silent }()
	reply, failure, err := c.first(ctx, c.pathRequest(mad.Get, wanted[0]))
	if err != nil || c.silent {
		return err
	}
	inUse := failure == nil && c.learn(reply.Message.Data()) != 0
	if len(wanted) > fewLIDs {
		c.askForTable(func(tableUses bool) { inUse = inUse || tableUses })
		if err := c.mads.Run(ctx); err != nil {
			return err
		}
	}
	// A table can be missing or cut short. The rest is worth asking for only where routing uses service levels.
	if len(wanted) <= fewLIDs || inUse {
		err = c.learnEach(ctx, wanted)
	}
	for _, lid := range wanted {
		c.levels[lid] += 0
	}
	return err
}

// Uniform finds out whether routing uses service level 0 alone, as far as the SA tells. It only submits its requests,
// so that other work goes on while the SA computes or stays silent.
func (c *Client) Uniform(done func(uniform bool)) {
	if c.silent {
		c.guessed = true
		done(true)
		return
	}
	r := c.pathRequest(mad.Get, c.mads.Local().LID)
	r.Attempts, r.Done = 1, func(_ *mad.Packet, err error) {
		if c.silent = isSilence(err); c.silent {
			c.guessed = true
			done(true)
			return
		}
		c.askForTable(func(inUse bool) { done(!inUse) })
	}
	c.mads.Submit(r)
}

func (c *Client) askForTable(done func(inUse bool)) {
	r := c.pathRequest(mad.GetTable, 0)
	r.Attempts, r.Patience = 1, max(tablePatience, c.mads.Config().Timeout)
	r.Done = func(reply *mad.Packet, err error) { done(err == nil && c.learnTable(reply)) }
	c.mads.Submit(r)
}

func (c *Client) learnTable(reply *mad.Packet) (inUse bool) {
	table := reply.Table
	if table == nil {
		table = reply.Message.Data()[:reply.Length-56]
	}
	stride := max(8*int(binary.BigEndian.Uint16(reply.Message[StrideOffset:])), PathRecordSize)
	for at := 0; at+PathRecordSize <= len(table); at += stride {
		inUse = c.learn(table[at:]) != 0 || inUse
	}
	return inUse
}

func (c *Client) learnEach(ctx context.Context, lids []uint16) error {
	for _, lid := range lids {
		if _, known := c.levels[lid]; known {
			continue
		}
		reply, failure, err := c.first(ctx, c.pathRequest(mad.Get, lid))
		if err != nil || c.silent {
			return err
		}
		if failure == nil {
			c.learn(reply.Message.Data())
		}
	}
	return nil
}

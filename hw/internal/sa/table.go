package sa

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

// Where the RMPP and SA headers keep their fields, and what one RMPP segment holds.
const (
	FlagsOffset   = 26
	PayloadOffset = 32
	KeyOffset     = 36
	DataOffset    = 56

	RMPPActive     = 1 << 0
	HeaderSize     = 20 // the SA's, which each segment repeats
	SegmentPayload = 220

	// StatusUntrusted is OpenSM's answer to a request that needs its key.
	StatusUntrusted mad.Status = 0x0200
	// hasCapabilities is the modifier that matches CapMask by its bits, and not as a whole.
	hasCapabilities = 1 << 31
)

var (
	errCutShort = reading.WithKind("cut-short",
		errors.New("the table was cut short, as any is on ibsim that needs more than one MAD: ask again, or for fewer records"))
	errNoManager = reading.WithKind("unavailable", errors.New("no subnet manager has set up the local port: start one"))
)

// Table gives all the records that match a query, without their keys. Failure and err are as for LID.
func (c *Client) Table(ctx context.Context, q attr.RecordQuery) (records [][]byte, failure, err error) {
	if !mad.ValidLID(c.lid) {
		return nil, errNoManager, nil
	}
	r := c.request(mad.GetTable, q.Record.ID, q.Mask)
	binary.BigEndian.PutUint64(r.Message[KeyOffset:], q.Key)
	copy(r.Message.Data(), q.Template)
	if q.ByCapabilities() {
		r.Message.SetVendor(hasCapabilities, 0)
	}
	// A table is costly for the manager, so it gets time instead of repeats.
	r.Attempts, r.Patience = 2, max(tablePatience, c.mads.Config().Timeout)
	r.Done = func(reply *mad.Packet, err error) {
		if failure = err; err == nil {
			records, failure = split(reply, q.Record)
		}
	}
	c.mads.Submit(r)
	err = c.mads.Run(ctx)
	if failure == nil || errors.Is(failure, mad.StatusNoRecords) {
		return records, nil, err
	}
	return nil, fmt.Errorf("%s from the SA at LID %d: %w%s", q.Record.Name, c.lid, failure, nextStep(q, failure)), err
}

func nextStep(q attr.RecordQuery, failure error) string {
	switch {
	case errors.Is(failure, mad.ErrLost) && q.Key != 0:
		return "; it is silent if the key is wrong"
	case errors.Is(failure, mad.ErrLost):
		return "; `ibtally health` says whether a master runs"
	case errors.Is(failure, StatusUntrusted) && q.Record == attr.PKeyTableRecord:
		return "; give the SA's key, or read PKeyTable with smp.query, which needs none"
	}
	return ""
}

// split copies the records out of a reply.
func split(reply *mad.Packet, kind *attr.Record) (records [][]byte, failure error) {
	table := reply.Table
	if table == nil {
		table = reply.Message[DataOffset:min(reply.Length, mad.Size)]
	}
	announced, isAnnounced := announcedSize(&reply.Message)
	// Without RMPP, a full MAD is all that shows of any longer table.
	mayGoOn := reply.Table == nil && reply.Length >= mad.Size && (!isAnnounced || announced != len(table))
	if len(table) < announced || mayGoOn {
		return nil, errCutShort
	}
	if len(table) == 0 {
		return nil, nil
	}

	stride := 8 * int(binary.BigEndian.Uint16(reply.Message[StrideOffset:]))
	if stride < kind.Size {
		return nil, fmt.Errorf("its records have %d bytes instead of %d: tell the manager's vendor", stride, kind.Size)
	}
	for padded := range slices.Chunk(table, stride) {
		if len(padded) < kind.Size {
			return nil, errCutShort
		}
		record := slices.Clone(padded[:kind.Size])
		attr.BlankKeys(kind.Fields, record)
		records = append(records, record)
	}
	return records, nil
}

// announcedSize gives the bytes of records that the first RMPP segment promises. A sender need not say.
func announcedSize(m *mad.Message) (size int, isAnnounced bool) {
	payload := int(binary.BigEndian.Uint32(m[PayloadOffset:]))
	if m[FlagsOffset]&RMPPActive == 0 || payload == 0 {
		return 0, false
	}
	segments := (payload + SegmentPayload - 1) / SegmentPayload
	return payload - segments*HeaderSize, true
}

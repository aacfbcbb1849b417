package sa

import (
	"context"
	"encoding/binary"

	"github.com/ibtally/ibtally/hw/mad"
)

// LevelBetween gives the service level of the path between any two LIDs.
func (c *Client) LevelBetween(ctx context.Context, from, to uint16) (level uint8, failure, err error) {
	if c.silent {
		return 0, mad.ErrLost, nil
	}
	r := c.pathRequest(mad.Get, to)
	binary.BigEndian.PutUint16(r.Message.Data()[PathSLID:], from)
	reply, failure, err := c.mads.Do(ctx, r)
	c.silent = isSilence(failure)
	return reply.Message.Data()[PathSL] & 0x0f, failure, err
}

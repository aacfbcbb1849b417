package route

import (
	"context"
	"errors"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/mad"
)

var (
	nodeGUID = attr.NodeInfo.Field("Guid")

	errOtherNode = errors.New("another node is in its place: save the topology again")
)

// measure asks the switches of a saved topology who they are, and where their tables end now.
func (r *Routes) measure(ctx context.Context, tables []*table) error {
	if len(tables) == 0 {
		return nil
	}
	return r.use(ctx, func(client *mad.Client) error {
		for _, t := range tables {
			ask := func(a *attr.Attribute, then func(data []byte)) {
				request := new(mad.Request).Directed(t.node.Ports[0].Route, a.ID, 0)
				request.Done = func(reply *mad.Packet, err error) {
					if t.err = err; err == nil {
						then(reply.Message.Data())
					}
				}
				client.Submit(request)
			}
			ask(attr.NodeInfo, func(info []byte) {
				if nodeGUID.Get(info) != t.node.GUID {
					t.err = errOtherNode
					return
				}
				ask(attr.SwitchInfo, t.setSize)
			})
		}
		return client.Run(ctx)
	})
}

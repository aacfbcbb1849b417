package pma

import (
	"context"
	"slices"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

// Reset clears counters, and gives each target's failure or nil. A known agent must first prove that its LID is still its own.
func (r *Reader) Reset(ctx context.Context, targets []reading.Target, s attr.Selection) (failures []error, err error) {
	failures = make([]error, len(targets))
	var order []agentKey
	groups := map[agentKey][]int{}
	for i, t := range targets {
		if groups[keyOf(t)] == nil {
			order = append(order, keyOf(t))
		}
		groups[keyOf(t)] = append(groups[keyOf(t)], i)
	}
	var starts []func()
	for _, key := range order {
		group := groups[key]
		t := targets[group[0]]
		failAll := func(failure error) {
			for _, i := range group {
				failures[i] = failure
			}
		}
		caps, failure, err := r.Capabilities(ctx, t)
		if err != nil {
			return nil, err
		} else if failure == nil && t.Agent != nil && t.Agent.SharesLIDWith() != nil {
			failure = errDuplicateLID
		}
		send := func() { r.sendResets(targets, group, s.Clearings(caps), failures) }
		switch {
		case failure != nil:
			failAll(failure)
		case t.Agent == nil:
			starts = append(starts, send)
		default:
			starts = append(starts, func() {
				proof := fabric.Proof{Client: r.client, Done: func(lid uint16, err error) {
					if err == nil && lid != t.LID {
						err = fabric.ErrMoved
					}
					if failAll(err); err == nil {
						send()
					}
				}}
				proof.Start(t.Agent)
			})
		}
	}
	// A few agents at a time, so that little time passes between the proof and the Set.
	for batch := range slices.Chunk(starts, 64) {
		for _, start := range batch {
			start()
		}
		if err := r.client.Run(ctx); err != nil {
			return nil, err
		}
	}
	return failures, nil
}

func (r *Reader) sendResets(targets []reading.Target, group []int, clearings []attr.Clearing, failures []error) {
	for _, i := range group {
		for _, c := range clearings {
			request := r.request(new(mad.Request), targets[i], mad.Set, c.Attribute)
			c.Attribute.PutMask(request.Message.Data(), c.Mask)
			request.Done = func(_ *mad.Packet, err error) {
				if failures[i] == nil {
					failures[i] = explain(c.Attribute, err)
				}
			}
			r.client.Submit(request)
		}
	}
}

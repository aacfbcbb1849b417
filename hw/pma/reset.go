package pma

import (
	"context"
	"fmt"
	"slices"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
)

// Selection says what to reset. Counters alone clears those names wherever the port keeps them;
// an Attribute alone clears all of it.
type Selection struct {
	Attribute *attr.Attribute
	Counters  []string
	Mask      uint64 // with Attribute: the exact select bits
}

type clearing struct {
	attribute *attr.Attribute
	mask      uint64
}

// Check rejects a selection that could clear something else than it names.
func (s Selection) Check() error {
	if s.Attribute != nil && s.Attribute.Field("CounterSelect") == nil {
		return fmt.Errorf("%s has no counters that can be reset", s.Attribute.Name)
	}
	if s.Attribute == nil && len(s.Counters) == 0 {
		return fmt.Errorf("name the counters or the attribute to reset")
	}
	if s.Attribute != nil {
		var data [mad.Size]byte
		if s.Attribute.PutMask(data[:], s.Mask); s.Mask != 0 && s.Attribute.Mask(data[:]) == 0 {
			return fmt.Errorf("the mask 0x%x selects nothing in %s", s.Mask, s.Attribute.Name)
		}
	}
	for _, name := range s.Counters {
		if len(Selection{Attribute: s.Attribute, Counters: []string{name}}.clearings(^attr.Capabilities(0))) == 0 {
			return fmt.Errorf("%s cannot be reset by name here: reset its whole attribute", name)
		}
	}
	return nil
}

func (s Selection) clearings(caps attr.Capabilities) (list []clearing) {
	switch {
	case s.Mask != 0:
		return []clearing{{s.Attribute, s.Mask}}
	case len(s.Counters) == 0:
		return []clearing{{s.Attribute, s.Attribute.FullMask(caps)}}
	}
	for _, a := range attr.All {
		if s.Attribute != nil && a != s.Attribute || s.Attribute == nil && (a == attr.Wide && !caps.Extended() || a == attr.ExtendedSpeedsRSFEC) {
			continue
		}
		var mask uint64
		for _, f := range a.Fields {
			if caps.Has(f.Needs) && slices.Contains(s.Counters, f.Name) {
				mask |= f.Select
			}
		}
		if mask != 0 {
			list = append(list, clearing{a, mask})
		}
	}
	return list
}

// Reset clears counters, and gives each target's failure or nil. A known agent must first prove that its LID is still its own.
func (r *Reader) Reset(ctx context.Context, targets []Target, s Selection) (failures []error, err error) {
	failures = make([]error, len(targets))
	var order []agentKey
	groups := map[agentKey][]int{}
	for i, t := range targets {
		if groups[t.key()] == nil {
			order = append(order, t.key())
		}
		groups[t.key()] = append(groups[t.key()], i)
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
		send := func() { r.sendResets(targets, group, s.clearings(caps), failures) }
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

func (r *Reader) sendResets(targets []Target, group []int, clearings []clearing, failures []error) {
	for _, i := range group {
		for _, c := range clearings {
			request := r.request(new(mad.Request), targets[i], mad.Set, c.attribute)
			c.attribute.PutMask(request.Message.Data(), c.mask)
			request.Done = func(_ *mad.Packet, err error) {
				if failures[i] == nil {
					failures[i] = explain(c.attribute, err)
				}
			}
			r.client.Submit(request)
		}
	}
}

package route

import (
	"context"
	"fmt"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/internal/sa"
	"github.com/ibtally/ibtally/hw/mad"
)

const (
	// laneMapAttribute is SLtoVLMappingTable. Its modifier is the entry port above the exit port.
	laneMapAttribute = 0x0017
	// dropLane is what a map gives for a service level whose packets are discarded.
	dropLane = 15
)

// turn is a way through one switch.
type turn struct{ entry, exit *fabric.Port }

// laneMap has a lane for each of 16 service levels, with level 0 in the top four bits.
type laneMap [8]byte

func (m laneMap) lane(level uint8) uint8 { return m[level/2] >> (4 - 4*(level%2)) & 0x0f }

// lanes learns which virtual lanes some flows take: their service levels from the SA, and the maps from the switches.
type lanes struct {
	*Routes
	client   *mad.Client
	sa       *sa.Client
	progress func(string)
	levels   map[flow]uint8
	maps     map[turn]laneMap
}

func newLanes(r *Routes, client *mad.Client, progress func(string)) *lanes {
	return &lanes{
		Routes: r, client: client, sa: sa.New(client, r.ManagerLID), progress: progress,
		levels: map[flow]uint8{}, maps: map[turn]laneMap{},
	}
}

// loopsOf gives the credit loops that some flows make.
func (l *lanes) loopsOf(ctx context.Context, flows []flow) (_ []CreditLoop, failure, err error) {
	const flowsAtOnce = 100
	waits := newDependencies()
	for i, f := range flows {
		if i%flowsAtOnce == 0 {
			l.progress(fmt.Sprintf("reading the lanes of %d paths: %d so far", len(flows), i))
		}
		channels, failure, err := l.channelsOf(ctx, f)
		if failure != nil || err != nil {
			return nil, failure, err
		}
		for i := 1; i < len(channels); i++ {
			waits.add(channels[i-1], channels[i], f)
		}
	}
	return waits.loops(), nil, nil
}

// channelsOf lists the channels between switches that a flow takes.
func (l *lanes) channelsOf(ctx context.Context, f flow) (channels []Channel, failure, err error) {
	level, failure, err := l.levelOf(ctx, f)
	if failure != nil || err != nil {
		return nil, failure, err
	}

	hops := l.follow(f.from, f.to).Hops
	for i := 1; i < len(hops)-1; i++ {
		lanes, failure, err := l.mapOf(ctx, turn{hops[i-1].Peer, hops[i]})
		if failure != nil || err != nil {
			return nil, failure, err
		}
		if lanes.lane(level) == dropLane {
			break
		}
		channels = append(channels, Channel{hops[i], lanes.lane(level)})
	}
	return channels, nil, nil
}

func (l *lanes) levelOf(ctx context.Context, f flow) (level uint8, failure, err error) {
	if known, isKnown := l.levels[f]; isKnown {
		return known, nil, nil
	}
	level, failure, err = l.sa.LevelBetween(ctx, f.from.LID(), f.to)
	if failure != nil {
		return 0, fmt.Errorf("the SA gave no path from LID %d to LID %d: %w", f.from.LID(), f.to, failure), err
	}
	l.levels[f] = level
	return level, nil, err
}

func (l *lanes) mapOf(ctx context.Context, t turn) (_ laneMap, failure, err error) {
	if known, isKnown := l.maps[t]; isKnown {
		return known, nil, nil
	}
	modifier := uint32(t.entry.Number)<<8 | uint32(t.exit.Number)
	reply, failure, err := l.client.Do(ctx, new(mad.Request).Directed(t.exit.Node.Ports[0].Route, laneMapAttribute, modifier))
	if failure != nil {
		return laneMap{}, fmt.Errorf("the SL-to-VL map of %v could not be read: %w", t.exit, failure), err
	}
	l.maps[t] = laneMap(reply.Message.Data())
	return l.maps[t], nil, err
}

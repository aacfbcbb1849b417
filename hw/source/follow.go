package source

import (
	"context"
	"slices"
	"time"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
)

// Followed is one of a series of readings of the whole fabric, with what it cost.
type Followed struct {
	*reading.Reading
	Cost Cost
}

// Cost is the time and the MADs that a reading took.
type Cost struct {
	Started, Finished time.Time
	// Discovery is the part of the time that went into finding the topology. It is 0 if that was kept.
	Discovery                time.Duration
	MADs, Timeouts, Failures uint64
}

// sharedReading is the latest reading of the kept topology.
type sharedReading struct {
	sweep   *reading.Sweep
	options reading.SweepOptions
	cost    Cost
	round   int
	givenIn int // the last turn that got it
}

// Follow reads the whole fabric, or its shard, on a topology that it keeps while that holds. Under a server, the
// scripts of a round share one reading, and none gets the same one twice.
func (l *Live) Follow(ctx context.Context, options reading.SweepOptions) (Followed, error) {
	if err := l.checkRight(options); err != nil {
		return Followed{}, err
	}
	if l.round > 0 {
		l.wishes.add(options)
	}
	if !l.canShare(options) {
		if err := l.readNext(ctx, options); err != nil {
			return Followed{}, err
		}
	}

	shared := l.kept.last
	shared.givenIn = l.turn
	sweep := shared.sweep.Narrow(options.Sets)
	return Followed{&reading.Reading{Time: sweep.Time(), Fabric: l.kept.fabric, Sweep: sweep}, shared.cost}, nil
}

// canShare reports whether an earlier script of this round has read all that the present one asks for.
func (l *Live) canShare(options reading.SweepOptions) bool {
	if l.kept == nil || l.kept.last == nil {
		return false
	}
	shared := l.kept.last
	if shared.round != l.round || shared.givenIn == l.turn {
		return false
	}

	lacks := func(set *reading.Set) bool { return !shared.options.Sets.Has(set) }
	wasHasty := options.Patient && !shared.options.Patient && shared.sweep.Count() < len(shared.sweep.Entries)
	isStale := readsModules(options) && shared.options.ModuleAge > options.ModuleAge
	wasSparing := shared.options.Turns > max(options.Turns, 1)
	return !slices.ContainsFunc(options.Sets.Sets(), lacks) && !wasHasty && !isStale && !wasSparing
}

// readNext takes a reading for the present script and those that will follow it, and leaves it in l.kept.
func (l *Live) readNext(ctx context.Context, own reading.SweepOptions) error {
	own, err := withErrors(own)
	if err != nil {
		return err
	}
	l.beginReading()
	options := l.wishes.joinedWith(own)
	if l.kept != nil && l.kept.last != nil {
		options = l.kept.last.continuedBy(options)
	}
	cost, before := Cost{Started: l.config.Clock.Now()}, l.Stats()

	sweep, err := l.readKept(ctx, options)
	options.Series = nil // or each reading would keep all before it
	if err == nil && sweep == nil {
		sweep, cost.Discovery, err = l.readAnew(ctx, options)
	}
	if err != nil {
		l.kept = nil // its marks may have moved on without a verdict
		return err
	}

	cost.Discovery, l.kept.took = cost.Discovery+l.kept.took, 0
	after := l.Stats()
	cost.Finished = l.config.Clock.Now()
	cost.MADs, cost.Timeouts, cost.Failures = after.Sent-before.Sent, after.Timeouts-before.Timeouts, after.Failed-before.Failed
	l.kept.last = &sharedReading{sweep: sweep, options: options, cost: cost, round: l.round}
	return nil
}

func (l *Live) portsOfShard() []*fabric.Port {
	ports, _ := l.kept.fabric.SelectPorts(fabric.Filter{Shard: l.config.Shard}) // only a filter with hosts can fail
	return ports
}

// readKept reads the kept topology. It gives nil if there is none, or if that no longer holds.
func (l *Live) readKept(ctx context.Context, options reading.SweepOptions) (*reading.Sweep, error) {
	if l.kept != nil && l.kept.last != nil && l.kept.last.round == l.round {
		l.kept.settledIn = 0 // a script that reads twice in a round has waited between the two
	}
	if err := l.checkKept(ctx); err != nil || l.kept == nil {
		return nil, err
	}
	k := l.kept
	if k.last == nil {
		options.Series = nil
		return l.readDiscovered(ctx, options)
	}

	// A server's discoveries do what the slices do for a series that has none.
	var doubted doubts
	if reread := k.last.sweep.Rereads + 1; !l.isServed() {
		if mayHaveHealed(k.fabric, reread, true) {
			return nil, nil
		}
		doubted.addSlice(portsOf(k.last.sweep), reread)
	}
	return l.reread(ctx, k.last.sweep, k.marks, &doubted, options)
}

// fewPorts is the size up to which a fabric is cheap to read in full each time.
const fewPorts = 256

// continuedBy lets the next reading build on this one, if both have the same sets.
func (r *sharedReading) continuedBy(next reading.SweepOptions) reading.SweepOptions {
	if !r.options.Sets.Equals(next.Sets) {
		return next
	}
	next.Sets = r.options.Sets // samples of one layout are quicker to subtract
	if next.Turns > 1 && r.options.Turns > 1 && len(r.sweep.Entries) > fewPorts {
		due := fabric.Shard{Number: r.sweep.Rereads%next.Turns + 1, Of: next.Turns}
		next.Series = &reading.Series{Earlier: r.sweep, Due: due}
	}
	return next
}

// readDiscovered reads a topology that another script's Discover has kept. It gives nil if that no longer holds.
func (l *Live) readDiscovered(ctx context.Context, options reading.SweepOptions) (*reading.Sweep, error) {
	sweep, err := l.sweep(ctx, l.portsOfShard(), options)
	if err != nil {
		return nil, err
	}
	if holds, err := l.holds(ctx, l.kept.marks, sweep, new(doubts)); !holds {
		return nil, err
	}
	return sweep, nil
}

// readAnew discovers the fabric, keeps it, and reads it.
func (l *Live) readAnew(ctx context.Context, options reading.SweepOptions) (_ *reading.Sweep, discovery time.Duration, _ error) {
	if err := l.keepNew(ctx, options.Patient); err != nil {
		return nil, 0, err
	}
	discovery = l.config.Clock.Now().Sub(l.kept.found)
	sweep, err := l.sweep(ctx, l.portsOfShard(), options)
	if err != nil {
		return nil, 0, err
	}
	l.kept.marks = marksOf(sweep)
	return sweep, discovery, nil
}

// wishes is what a server's scripts have asked of Follow, in this round and in the last.
type wishes struct{ present, past []reading.SweepOptions }

func (w *wishes) beginRound() { w.present, w.past = nil, w.present }

func (w *wishes) add(options reading.SweepOptions) { w.present = append(w.present, options) }

// joinedWith gives options that serve the other scripts too. One whose sets cannot be swept with these reads for itself.
func (w *wishes) joinedWith(own reading.SweepOptions) reading.SweepOptions {
	joined := own
	for _, wish := range slices.Concat(w.present, w.past) {
		sets, err := reading.Choose(slices.Concat(joined.Sets.Sets(), wish.Sets.Sets())...)
		if err != nil || wish.Sets.Clears() != "" {
			continue
		}
		if readsModules(wish) && (!readsModules(joined) || wish.ModuleAge < joined.ModuleAge) {
			joined.ModuleAge = wish.ModuleAge
		}
		joined.Turns = min(joined.Turns, wish.Turns)
		joined.Sets, joined.Patient = sets, joined.Patient || wish.Patient
	}
	return joined
}

// readsModules reports whether ModuleAge has any effect.
func readsModules(options reading.SweepOptions) bool {
	return slices.ContainsFunc(options.Sets.Sets(), func(set *reading.Set) bool { return set.Has("module_age") })
}

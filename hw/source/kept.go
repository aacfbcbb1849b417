package source

import (
	"context"
	"slices"
	"time"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
)

// kept is the topology of Follow, and under a server also of Discover.
type kept struct {
	fabric *fabric.Fabric
	found  time.Time
	took   time.Duration // its renewal, until a reading has told of that
	marks  marks
	// settledIn is the last round in which its unsettled ports were found unchanged.
	settledIn int
	last      *sharedReading // nil until Follow has read it
}

func (k *kept) has(p *fabric.Port) bool {
	return slices.Contains(k.fabric.WithGUID(p.Node.GUID), p.Node)
}

// BeginTurn prepares a server's source for its next script, and undoes the last one's SetAccess.
func (l *Live) BeginTurn(round int) {
	if !l.access.sameView(l.usual) {
		l.Close()
	}
	l.access = l.usual
	clear(l.notified)
	if l.client != nil {
		l.client.Configure(l.access.MAD)
	}
	if round != l.round {
		l.wishes.beginRound()
		l.silences.BeginRound(l.config.Clock.Now(), l.access.MAD)
	}
	l.round = round
	l.turn++
}

// beginReading starts the next reading of a series. Under a server, its rounds do that.
func (l *Live) beginReading() {
	if l.round == 0 {
		l.silences.BeginRound(l.config.Clock.Now(), l.access.MAD)
	}
}

// isServed reports whether a server shares the source among scripts, and discovers again from time to time.
func (l *Live) isServed() bool { return l.config.KeepTopology > 0 }

// Discover walks the fabric. Under a server it gives the kept topology, while that holds.
func (l *Live) Discover(ctx context.Context, how Discovery) (*fabric.Fabric, error) {
	if how.Anew || !l.isServed() {
		return l.walk(ctx, how.Patient)
	}
	if err := l.checkKept(ctx); err != nil {
		return nil, err
	}
	if l.kept == nil {
		if err := l.keepNew(ctx, how.Patient); err != nil {
			return nil, err
		}
	}
	return l.kept.fabric, nil
}

// walk discovers the fabric. If patient, it gives new problems a second try, so that one lost reply is not taken for a
// silent node.
func (l *Live) walk(ctx context.Context, patient bool) (found *fabric.Fabric, err error) {
	err = l.use(ctx, func() error {
		found, err = fabric.Discover(ctx, l.client, l.discovery())
		if err != nil || !patient || !l.Traits().Live || len(found.Problems) <= l.knownProblems {
			return err
		}
		second, err := fabric.Discover(ctx, l.client, l.discovery())
		if err == nil && len(second.Problems) < len(found.Problems) {
			found = second
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	l.knownProblems = len(found.Problems)
	return found, nil
}

// keepNew discovers the fabric, and keeps it.
func (l *Live) keepNew(ctx context.Context, patient bool) error {
	l.kept = nil
	if l.isServed() {
		l.Close() // the local LID, the subnet manager and capabilities may all have changed
	}
	now := l.config.Clock.Now()
	found, err := l.walk(ctx, patient)
	if err == nil {
		l.kept = &kept{fabric: found, found: now, marks: marks{}, settledIn: l.round}
	}
	return err
}

// isOld reports whether a server has kept its topology for long enough.
func (l *Live) isOld() bool {
	limit := l.config.KeepTopology
	if len(l.kept.fabric.Problems) > 0 {
		limit /= 10 // a node that discovery could not reach may only have been booting
	}
	return l.isServed() && l.config.Clock.Now().Sub(l.kept.found) >= limit
}

// renew discovers the fabric again. If nothing has changed, the scripts keep their topology and all that rests on it.
func (l *Live) renew(ctx context.Context) error {
	old := l.kept
	if err := l.keepNew(ctx, true); err != nil {
		return err
	}
	if old.fabric.IsSameAs(l.kept.fabric) {
		old.found, old.settledIn = l.kept.found, l.round
		l.kept = old
	}
	l.kept.took = l.config.Clock.Now().Sub(l.kept.found)
	return nil
}

// checkKept renews the kept topology if it is old. It forgets it if a link has come where no sweep would see it, in any shard.
// Under a server it does so once in a round, so that the round's scripts see one topology.
func (l *Live) checkKept(ctx context.Context) error {
	if l.kept == nil || l.round > 0 && l.kept.settledIn == l.round {
		return nil
	}
	if l.isOld() {
		return l.renew(ctx)
	}
	l.kept.settledIn = l.round
	var doubted doubts
	doubted.addUnsettled(l.kept.fabric.CountedPorts())
	holds, err := l.dispel(ctx, &doubted)
	if !holds {
		l.kept = nil
	}
	return err
}

// observe forgets the kept topology if a script's own sweep of it shows that it no longer holds.
func (l *Live) observe(ctx context.Context, sweep *reading.Sweep) error {
	if l.kept == nil || len(sweep.Entries) == 0 || !l.kept.has(sweep.Entries[0].Port) {
		return nil
	}
	holds := !sweep.Moved
	var err error
	if sweep.AskedSet(reading.Errors.Name) {
		holds, err = l.holds(ctx, l.kept.marks, sweep, new(doubts))
	}
	if !holds {
		l.kept = nil
	}
	return err
}

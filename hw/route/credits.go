package route

import (
	"context"
	"errors"
	"fmt"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
)

// mostPaths is how many paths the SA is asked about, one at a time, before the question is left open.
const mostPaths = 50000

var (
	operationalLanes = attr.PortInfo.Field("OperVLs")

	errNoLanes      = errors.New("a file does not hold the service levels and the lanes: run this on the live fabric")
	errTooManyPaths = fmt.Errorf("the SA would have to be asked about more than %d paths: use `ibdiagnet -r`", mostPaths)
)

// judgeCredits looks for credit loops. Lanes can only part what waits in one lane, so they are read only if that has a loop.
func (a *auditor) judgeCredits(ctx context.Context, waits *dependencies, audit *Audit, progress func(string)) error {
	audit.CreditLoops = waits.loops()
	if len(audit.CreditLoops) == 0 {
		return nil
	}
	if certain := onOneLane(audit.CreditLoops); len(certain) > 0 {
		audit.CreditLoops = certain
		return nil
	}
	if a.use == nil {
		audit.Undecided = errNoLanes
		return nil
	}

	return a.use(ctx, func(client *mad.Client) error {
		loops, failure, err := a.loopsByLanes(ctx, newLanes(a.Routes, client, progress), waits, audit.CreditLoops)
		if audit.Undecided = failure; failure == nil {
			audit.CreditLoops, audit.ByLanes = loops, len(loops) == 0
		}
		return err
	})
}

// onOneLane picks the loops whose links have no second lane to use.
func onOneLane(loops []CreditLoop) (certain []CreditLoop) {
	const onlyLane0 = 1
	for _, loop := range loops {
		isCertain := true
		for _, c := range loop {
			isCertain = isCertain && operationalLanes.Get(c.Port.Info[:]) == onlyLane0
		}
		if isCertain {
			certain = append(certain, loop)
		}
	}
	return certain
}

// loopsByLanes first tries the few flows that make the suspected loops, which settles it where routing uses one lane.
func (a *auditor) loopsByLanes(ctx context.Context, l *lanes, waits *dependencies, suspects []CreditLoop) (_ []CreditLoop, failure, err error) {
	var few []flow
	for _, loop := range suspects {
		few = append(few, waits.causesOf(loop)...)
	}
	if loops, failure, err := l.loopsOf(ctx, few); len(loops) > 0 || failure != nil || err != nil {
		return loops, failure, err
	}

	all := a.flowsInTangles(waits)
	if len(all) > mostPaths {
		return nil, errTooManyPaths, nil
	}
	return l.loopsOf(ctx, all)
}

// flowsInTangles lists the flows that can be part of a loop. It stops at one more than mostPaths.
func (a *auditor) flowsInTangles(waits *dependencies) (flows []flow) {
	tangleOfPort := make([]int32, a.Fabric.PortCount())
	for channel, tangle := range waits.tangles() {
		tangleOfPort[waits.channels[channel].Port.Index] = tangle
	}
	isInTangle := func(hops []*fabric.Port) bool {
		for i := 1; i < len(hops); i++ {
			if tangle := tangleOfPort[hops[i].Index]; tangle != 0 && tangle == tangleOfPort[hops[i-1].Index] {
				return true
			}
		}
		return false
	}

	a.eachFlow(func(f flow) {
		if len(flows) <= mostPaths && isInTangle(a.follow(f.from, f.to).Hops) {
			flows = append(flows, f)
		}
	})
	return flows
}

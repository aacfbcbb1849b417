package collect

import (
	"context"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

func init() { register(func() Collector { return fanCollector{} }) }

var (
	fans    = reading.NewRowSet(reading.Nodes, "fans", reading.Gauge("fan_speed", "rpm", "How fast the fan turns."))
	cooling = reading.NewRowSet(reading.Subnet, "cooling", reading.Code("fans_in_all", "The fans of all switches."))
)

// fanCollector makes up two fans for each switch, of which one at spine01 does not answer.
type fanCollector struct{}

func (fanCollector) Sets() []*reading.Set { return []*reading.Set{fans, cooling} }

func (fanCollector) Collect(_ context.Context, job Job) error {
	var count uint64
	for _, node := range job.Sweep.Nodes {
		if node.Type != fabric.Switch {
			continue
		}
		count += 2
		if job.Options.Sets.Has(fans) {
			readFans(job, node)
		}
	}
	if job.Options.Sets.Has(cooling) {
		values := cooling.NewValues()
		values.Count("fans_in_all", count)
		job.Sweep.AddRow(reading.Owner{}, "", values, job.Client.Now())
	}
	return nil
}

func readFans(job Job, node *fabric.Node) {
	owner := reading.Owner{Node: node}
	for i, part := range []string{"1", "2"} {
		if node.Description == "spine01" && part == "2" {
			job.Sweep.LoseRow(owner, fans, part, mad.ErrLost)
			continue
		}
		values := fans.NewValues()
		values.Gauge("fan_speed", float64(6000*(i+1)))
		job.Sweep.AddRow(owner, part, values, job.Client.Now())
	}
}

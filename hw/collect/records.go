package collect

import (
	"context"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/internal/sa"
	"github.com/ibtally/ibtally/hw/reading"
)

func init() { register(func() Collector { return recordCollector{} }) }

// recordCollector reads whole tables of the SA, so that a snapshot can hold them.
type recordCollector struct{}

func (recordCollector) Sets() []*reading.Set { return reading.RecordSets }

func (recordCollector) Collect(ctx context.Context, job Job) error {
	client := sa.New(job.Client, job.SALID)
	for _, set := range job.Sets {
		records, failure, err := client.Table(ctx, attr.RecordQuery{Record: attr.FindRecord(set.Name)})
		switch {
		case err != nil:
			return err
		case failure != nil:
			job.Sweep.LoseRow(reading.Owner{}, set, "", failure)
		default:
			job.Sweep.AddRecords(set, records, job.Client.Now())
		}
	}
	return nil
}

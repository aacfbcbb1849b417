package source

import (
	"context"

	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/internal/sa"
	"github.com/ibtally/ibtally/hw/reading"
)

// Records asks the SA for a table.
func (l *Live) Records(ctx context.Context, q attr.RecordQuery) (records [][]byte, failure, err error) {
	if !l.Traits().Live {
		return nil, reading.NotStored(q.Record.Name), nil
	}
	err = l.use(ctx, func() (err error) {
		records, failure, err = sa.New(l.client, l.access.SALID).Table(ctx, q)
		return err
	})
	return records, failure, err
}

func (f *file) Records(ctx context.Context, q attr.RecordQuery) (records [][]byte, failure, err error) {
	if f.stored.Sweep == nil {
		return f.Live.Records(ctx, q)
	}
	records, failure = f.stored.Sweep.Records(q)
	return records, failure, nil
}

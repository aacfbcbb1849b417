package subnet

import (
	"context"
	"fmt"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/mad"
)

// Counting gives the context for long work on the fabric, under which the line of progress counts the answers.
func Counting(c engine.Call) context.Context {
	return mad.WithPulse(c.Context(), func(answers int) { c.ProgressDetail(fmt.Sprintf("%d answers", answers)) })
}

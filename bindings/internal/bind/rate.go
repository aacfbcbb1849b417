package bind

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ibtally/ibtally/hw/fabric"
)

// Rate reads a link rate such as 4xHDR, and gives its lanes and speed. A speed alone means four lanes.
func Rate(text string) (int, fabric.Speed, error) {
	lanes, speed := fabric.ParseRate(text)
	if speed == 0 {
		const message = "%q is not a link rate such as 4xHDR: the widths are 1, 2, 4, 8 and 12, and the speeds %s"
		return 0, 0, fmt.Errorf(message, text, strings.Join(fabric.SpeedNames, ", "))
	}
	return cmp.Or(lanes, 4), speed, nil
}

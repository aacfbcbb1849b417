package nvidia

import (
	"errors"
	"fmt"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/reading"
)

const nextStep = "If the subnet manager sets VS keys, name its file with --vs-keys; or do without, by --no-phy"

// The reasons why a node gives none of the data that it should have. They name no node, so that many share one record.
var (
	errSilent  = reading.WithKind(reading.NoPHY, fmt.Errorf("%w. %s", mad.ErrLost, nextStep))
	errRefused = reading.WithKind(reading.NoPHY, errors.New("the requests were refused. "+nextStep))
)

// Device ids, which rise with each generation of a family.
const (
	connectX4, lastAdapter        = 0x1013, 0x10ff
	firstBlueField, lastBlueField = 0xa2d0, 0xa2ff
	switchIB                      = 0xcb20
)

// mustAnswer reports whether a chip is of the EDR generation or later. An older one may not know GeneralInfo, so its
// silence or refusal means only that it has no PHY data.
func mustAnswer(n *fabric.Node) bool {
	id := n.DeviceID
	if n.Type == fabric.Switch {
		return id >= switchIB
	}
	return id >= connectX4 && id <= lastAdapter || id >= firstBlueField && id <= lastBlueField
}

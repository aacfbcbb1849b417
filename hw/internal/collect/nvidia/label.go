package nvidia

import (
	"errors"
	"fmt"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
)

var labelPage = &page{name: pllp.Name, register: pllp.id}

// label gives a port of a Quantum-3 switch its place on the front panel, which only the switch knows.
func (v *visit) label(p *fabric.Port, at place) {
	if p.Node.DeviceID != fabric.Quantum3 {
		return
	}
	if _, isKnown := v.memory.labels[at]; !isKnown {
		data, err := v.get(labelPage, at)
		if _, isRefused := errors.AsType[mad.Status](err); isRefused {
			v.memory.labels[at] = ""
		} else if err == nil {
			v.memory.labels[at] = decodeLabel(data)
		}
	}
	p.CageLabel = v.memory.labels[at]
}

// decodeLabel reads PLLP: the cage, the port in it if it has several, and the part of that if it is split.
func decodeLabel(data []byte) string {
	get := func(name string) uint64 { return pllp.find(name).get(data) }
	if get("is_fnm") == 1 || get("label_port") == 0 {
		return ""
	}
	label := fmt.Sprint(get("label_port"))
	if get("ipil_stat") != 0 {
		label += fmt.Sprint("/", get("ipil_num"))
	}
	if get("split_stat") != 0 {
		label += fmt.Sprint("/", get("split_num")+1)
	}
	return label
}

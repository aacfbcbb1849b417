package bind

import (
	"fmt"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/collect"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
)

// unknownCode starts the name of a code that no standard has.
const unknownCode = "unknown"

// The enumerations that several modules declare.
var (
	NodeTypes      = &engine.Enum{Name: "NodeType", Values: Names(fabric.Switch, fabric.CA, fabric.Router), Others: unknownCode}
	PortStates     = &engine.Enum{Name: "PortState", Values: fabric.StateNames, Others: unknownCode}
	PhysicalStates = &engine.Enum{Name: "PhysicalState", Values: fabric.PhysicalStateNames, Others: unknownCode}
	Widths         = &engine.Enum{Name: "LinkWidth", Values: fabric.WidthNames(), Others: unknownCode}
	Speeds         = &engine.Enum{Name: "LinkSpeed", Values: fabric.SpeedNames, Others: unknownCode}
	Roles          = &engine.Enum{Name: "PortRole", Values: Names(fabric.Up, fabric.Down, fabric.Across, fabric.ToHost, fabric.Adapter, fabric.Internal)}
	SampleKinds    = &engine.Enum{Name: "SampleKind", Values: Names(counter.Total, counter.Delta, counter.Rate)}
	CounterStates  = &engine.Enum{Name: "CounterState", Values: append(counter.StateNames(), "unasked")}
	Sets           = &engine.Enum{Name: "SetName", Values: setNames()}
	HostSets       = &engine.Enum{Name: "HostSetName", Values: hostSetNames()}
	PMAAttributes  = &engine.Enum{Name: "PMAAttributeName", Values: attr.Names(attr.ClassPMA)}
	SMPAttributes  = &engine.Enum{Name: "SMPAttributeName", Values: attr.Names(attr.ClassSMP)}
)

// Names gives some constants as scripts see them.
func Names[T any](constants ...T) (names []string) {
	for _, constant := range constants {
		names = append(names, fmt.Sprint(constant))
	}
	return names
}

func setNames() []string {
	names := collect.SetNames()
	for _, a := range attr.All {
		names = append(names, a.Name)
	}
	return names
}

func hostSetNames() (names []string) {
	for _, set := range collect.SetsOf(reading.HostLinks) {
		names = append(names, set.Name)
	}
	return names
}

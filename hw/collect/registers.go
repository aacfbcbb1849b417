package collect

import (
	"github.com/ibtally/ibtally/hw/internal/collect/nvidia"
	"github.com/ibtally/ibtally/hw/reading"
)

// Register is one of the hardware registers that may be read.
type Register = nvidia.Register

// Registers lists them.
func Registers() []*Register { return nvidia.Registers }

// RegisterSet gives the set whose rows hold their bytes.
func RegisterSet() *reading.Set { return nvidia.SwitchRegisters }

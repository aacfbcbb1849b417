package source

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/ibtally/ibtally/hw/ibsim"
	"github.com/ibtally/ibtally/hw/internal/umad"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/sysfs"
)

// Access says how to reach the fabric. Zero fields take their defaults.
type Access struct {
	Device      string
	Port        int
	MAD         mad.Config
	Level       *uint8 // a fixed service level, instead of the SA's
	SALID       uint16
	NoFDR10     bool
	NodeNameMap string
	VSKeys      string // the file of the keys for NVIDIA's class
	MKeys       string // the file of each port's M_Key
	Quiet       bool   // give no notices
}

// overriddenBy keeps whatever the user has set, which a script may not change.
func (a Access) overriddenBy(user Access) Access {
	a.Device = cmp.Or(user.Device, a.Device)
	a.Port = cmp.Or(user.Port, a.Port)
	a.VSKeys = cmp.Or(user.VSKeys, a.VSKeys)
	a.MKeys = cmp.Or(user.MKeys, a.MKeys)
	a.Level = cmp.Or(user.Level, a.Level)
	a.NodeNameMap = cmp.Or(user.NodeNameMap, a.NodeNameMap)
	a.MAD.Timeout = cmp.Or(user.MAD.Timeout, a.MAD.Timeout)
	a.MAD.SMPWindow = cmp.Or(user.MAD.SMPWindow, a.MAD.SMPWindow)
	a.MAD.PKeyIndex = cmp.Or(user.MAD.PKeyIndex, a.MAD.PKeyIndex)
	a.MAD.MKey = cmp.Or(user.MAD.MKey, a.MAD.MKey)
	return a
}

func (a Access) samePort(b Access) bool { return a.Device == b.Device && a.Port == b.Port }

// sameView reports whether what was learnt with one still holds with the other.
func (a Access) sameView(b Access) bool {
	sameRouting := a.Level == b.Level && a.SALID == b.SALID
	return a.samePort(b) && sameRouting && a.NoFDR10 == b.NoFDR10 && a.NodeNameMap == b.NodeNameMap
}

// Access gives the settings in force.
func (l *Live) Access() Access { return l.access }

// SetAccess changes how the fabric is reached, apart from what the user has set.
func (l *Live) SetAccess(wanted Access) {
	wanted = wanted.overriddenBy(l.config.Access)
	if !wanted.samePort(l.access) {
		l.Close()
	}
	l.access = wanted
	if l.client != nil {
		l.client.Configure(wanted.MAD)
		l.forgetLevels()
	}
}

// IbsimName gives the name under which ibsim's sockets are found.
func IbsimName() string { return cmp.Or(os.Getenv("IBSIM_SOCKNAME"), "sim") }

func (l *Live) dial() (mad.Transport, error) {
	switch {
	case l.config.Kind == Hardware:
		tree := sysfs.Tree{FS: os.DirFS(cmp.Or(l.config.Sysfs, "/sys"))}
		return umad.Open(tree, umad.Options{Device: l.access.Device, Port: l.access.Port})
	case l.config.Kind == Ibsim:
		client, err := ibsim.Dial(IbsimName(), os.Getenv("SIM_HOST"))
		if err != nil {
			return nil, err
		}
		l.ibsim.Store(client)
		return l.checkSimulatedPort(client)
	case l.config.Sim == nil:
		return nil, errors.New("there is no fabric outside test.case")
	}
	transport, err := l.config.Sim.Connect()
	if err != nil {
		return nil, err
	}
	return l.checkSimulatedPort(transport)
}

// checkSimulatedPort refuses a simulator's one port if another was asked for, as hardware would.
func (l *Live) checkSimulatedPort(transport mad.Transport) (mad.Transport, error) {
	local := transport.Local()
	number := max(int(local.Number), 1)
	deviceFits := l.access.Device == "" || l.access.Device == local.Device || l.access.Device == "ibsim0"
	portFits := l.access.Port == 0 || l.access.Port == number
	if deviceFits && portFits {
		return transport, nil
	}
	transport.Close()
	return nil, fmt.Errorf("no local port matches the device and port asked for: the simulator has %s/%d", local.Device, number)
}

package subnet

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/bindings/internal/session"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/collect"
	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/reading"
)

// serialPrefix marks an address as a serial number, whatever it looks like.
const serialPrefix = "serial:"

var (
	serialCharacters = regexp.MustCompile(`^[A-Z0-9-]{8,16}$`)
	serialDigits     = regexp.MustCompile(`(\d\D*){4}`)
)

// looksLikeSerial is true of what is printed on most modules, such as MT2231FT01234, and of few names.
func looksLikeSerial(text string) bool {
	return serialCharacters.MatchString(text) && serialDigits.MatchString(text)
}

// modules is what one reading of every module has shown.
type modules struct {
	bySerial map[string][]*fabric.Port // in capitals
	unread   int
}

// FindFurther follows up the failure to find an address in the topology. It asks the devices for what they alone know:
// a module's serial number, or the labels of a Quantum-3. Any other failure it gives back, with a better spelling.
func (f *Fabric) FindFurther(c engine.Call, s *session.Session, address fabric.Address, failure error) (*fabric.Port, error) {
	if unread, isUnread := errors.AsType[fabric.UnreadLabels](failure); isUnread {
		if f.whyNotAsk(c, s) == "" && !f.labelled[unread.Node] {
			f.labelled[unread.Node] = true
			readModules(c, s, unread.Node.CountedPorts()) // the labels come with any of a port's registers
		}
		return unread.Node.PortAt(address)
	}
	if !errors.Is(failure, fabric.ErrNotFound) || address.Kind != fabric.ByName || f.Partial {
		return nil, failure
	}

	if serial, isMarked := strings.CutPrefix(address.Name, serialPrefix); isMarked {
		return f.findSerial(c, s, serial, address.Port)
	}
	// Reading every module takes long, so a name with a slip in it is not taken for a serial number.
	suggestion, isName := bind.NearestName(f.Fabric, address.Name)
	if looksLikeSerial(address.Name) && !isName && suggestion == "" {
		return f.findSerial(c, s, address.Name, address.Port)
	}
	return nil, fmt.Errorf("%w%s", failure, suggestion)
}

// whyNotAsk gives "" if the source can be asked about this topology's modules.
func (f *Fabric) whyNotAsk(c engine.Call, s *session.Session) string {
	switch {
	case PHYIsOff(c):
		return "PHY data are turned off"
	case f.Saved && s.Source().Traits().Live:
		return "a saved topology has no modules"
	}
	return ""
}

func readModules(c engine.Call, s *session.Session, ports []*fabric.Port) *reading.Sweep {
	c.Progress(fmt.Sprintf("reading the modules of %d ports", len(ports)))
	options := reading.SweepOptions{Sets: reading.MustChoose(collect.FindSet("phy_module"))}
	sweep, err := s.Source().Sweep(Counting(c), ports, options)
	c.Progress("")
	s.Conclude(c, err)
	return sweep
}

func indexModules(sweep *reading.Sweep) *modules {
	index := &modules{bySerial: map[string][]*fabric.Port{}}
	for i := range sweep.Entries {
		e := &sweep.Entries[i]
		if e.Err != nil || len(e.Missed) > 0 {
			index.unread++
		} else if at := e.Sample.Layout.Index("module_serial"); at >= 0 && e.Sample.Known(at) {
			serial := strings.ToUpper(e.Sample.Text(at))
			index.bySerial[serial] = append(index.bySerial[serial], e.Port)
		}
	}
	delete(index.bySerial, "")
	return index
}

// findSerial gives the one cable that a module carries. Number chooses among its ports, unless it is -1.
func (f *Fabric) findSerial(c engine.Call, s *session.Session, serial string, number int) (*fabric.Port, error) {
	notFound := func(why string) error {
		return fmt.Errorf("%q is %w on this fabric: %s", serial, fabric.ErrNotFound, why)
	}
	if why := f.whyNotAsk(c, s); why != "" {
		return nil, notFound("it looks like a serial number, and " + why)
	}
	if f.modules == nil {
		f.modules = indexModules(readModules(c, s, f.CountedPorts()))
	}

	ports := f.modules.bySerial[strings.ToUpper(serial)]
	if len(ports) == 0 {
		return nil, notFound(f.modules.whyNone())
	}
	chosen := oneForEachCable(slices.DeleteFunc(slices.Clone(ports), func(p *fabric.Port) bool { return number >= 0 && int(p.Number) != number }))
	switch len(chosen) {
	case 0:
		return nil, notFound(fmt.Sprintf("it is in no port %d, but in %s", number, f.list(ports)))
	case 1:
		return chosen[0], nil
	}
	return nil, fmt.Errorf("%q is the serial number at several links: give one of %s", serial, f.list(chosen))
}

func (m *modules) whyNone() string {
	switch {
	case len(m.bySerial) == 0:
		return "no node has that name, and no module's serial number is known"
	case m.unread > 0:
		return fmt.Sprintf("no node has that name, and no module that serial number, but the modules of %d ports could not be read", m.unread)
	}
	return "no node has that name, and no module that serial number"
}

// oneForEachCable drops the second end of a fixed cable, and the further planes of an adapter's port.
func oneForEachCable(ports []*fabric.Port) (chosen []*fabric.Port) {
	for _, p := range ports {
		isFarEnd := p.Link() != p && slices.Contains(ports, p.Peer)
		if !isFarEnd && !slices.ContainsFunc(chosen, p.IsPlaneWith) {
			chosen = append(chosen, p)
		}
	}
	return chosen
}

// list names some ports, and where each leads.
func (f *Fabric) list(ports []*fabric.Port) string {
	const most = 8
	var names []string
	for _, p := range ports[:min(len(ports), most)] {
		far := "no link"
		if p.Peer != nil {
			far = "to " + f.Port(p.Peer).Label()
		}
		names = append(names, fmt.Sprintf("%s (%s)", f.Port(p).Label(), far))
	}
	if len(ports) > most {
		names = append(names, fmt.Sprint(len(ports)-most, " more"))
	}
	return strings.Join(names, ", ")
}

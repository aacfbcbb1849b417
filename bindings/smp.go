package bindings

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/hw/attr"
	"github.com/ibtally/ibtally/hw/counter"
	"github.com/ibtally/ibtally/hw/mad"
	"github.com/ibtally/ibtally/hw/pma"
)

func (s *Session) smpModule() *engine.Module {
	return &engine.Module{
		Name: "smp", Summary: "Reads subnet management attributes. It cannot set them.",
		Funcs: []engine.Func{{
			Name: "query", Summary: "Reads one attribute of a port or of its node. PortInfo's M_Key is never given.",
			Params:  params{targetParam, p("attribute", "string", strings.Join(attr.Names(attr.ClassSMP), ", "))},
			Results: params{p("sample", "Sample|nil", "GUIDs and NodeDesc are strings"), failure},
			Example: `print(smp.query("leaf01/3", "PortInfo").LinkWidthActive)`,
			Run: func(c call) results {
				a := findAttribute(c, attr.ClassSMP, c.Text(2))
				port, failure := s.portArgument(c, c.Arg(1))
				if failure != nil {
					return fail(c, nil, failure)
				}
				modifier := port.Number
				if a == attr.NodeInfo || a == attr.NodeDescription || a == attr.SwitchInfo {
					modifier = 0
				}
				reply, failure, err := s.mads(c).Do(c.Context(), port.Agent().Ask(new(mad.Request), a, modifier))
				if s.survive(c, err); mad.Unsupported(failure) {
					return fail(c, port, pma.UnsupportedError{Attribute: a.Name})
				} else if failure != nil {
					return fail(c, port, fmt.Errorf("%s: %w", a.Name, failure))
				}
				sample := smpSample(a, reply.Message.Data(), port)
				sample.Time = reply.Time
				return ret(c.Wrap(sample))
			},
		}},
	}
}

// smpSample decodes an attribute for a device with no capabilities, which hides the M_Key.
func smpSample(a *attr.Attribute, data []byte, port *portObject) *sampleObject {
	return &sampleObject{Sample: &counter.Sample{Layout: a.Layout(0), Values: a.Decode(data, 0)}, subject: port, attribute: a.Name, texts: wideFields(a, data)}
}

// wideFields gives the fields that do not fit 64 bits, as strings.
func wideFields(a *attr.Attribute, data []byte) (texts []entry) {
	for _, f := range a.Fields {
		if a == attr.NodeDescription {
			text, _, _ := strings.Cut(string(f.Bytes(data)), "\x00")
			texts = append(texts, entry{f.Name, str(text)})
		} else if f.Bits > 64 {
			texts = append(texts, entry{f.Name, str("0x" + hex.EncodeToString(f.Bytes(data)))})
		}
	}
	return texts
}

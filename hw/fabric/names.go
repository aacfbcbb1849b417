package fabric

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Describe sets the description, and the name that follows from it.
func (n *Node) Describe(description string) {
	n.Description, _, _ = strings.Cut(description, "\x00")
	n.Name = plainASCII(n.Description)
}

// plainASCII blanks all other bytes, as infiniband-diags does.
func plainASCII(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	plain := []byte(text)
	for i, c := range plain {
		if c < ' ' || c > '~' {
			plain[i] = ' '
		}
	}
	return string(plain)
}

// readableName is Name with the letters back that are not ASCII.
func (n *Node) readableName() string {
	if n.Name == n.Description || n.Name != plainASCII(n.Description) || !utf8.ValidString(n.Description) {
		return n.Name
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, n.Description)
}

// managedName takes apart what a managed switch calls itself, as in "MF0;leaf01:MQM9700/U1" or "MF0;core:CS8500/L01/U1".
func managedName(name string) (host string, place []string, managed bool) {
	_, rest, managed := strings.Cut(name, ";")
	host, model, _ := strings.Cut(rest, ":")
	return host, strings.Split(model, "/")[1:], managed && strings.HasPrefix(name, "MF")
}

// ShortName drops the "MF0;" and the model that managed switches put around their host name.
func (n *Node) ShortName() string {
	name := n.readableName()
	host, place, managed := managedName(name)
	switch {
	case !managed:
		return name
	case len(place) < 2:
		return host
	case strings.HasPrefix(place[0], "U"):
		return host + "/" + strings.Join(place, "/") // a part of one chip, such as its router
	}
	return host + "/" + place[0] // a module of a director switch
}

// chipName is ShortName with the chip of a managed switch, as in "leaf01/U2".
func (n *Node) chipName() string {
	host, place, managed := managedName(n.readableName())
	if !managed || len(place) == 0 {
		return n.plainLabel()
	}
	return host + "/" + strings.Join(place, "/")
}

// Host gives the first word of an adapter's name, which by convention is its host's name.
func (n *Node) Host() string {
	if n.Type != CA {
		return ""
	}
	host, _, _ := strings.Cut(strings.TrimSpace(n.readableName()), " ")
	return host
}

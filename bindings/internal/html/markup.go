package html

import (
	"io"
	"strings"
)

// markup is HTML that is safe to put in a page as it is. It is in pieces, so that an element shares the large ones
// with its children.
type markup struct{ pieces []string }

func (*markup) TypeName() string { return "Markup" }
func (m *markup) String() string { return strings.Join(m.pieces, "") }

// WriteTo writes the text without joining it first.
func (m *markup) WriteTo(w io.Writer) (int64, error) {
	var written int64
	for _, piece := range m.pieces {
		n, err := io.WriteString(w, piece)
		if written += int64(n); err != nil {
			return written, err
		}
	}
	return written, nil
}

// largePiece is the size from which a piece is shared, and not copied.
const largePiece = 4 << 10

// builder makes markup.
type builder struct {
	strings.Builder
	pieces []string
}

func (b *builder) add(pieces ...string) {
	for _, piece := range pieces {
		if len(piece) < largePiece {
			b.WriteString(piece)
			continue
		}
		b.pieces = append(b.pieces, b.String(), piece)
		b.Reset()
	}
}

func (b *builder) finish() *markup { return &markup{append(b.pieces, b.String())} }

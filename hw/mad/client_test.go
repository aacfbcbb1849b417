package mad

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibtally/ibtally/hw/internal/testclock"
)

// wire answers each request with whatever respond gives.
type wire struct {
	clock   testclock.Clock
	respond func(request Packet) []Packet
	sent    []Packet
	queue   []Packet
}

func (w *wire) Local() LocalPort { return LocalPort{} }
func (w *wire) Close() error     { return nil }

func (w *wire) Send(p *Packet) error {
	w.sent, w.queue = append(w.sent, *p), append(w.queue, w.respond(*p)...)
	return nil
}

func (w *wire) Receive(p *Packet, wait time.Duration) (bool, error) {
	if len(w.queue) == 0 {
		w.clock.Elapsed += wait
		return false, nil
	}
	*p, w.queue = w.queue[0], w.queue[1:]
	return true, nil
}

func answer(p Packet, status Status) Packet {
	p.Message.Answer(status)
	p.Length = Size
	return p
}

func start(config Config, respond func(Packet) []Packet) (*wire, *Client) {
	w := &wire{respond: respond}
	return w, NewClient(w, &w.clock, config)
}

func counters(lid uint16, method uint8) *Request {
	r := new(Request).General(Address{LID: lid}, ClassPMA, method, 0x12, 0)
	r.Message.Data()[1] = 3
	return r
}

func TestDirectedRequestBytes(t *testing.T) {
	var trace strings.Builder
	w, c := start(Config{MKey: 0x1122334455667788, Trace: func(line string) { trace.WriteString(line) }}, func(p Packet) []Packet {
		binary.BigEndian.PutUint64(p.Message.Data(), 0x1122334455667788)
		return []Packet{answer(p, 0)}
	})
	route, _ := ParseRoute("0,1,3")
	if _, failure, err := c.Do(t.Context(), new(Request).Directed(route, 0x15, 7)); failure != nil || err != nil {
		t.Fatal(failure, err)
	}
	m := w.sent[0].Message
	got := hex.EncodeToString(m[:8]) + " " + hex.EncodeToString(m[16:36]) + " " + hex.EncodeToString(m[128:132])
	if want := "0181010100000002 00150000000000071122334455667788ffffffff 00010300"; got != want || w.sent[0].Address != (Address{LID: PermissiveLID}) {
		t.Errorf("got %s to %+v, want %s", got, w.sent[0].Address, want)
	}
	if text := trace.String(); !strings.Contains(text, "GetResp PortInfo route=0,1,3 modifier=7") || strings.Contains(text, "11223344") {
		t.Errorf("the trace must decode the MAD and hide the key: %s", text)
	}
}

func TestOnlyTheRightReplyCounts(t *testing.T) {
	for name, spoil := range map[string]func(*Packet){
		"short":     func(p *Packet) { p.Length = 100 },
		"other TID": func(p *Packet) { p.Message[15] ^= 0x80 },
		"class":     func(p *Packet) { p.Message[1] = ClassSMP },
		"method":    func(p *Packet) { p.Message[3] = Get },
		"attribute": func(p *Packet) { p.Message[17]++ },
		"modifier":  func(p *Packet) { p.Message[23]++ },
		"port":      func(p *Packet) { p.Message.Data()[1]++ },
	} {
		_, c := start(Config{}, func(p Packet) []Packet {
			wrong, right := answer(p, 0), answer(p, 0)
			spoil(&wrong)
			right.Message[100] = 42
			return []Packet{wrong, right}
		})
		if reply, failure, _ := c.Do(t.Context(), counters(5, Get)); failure != nil || reply.Message[100] != 42 || c.Stats().Dropped != 1 {
			t.Errorf("%s: %v, %+v", name, failure, c.Stats())
		}
	}
}

func TestSilenceCostsThreeAttemptsWithNewTIDs(t *testing.T) {
	w, c := start(Config{PKeyIndex: 2}, func(Packet) []Packet { return nil })
	_, failure, _ := c.Do(t.Context(), counters(5, Get))
	if !errors.Is(failure, ErrLost) || len(w.sent) != 3 || w.sent[0].Message.TID() == w.sent[1].Message.TID() || w.clock.Elapsed != 3*(500*time.Millisecond+grace) {
		t.Errorf("%v after %d attempts and %v", failure, len(w.sent), w.clock.Elapsed)
	}
	if want := (Address{LID: 5, QP: 1, QKey: DefaultQKey, PKeyIndex: 2}); w.sent[0].Address != want {
		t.Errorf("sent to %+v", w.sent[0].Address)
	}
}

func TestBusyAndRedirectsAreBounded(t *testing.T) {
	for status, want := range map[Status]error{StatusBusy: ErrBusy, StatusRedirect: ErrRedirects} {
		w, c := start(Config{}, func(p Packet) []Packet { return []Packet{answer(p, status)} })
		if _, failure, _ := c.Do(t.Context(), counters(5, Get)); !errors.Is(failure, want) || len(w.sent) > 11 || (status == StatusBusy) != (w.clock.Elapsed > 0) {
			t.Errorf("%v: %v after %d MADs and %v", status, failure, len(w.sent), w.clock.Elapsed)
		}
	}
}

func TestARedirectIsRemembered(t *testing.T) {
	w, c := start(Config{}, func(p Packet) []Packet {
		if p.Address.LID == 9 {
			return []Packet{answer(p, 0)}
		}
		copy(p.Message.Data()[25:], []byte{0x30, 0, 0, 0, 9, 0xff, 0xff, 0, 0, 0, 7, 0, 0, 0, 8})
		return []Packet{answer(p, StatusRedirect)}
	})
	for range 2 {
		if _, failure, _ := c.Do(t.Context(), counters(5, Get)); failure != nil {
			t.Fatal(failure)
		}
	}
	if len(w.sent) != 3 || w.sent[2].Address != (Address{LID: 9, QP: 7, QKey: 8, SL: 3}) || w.sent[1].Message.Data()[1] != 3 {
		t.Errorf("%d MADs, the last to %+v", len(w.sent), w.sent[len(w.sent)-1].Address)
	}
}

func TestASetNeverLeavesUnasked(t *testing.T) {
	w, c := start(Config{}, func(p Packet) []Packet { return []Packet{answer(p, 0)} })
	if _, failure, _ := c.Do(t.Context(), counters(5, Set)); !errors.Is(failure, errReadOnly) || len(w.sent) != 0 {
		t.Errorf("%v, %d sent", failure, len(w.sent))
	}
}

func TestWindowsAreSharedAmongDestinations(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	w, c := start(Config{PMAWindow: 5}, func(Packet) []Packet { cancel(); return nil })
	for lid := range uint16(3) {
		for range 10 {
			c.Submit(counters(lid+1, Get))
			c.Submit(new(Request).Routed(lid*10+uint16(c.pending), 0x11, 0))
		}
	}
	err := c.Run(ctx)
	var lids []byte
	for _, p := range w.sent[8:] {
		lids = append(lids, byte('0'+p.Address.LID))
	}
	if !errors.Is(err, context.Canceled) || !w.sent[7].Message.IsSMP() || string(lids) != "12312" {
		t.Errorf("%v after 8 SMPs and PMA requests to %s", err, lids)
	}
}

func FuzzReply(f *testing.F) {
	f.Add([]byte{1, ClassPMA, 1, 0x81, 0, 2}, uint16(Size))
	f.Add([]byte{1, ClassDirected, 1, 0x81, 0x80, 0, 0, 200}, uint16(20))
	f.Fuzz(func(t *testing.T, data []byte, length uint16) {
		w, c := start(Config{Trace: func(string) {}}, func(p Packet) []Packet {
			tid := [4]byte(p.Message[12:])
			copy(p.Message[:], data)
			copy(p.Message[12:], tid[:])
			p.Length = int(length) % (Size + 1)
			return []Packet{p}
		})
		reply, failure, _ := c.Do(t.Context(), counters(5, Get))
		if failure == nil && (reply.Length != Size || reply.Message.Attribute() != 0x12 || reply.Message.Data()[1] != 3) || len(w.sent) > 20 {
			t.Errorf("accepted %x, after %d MADs", reply.Message, len(w.sent))
		}
	})
}

func TestWorkThatLastsHasAPulse(t *testing.T) {
	var w *wire
	w, c := start(Config{PMAWindow: 1}, func(p Packet) []Packet {
		w.clock.Elapsed += 100 * time.Millisecond
		return []Packet{answer(p, 0)}
	})
	for lid := range uint16(10) {
		request := counters(lid+1, Get)
		request.Done = func(*Packet, error) {}
		c.Submit(request)
	}
	var told []int
	if err := c.Run(WithPulse(t.Context(), func(answers int) { told = append(told, answers) })); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(told, []int{4, 7, 10}) {
		t.Errorf("it told of %v answers", told)
	}
}

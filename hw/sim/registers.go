package sim

import (
	"cmp"
	"math"

	"github.com/ibtally/ibtally/hw/fabric"
	"github.com/ibtally/ibtally/hw/mad"
)

// The registers that are answered.
const (
	pmlp  = 0x5002
	ptys  = 0x5004
	paos  = 0x5006
	ppcnt = 0x5008
	plib  = 0x500a
	pmaos = 0x5012
	sltp  = 0x5027
	pddr  = 0x5031
	pphcr = 0x503e
	pllp  = 0x504a
	mtmp  = 0x900a
	mgir  = 0x9020

	noSuchRegister mad.Status = 0x14
	// headerBytes hold the index fields of a register that has pages.
	headerBytes = 8
)

// pageKey names one page of a register.
type pageKey struct {
	register uint16
	page     int
}

// Overlay makes a page of PPCNT or PDDR hold some bytes after its header, whatever the port does.
func (s *Sim) Overlay(p *fabric.Port, register uint16, page int, body []byte) Change {
	return func() func() {
		state := s.phy(p)
		if state.overlays == nil {
			state.overlays = map[pageKey][]byte{}
		}
		state.overlays[pageKey{register, page}] = body
		return func() { delete(state.overlays, pageKey{register, page}) }
	}
}

// readRegister turns a register's index fields into its content.
func (s *Sim) readRegister(at *fabric.Port, id uint16, r bitString) mad.Status {
	switch id {
	case mgir:
		clear(r)
		s.putFirmware(r, at.Node)
		r.put(48, 5, 4)
		r.put(80, 16, uint64(s.chipOf(at.Node).id))
		return 0
	case mtmp, mtcap, msgi, msps, mfcr, mfsm, mfsl, fore, mgpir:
		return s.readHardware(at.Node, id, r)
	case pmaos:
		r.put(28, 4, 1)
		return 0
	case pmlp, ptys, paos, ppcnt, plib, sltp, pddr, pphcr, pllp:
		return s.readPortRegister(at, id, r)
	}
	return noSuchRegister
}

var planeAt = map[uint16]int{ppcnt: 52, pddr: 20, pmlp: 20, pphcr: 24}

func (s *Sim) readPortRegister(at *fabric.Port, id uint16, r bitString) mad.Status {
	local, plane := r.get(8, 8)|r.get(18, 2)<<8, 0
	if offset, hasPlanes := planeAt[id]; hasPlanes {
		plane = r.get(offset, 4)
	}
	p := s.portAtLocal(at, local, plane)
	if p == nil {
		if id == plib && local <= s.chipOf(at.Node).localPorts {
			return 0 // port 0 means that the number is not used
		}
		return mad.StatusBadValue
	}

	cage, firstLane, lanes := s.cageOf(p)
	switch id {
	case plib:
		r.put(22, 10, uint64(p.Number))
	case pllp:
		r.put(22, 10, uint64(cage+1))
		if s.chipOf(p.Node) == quantum3 {
			r.put(36, 4, 1) // two ports in each cage
			r.put(52, 4, uint64(firstLane/phyLanes+1))
		}
	case pmlp:
		r.put(24, 8, uint64(lanes))
		for lane := range lanes {
			r.put(44+32*lane, 4, uint64(firstLane+lane))
			r.put(56+32*lane, 8, uint64(cage))
		}
	case paos:
		r.put(20, 4, 1)
		r.put(28, 4, map[bool]uint64{true: 1, false: 2}[p.LinkUp()])
	case ptys:
		r.put(320, 16, widthBit(p))
		r.put(336, 16, speedBit(p.Speed()))
	case sltp:
		r.put(4, 4, 4)
	case pphcr:
		putBins(r)
	case ppcnt:
		return s.readCounters(p, r)
	case pddr:
		return s.readDiagnostics(p, r)
	}
	return 0
}

func speedBit(speed fabric.Speed) uint64 {
	if speed < fabric.SDR {
		return 0
	}
	return 1 << (speed - fabric.SDR)
}

func widthBit(p *fabric.Port) uint64 { return map[int]uint64{1: 1, 2: 2, 4: 4}[p.Lanes()] }

const histogramBins = 16

func putBins(r bitString) {
	r.put(0, 4, 1)
	r.put(40, 8, histogramBins)
	for bin := range histogramBins {
		r.put(138+32*bin, 6, uint64(bin))
		r.put(154+32*bin, 6, uint64(bin))
	}
}

func whole(count float64) uint64 {
	if count >= math.MaxUint64 {
		return math.MaxUint64
	}
	return uint64(count)
}

// putBER writes a rate as one digit and a negative power of ten.
func putBER(r bitString, offset int, errors, bits float64) {
	digit, magnitude := 15.0, 255.0
	if errors >= 1 && bits > 0 {
		magnitude = -math.Floor(math.Log10(errors / bits))
		digit = math.Round(errors / bits * math.Pow(10, magnitude))
	}
	r.put(offset, 8, uint64(magnitude))
	r.put(offset+12, 4, uint64(digit))
}

// readCounters answers PPCNT. As in firmware, the clr bit works in a Get too.
func (s *Sim) readCounters(p *fabric.Port, r bitString) mad.Status {
	const codewordBits = 5440
	group, clears := r.get(26, 6), r.get(32, 1) == 1
	clear(r[headerBytes:])
	totals, elapsed := s.phyTotals(p), s.now-s.phy(p).cleared
	if s.PHY(p.Node).Agent == PHYFrozen {
		totals, elapsed = phyRates{lineBits: 1e15}, 1e12
	}
	raw := 0.0
	for lane := range phyLanes {
		raw += math.Floor(totals[lane])
	}
	failedBlocks, codewords := math.Floor(totals[effectiveBits]/failedBlockBits), totals[lineBits]/codewordBits
	effective := max(failedBlocks*failedBlockBits, math.Floor(totals[symbolBits]))
	putAll := func(counts ...float64) {
		for i, count := range counts {
			r.put(64+64*i, 64, whole(count))
		}
	}

	switch group {
	case 0x16:
		received := math.Mod(totals[lineBits], 1<<64) // it wraps after 502 days at NDR
		putAll(float64(elapsed.Milliseconds()), received, totals[symbolBits], raw, totals[0], totals[1], totals[2], totals[3])
		r.put(1056, 64, whole(effective))
		for i, errors := range []float64{raw, effective, totals[symbolBits]} {
			putBER(r, 848+32*i, errors, totals[lineBits])
		}
	case 0x22:
		resent := 0.0
		if p.Peer != nil {
			resent = s.phyTotals(p.Peer)[effectiveBits] / failedBlockBits
		}
		putAll(codewords, failedBlocks, failedBlocks, codewords, 8*math.Floor(resent), resent)
	case 0x23:
		// Most errors come alone, and each further bad symbol in a block is thirty times rarer.
		counts := []float64{max(codewords-raw, 0)}
		for bin := 1; bin < histogramBins; bin++ {
			counts = append(counts, raw*math.Pow(30, float64(1-bin)))
		}
		putAll(counts...)
	}
	copy(r[headerBytes:], s.phy(p).overlays[pageKey{ppcnt, group}])

	if clears {
		s.Vendor.Clears++
		s.clearPHY(p)
	}
	return 0
}

func (s *Sim) readDiagnostics(p *fabric.Port, r bitString) mad.Status {
	page := r.get(56, 8)
	clear(r[headerBytes:])
	switch page {
	case 0:
		s.putOperation(p, r)
	case 1:
		s.putStatus(p, r)
	case 3:
		s.putModule(p, r)
	case 6:
		s.putLinkDown(p, r)
	case 9:
		s.Vendor.LatchedReads++
	}
	copy(r[headerBytes:], s.phy(p).overlays[pageKey{pddr, page}])
	return 0
}

var fecAtSpeed = map[fabric.Speed]uint64{fabric.EDR: 3, fabric.HDR: 13, fabric.NDR: 12, fabric.XDR: 11}

func (s *Sim) putOperation(p *fabric.Port, r bitString) {
	const infiniBand, polling, active = 1, 2, 3
	r.put(72, 4, infiniBand)
	r.put(96, 8, polling)
	if !s.isEmpty(p) {
		_, best := p.Best(fabric.Supported)
		r.put(208, 16, max(2*speedBit(cmp.Or(s.Module(p).Fastest, best)), 1)-1)
	}
	if p.LinkUp() {
		r.put(96, 8, active)
		r.put(224, 16, widthBit(p))
		r.put(240, 16, speedBit(p.Speed()))
		r.put(288, 16, fecAtSpeed[p.Speed()])
	}
}

func (s *Sim) putStatus(p *fabric.Port, r bitString) {
	const noSignal, noCable = 57, 1024
	code, text := uint16(0), "All is well"
	switch {
	case p.LinkUp():
	case s.isEmpty(p):
		code, text = noCable, "The cage is empty"
	default:
		code, text = cmp.Or(s.phy(p).status, noSignal), "The link is down"
	}
	r.put(112, 16, uint64(code))
	r.putText(160, len(text), text, 0)
}

func (s *Sim) putLinkDown(p *fabric.Port, r bitString) {
	const remoteFault, thisEnd, farEnd = 20, 1, 2
	reason := s.phy(p).downReason
	r.put(120, 8, uint64(reason))
	switch {
	case reason == remoteFault && p.Peer != nil:
		r.put(92, 4, farEnd)
		r.put(152, 8, uint64(s.phy(p.Peer).downReason))
	case reason != 0:
		r.put(92, 4, thisEnd)
	}
}

func (s *Sim) putModule(p *fabric.Port, r bitString) {
	const optics, copper, empty, osfp, cmisQSFP, passive = 2, 3, 4, 8, 7, 10
	if s.isEmpty(p) {
		r.put(96, 4, empty)
		return
	}
	module, c := s.Module(p), s.chipOf(p.Node)
	r.put(112, 8, map[bool]uint64{true: osfp, false: cmisQSFP}[c == quantum2 || c == quantum3 || c == connectX7])
	r.putText(224, 16, "EXAMPLE", ' ')
	r.putText(480, 4, "\x00\x00A1", 0)
	r.putText(544, 16, module.Serial, ' ')
	if module.Copper {
		r.put(64, 8, passive)
		r.put(96, 4, copper)
		r.put(104, 8, 15)
		r.putText(352, 16, "EX-DAC-1M5", ' ')
		return
	}

	r.put(96, 4, optics)
	r.putText(352, 16, map[int]string{4: "EX-SR4", 8: "EX-2xSR4"}[c.moduleLanes], ' ')
	r.put(512, 32, 46<<24|120<<16|10)
	r.put(1328, 8, 0x1f)
	r.put(672, 16, uint64((module.Celsius+s.warmthAt(p))*256))
	r.put(688, 16, uint64(32600+800*scatter(p.Node.Entry(), 98)))
	putLimits(r, 1088, 80*256, 0xf600)
	putLimits(r, 1120, 36300, 29700)
	putLimits(r, 1216, 5000, 2000)
	s.putLight(p, r)
}

func putLimits(r bitString, offset int, high, low uint64) {
	r.put(offset, 16, high)
	r.put(offset+16, 16, low)
}

// putLight writes the lanes of every port of the module. Those of a port that is down are dark.
func (s *Sim) putLight(p *fabric.Port, r bitString) {
	const darkness = -40
	inMicrowatts := r.get(33, 2) == 1 && s.PHY(p.Node).Agent != PHYWholeDBm
	power := func(dBm float64) uint64 {
		if inMicrowatts {
			return uint64(1000 * math.Pow(10, dBm/10))
		}
		return uint64(int64(math.Round(dBm)))
	}
	putLimits(r, 1152, power(4), power(-6))
	putLimits(r, 1184, power(4), power(-4))

	for lane := range s.chipOf(p.Node).moduleLanes {
		r.put(704+16*lane, 16, power(darkness))
		r.put(832+16*lane, 16, power(darkness))
	}
	for _, mate := range s.cageMates(p) {
		_, first, lanes := s.cageOf(mate)
		for lane := range lanes {
			dimmed := dBPerCelsius * s.warmthAt(mate)
			sent, received := 1+scatter(mate, 110+lane)-dimmed, scatter(mate, 114+lane)-dimmed
			for _, fault := range s.phy(mate).faults {
				sent, received = sent-fault.txLoss[lane], received-fault.rxLoss[lane]
			}
			at := 16 * (first + lane)
			r.put(832+at, 16, power(sent))
			r.put(960+at, 16, uint64(3150+650*scatter(mate, 118+lane)))
			if mate.Peer != nil {
				r.put(704+at, 16, power(received))
			}
		}
	}
}

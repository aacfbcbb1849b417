package sitefile

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// Ibdiag holds what an ibdiag.conf of infiniband-diags sets. A field that it leaves alone is nil.
type Ibdiag struct {
	Device  *string
	Port    *int
	Timeout *time.Duration
	MKey    *uint64
	FDR10   *bool
}

// ReadIbdiag reads an ibdiag.conf. Like infiniband-diags, it ignores the names that it does not know.
func ReadIbdiag(file string) (Ibdiag, error) {
	data, err := Read(file)
	if err != nil {
		return Ibdiag{}, err
	}
	settings, titles, err := ParseSettings(file, data)
	if err != nil {
		return Ibdiag{}, err
	}
	for _, title := range titles {
		if LooksLikeSetting(title.Name, []string{"CA", "Port", "timeout", "m_key"}) {
			return Ibdiag{}, notSetting(file, title.Line)
		}
	}

	var conf Ibdiag
	for _, s := range settings {
		if err := conf.set(file, s); err != nil {
			return Ibdiag{}, err
		}
	}
	return conf, nil
}

func (conf *Ibdiag) set(file string, s Setting) error {
	var number uint64
	var err error
	switch strings.ToLower(s.Name) {
	case "ca":
		conf.Device = new(s.Value)
	case "port":
		number, err = s.number(file, 0, 254)
		conf.Port = new(int(number))
	case "timeout":
		number, err = s.number(file, 1, 3600000)
		conf.Timeout = new(time.Duration(number) * time.Millisecond)
	case "m_key":
		number, err = s.number(file, 0, math.MaxUint64)
		conf.MKey = new(number)
	case "mlx_epi":
		conf.FDR10 = new(strings.HasPrefix(strings.ToLower(s.Value), "true"))
	}
	return err
}

// number does not quote a wrong value, which could be a key.
func (s Setting) number(file string, low, high uint64) (uint64, error) {
	number, err := strconv.ParseUint(s.Value, 0, 64)
	if err != nil || number < low || number > high {
		return 0, Errorf(file, s.Line, "%s needs a number from %d to %d", s.Name, low, high)
	}
	return number, nil
}

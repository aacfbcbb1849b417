package source

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/ibtally/ibtally/hw/sitefile"
	"golang.org/x/sys/unix"
)

// WithIbdiag gives the settings as an ibdiag.conf changes them.
func (a Access) WithIbdiag(file string) (Access, error) {
	conf, err := sitefile.ReadIbdiag(file)
	if conf.Device != nil {
		a.Device = *conf.Device
	}
	if conf.Port != nil {
		a.Port = *conf.Port
	}
	if conf.Timeout != nil {
		a.MAD.Timeout = *conf.Timeout
	}
	if conf.MKey != nil {
		a.MAD.MKey = *conf.MKey
	}
	if conf.FDR10 != nil {
		a.NoFDR10 = !*conf.FDR10
	}
	return a, err
}

// readSiteAccess starts from the site's ibdiag.conf. A mistake in it stops only those who open the fabric.
func (l *Live) readSiteAccess() {
	user := l.config.Access
	l.usual = user
	if l.config.NoSiteAccess {
		return
	}
	file := sitefile.SystemPath("infiniband-diags/ibdiag.conf")
	err := unix.Access(file, unix.R_OK)
	if errors.Is(err, fs.ErrPermission) {
		l.siteNotice = fmt.Sprintf("%s cannot be read by this user, so its adapter and its M_Key are not used", file)
	}
	if err != nil {
		return
	}

	site, err := user.WithIbdiag(file)
	if l.config.Elsewhere || !l.Traits().Live {
		site.Device, site.Port = user.Device, user.Port
	}
	l.usual, l.siteErr = site.overriddenBy(user), err
}

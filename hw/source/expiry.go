package source

import (
	"time"

	"github.com/ibtally/ibtally/hw/internal/collect/pma"
	"github.com/ibtally/ibtally/hw/internal/sa"
	"github.com/ibtally/ibtally/hw/mad"
)

const (
	// silenceLasts is how long a silent SA is left alone. Asking it again costs one timeout.
	silenceLasts = 10 * time.Second
	// knowledgeLasts is how long service levels and capabilities are trusted. Routing and firmware do change.
	knowledgeLasts = 10 * time.Minute
)

// forgetLevels makes the next sweep ask the SA afresh.
func (l *Live) forgetLevels() {
	l.sa, l.silentSince = sa.New(l.client, l.access.SALID), time.Time{}
	l.reader.Levels = l.sa
	if l.access.Level != nil {
		l.reader.Levels = mad.FixedLevel(*l.access.Level)
	}
}

func (l *Live) forgetAll() {
	l.reader, l.learntSince = pma.NewReader(l.client, nil), l.config.Clock.Now()
	l.forgetLevels()
}

// expire forgets what was learnt too long ago.
func (l *Live) expire() {
	now := l.config.Clock.Now()
	tooOld := now.Sub(l.learntSince) >= knowledgeLasts
	askAgain := !l.silentSince.IsZero() && now.Sub(l.silentSince) >= silenceLasts
	if !tooOld && !askAgain {
		return
	}
	// A standby subnet manager may have taken over, at another LID.
	if transport, canChange := l.transport.(interface{ RereadLocal() }); canChange {
		transport.RereadLocal()
	}
	if tooOld {
		l.forgetAll()
	} else {
		l.forgetLevels()
	}
}

// noteSilence starts the time for which a silent SA is left alone, and says so if a service level had to be guessed.
func (l *Live) noteSilence() {
	if l.sa.Silent() && l.silentSince.IsZero() {
		l.silentSince = l.config.Clock.Now()
	}
	if l.sa.Guessed() && l.Traits().Live {
		l.notify("the subnet manager does not answer, so counters are read on service level 0: " +
			"if routing uses another, give --service-level")
	}
}

// notify keeps a notice for TakeNotices, unless the present script has had it.
func (l *Live) notify(notice string) {
	if notice == "" || l.notified[notice] || l.access.Quiet {
		return
	}
	l.notified[notice] = true
	l.notices = append(l.notices, notice)
}

// TakeNotices gives, once, what the user should know about how the fabric was reached.
func (l *Live) TakeNotices() []string {
	notices := l.notices
	l.notices = nil
	return notices
}

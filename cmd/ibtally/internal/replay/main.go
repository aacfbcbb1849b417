// Replay sends ibsim the MADs that slowlink recorded, in order and within the default windows, and ignores the replies.
// Its time is what the simulator, the relay and the sockets cost, which no client with those MADs can beat by much.
//
//	IBSIM_SOCKNAME=sim replay FILE
package main

import (
	"encoding/binary"
	"errors"
	"io"
	"log"
	"os"
	"time"

	"github.com/ibtally/ibtally/hw/ibsim"
	"github.com/ibtally/ibtally/hw/mad"
	"golang.org/x/sys/unix"
)

const (
	datagramSize, madOffset = 288, 32
	smpWindow, otherWindow  = 8, 128
)

func replay(client *ibsim.Client, recorded []byte) error {
	var p mad.Packet
	var nextSMP, nextOther, smps, others int
	// send moves on by one datagram, and sends it if it is of the kind asked for.
	send := func(next *int, smp bool, inFlight *int) error {
		datagram := recorded[*next:]
		*next += datagramSize
		if message := (*mad.Message)(datagram[madOffset:]); message.IsSMP() == smp {
			p.Message, p.Address = *message, mad.Address{LID: binary.BigEndian.Uint16(datagram), QP: binary.BigEndian.Uint32(datagram[8:])}
			*inFlight++
			return client.Send(&p)
		}
		return nil
	}
	for {
		var err error
		for err == nil && nextSMP < len(recorded) && smps < smpWindow {
			err = send(&nextSMP, true, &smps)
		}
		// Counters are never read ahead of the discovery that found their node.
		for err == nil && nextOther < nextSMP && others < otherWindow {
			err = send(&nextOther, false, &others)
		}
		if err != nil || smps+others == 0 {
			return err
		}
		for got, deadline := false, time.Now().Add(5*time.Second); !got; {
			if got, err = client.Receive(&p, time.Second); err != nil {
				return err
			} else if !got && time.Now().After(deadline) {
				return errors.New("a request went unanswered")
			}
		}
		if p.Err != nil {
			return p.Err
		} else if p.Message.IsSMP() {
			smps--
		} else {
			others--
		}
	}
}

// mapFile spares the time of a copy.
func mapFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	return unix.Mmap(int(f.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_PRIVATE|unix.MAP_POPULATE)
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: IBSIM_SOCKNAME=NAME replay FILE")
	}
	recorded, err := mapFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	client, err := ibsim.Dial(os.Getenv("IBSIM_SOCKNAME"), "")
	if err == nil {
		err = errors.Join(replay(client, recorded), client.Close())
	}
	if err != nil {
		log.Fatal(err)
	}
}
